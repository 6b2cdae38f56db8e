#include "medfast/tree_shap.hpp"

#include <array>
#include <stdexcept>

#include "table.hpp"

namespace medfast {

TEST_CASE("two columns that are both needed share the credit by their Shapley values") {
  // The value is 8 where both columns are above 0, and each split halves the weight.
  TreeArrays tree{{0, -1, 1, -1, -1},
                  {0, 0, 0, 0, 0},
                  {1, 0, 3, 0, 0},
                  {1, 0, 3, 0, 0},
                  {0, 0, 0, 0, 0, 0},
                  {},
                  {}};
  const std::array<double, 5> values{0, 0, 0, 0, 8}, weights{4, 2, 2, 1, 1};
  const std::array<double, 4> rows{1, 1, 1, NAN};
  const std::array<std::int32_t, 1> roots{0};
  std::array<double, 1> expected;
  std::array<double, 4> found;
  const auto explain = [&] {
    tree_shap(tree.nodes(), roots, {values.data(), 5, 1}, weights, {rows.data(), 2, 2}, expected,
              {found.data(), 2, 2});
  };
  explain();
  CHECK(expected[0] == 2);
  const std::array<double, 4> right{3, 3, 1, -3};
  for (std::size_t at = 0; at < right.size(); ++at) CHECK(found[at] == doctest::Approx(right[at]));

  tree.first_child[2] = tree.default_child[2] = 4;
  CHECK_THROWS_AS(explain(), std::invalid_argument);
}

}  // namespace medfast
