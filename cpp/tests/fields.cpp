#include "medfast/fields.hpp"

#include <cmath>

#include "table.hpp"

namespace medfast {

TEST_CASE("fields become numbers or text") {
  const std::vector<std::uint8_t> all(2, 1);
  const auto fields = split_fields("-1.5,\"a\"\"b\"\r\n\nNA,007", {.markers = {"NA"}}, all);
  REQUIRE(fields);
  CHECK(fields->lines == std::vector<std::int64_t>{0, 2});
  CHECK(fields->columns[0].numbers[0] == -1.5);
  CHECK(std::isnan(fields->columns[0].numbers[1]));
  CHECK(fields->columns[1].codes[1] == 1);
  CHECK(fields->columns[1].levels.text == "a\"b007");
}

TEST_CASE("a line that is not one full row is left to the caller") {
  for (const char* text : {"1", "1,2,3", "1,\"", "\"1\"2,3", "1,2\r3,4"})
    CHECK(!split_fields(text, {}, std::vector<std::uint8_t>(2, 1)));
}

}  // namespace medfast
