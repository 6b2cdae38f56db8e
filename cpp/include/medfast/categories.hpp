// Numbers that stand for categories, as the codes 0, 1, ... that the classifiers read.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "medfast/runtime.hpp"

namespace medfast {

// For each of `columns`, its distinct values in rising order, without NaN.
std::vector<std::vector<double>> find_categories(MatrixView<const double> rows,
                                                 std::span<const std::int32_t> columns,
                                                 const Execution& execution = {});

// Whether code_categories would change no value, so that its copy can be spared.
bool are_coded(MatrixView<const double> rows, std::span<const std::int32_t> columns,
               std::span<const std::span<const double>> categories,
               const Execution& execution = {});

// Copies the rows, with each value of `columns` replaced by its place among that column's
// categories, or by NaN if it has none.
void code_categories(MatrixView<const double> rows, std::span<const std::int32_t> columns,
                     std::span<const std::span<const double>> categories, MatrixView<double> coded,
                     const Execution& execution = {});

}  // namespace medfast
