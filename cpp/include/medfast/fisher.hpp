// The passes over the rows that Fisher selection needs. A row counts as often as its weight, which
// is above 0; without weights, once.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "medfast/runtime.hpp"

namespace medfast {

// Each column is measured from its first value, which unlike a mean is exact for large offsets and
// for constants, and in units of its span, so that no square overflows.
struct ClassCentres {
  // Each column's greatest distance from its first value, or 1 if it is constant.
  std::vector<double> spans;
  // Classes x columns.
  std::vector<double> means;
};

// Also writes each row's deviations from its class's means, in those units, times the root of its
// weight, so that their products add up to the scatter.
ClassCentres centre_on_classes(MatrixView<const double> rows, std::span<const std::int32_t> labels,
                               std::size_t n_classes, MatrixView<double> deviations,
                               const Execution& = {}, std::span<const double> weights = {});

// For each column, the cut whose yes or no has the least Wilks' lambda, and of equal ones the
// lowest. Missing values are left out. A constant column gets its value, and an empty one 0.
std::vector<double> fisher_cuts(MatrixView<const double> rows, std::span<const std::int32_t> labels,
                                std::size_t n_classes, const Execution& = {},
                                std::span<const double> weights = {});

}  // namespace medfast
