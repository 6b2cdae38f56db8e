#include "medfast/sheets.hpp"

#include "table.hpp"

namespace medfast {

TEST_CASE("a sheet reaches to its farthest value") {
  WorkbookSize size;
  measure_sheets(R"(<row r="9"><c r="AB9"><v>1</v></c><c r="ZZ9"/></row>)", size);
  REQUIRE(size.sheets.size() == 1);
  CHECK(size.sheets[0].n_rows == 9);
  CHECK(size.sheets[0].n_columns == 28);
  CHECK(size.sheets[0].n_filled == 1);
}

}  // namespace medfast
