#include "medfast/transform.hpp"

#include <stdexcept>

#include "table.hpp"

namespace medfast {

TEST_CASE("a transform fills, encodes, clips and scales the rows that it is given") {
  const double nan = std::nan("");
  const std::vector<double> values = {nan, 2, 7, nan, 100, 0};
  const std::vector<std::int64_t> rows = {2, 0, 1};
  const std::vector<std::int32_t> sources = {0, 1}, level = {-1, 2};
  const std::vector<double> fill = {5, 2}, low = {0, 0}, high = {9, 1}, center = {1, 0};
  const std::vector<double> scale = {2, 1};
  const MatrixView<const double> table{values.data(), 3, 2};
  std::vector<double> inputs(6);
  const MatrixView<double> out{inputs.data(), 3, 2};
  transform_rows(table, rows, sources, Scaling{level, fill, low, high, center, scale}, out);
  CHECK(inputs == std::vector<double>{4, 0, 2, 1, 3, 1});
  const std::vector<std::int64_t> outside = {0, 1, 3};
  CHECK_THROWS_AS(transform_rows(table, outside, sources, {}, out), std::invalid_argument);
}

}  // namespace medfast
