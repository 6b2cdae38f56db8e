// From a table's values to a model's inputs, in one pass.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "medfast/runtime.hpp"

namespace medfast {

// One entry per input. A missing value first becomes `fill`. Then, where `level` is not negative,
// the value becomes 1 if it is that category and else 0. The input is
// (clamp(value, low, high) - center) / scale.
struct Scaling {
  std::span<const std::int32_t> level;
  std::span<const double> fill, low, high, center, scale;
};

// Writes to `inputs` the columns `sources` of these `rows` of `values`, or of all of its rows,
// scaled if there is a scaling.
void transform_rows(MatrixView<const double> values,
                    std::optional<std::span<const std::int64_t>> rows,
                    std::span<const std::int32_t> sources, const std::optional<Scaling>& scaling,
                    MatrixView<double> inputs, const Execution& execution = {});

}  // namespace medfast
