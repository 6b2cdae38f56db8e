#include "medfast/categories.hpp"

#include <array>
#include <cmath>

#include "table.hpp"

namespace medfast {

TEST_CASE("categories are found, and coded by their order") {
  Table table(1500, 3, 2, 4);
  for (std::size_t row = 0; row < table.n_rows; ++row) {
    table(row, 0) = row % 7 == 0 ? NAN : static_cast<double>(row % 3);
    table(row, 2) = 2.5 * static_cast<double>(row % 4) - 1;
  }
  const std::array<std::int32_t, 2> columns{0, 2};
  const auto found = find_categories(table.view(), columns);
  CHECK(found[0] == std::vector<double>{0, 1, 2});
  CHECK(found[1] == std::vector<double>{-1, 1.5, 4, 6.5});

  const std::array<std::span<const double>, 2> categories{found[0], found[1]};
  const auto first_is_coded = [&] {
    return are_coded(table.view(), std::span(columns).first(1), std::span(categories).first(1));
  };
  CHECK(first_is_coded());
  CHECK_FALSE(are_coded(table.view(), columns, categories));
  table(1499, 0) = 3;
  CHECK_FALSE(first_is_coded());

  Matrix coded(table.n_rows, 3);
  code_categories(table.view(), columns, categories, coded.view());
  CHECK(std::isnan(coded(1499, 0)));
  CHECK(coded(1499, 1) == table(1499, 1));
  CHECK(coded(1499, 2) == 3);
}

}  // namespace medfast
