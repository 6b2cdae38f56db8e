// Checks on what callers pass in.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>

#include "medfast/runtime.hpp"

namespace medfast {

// Python sees the exception as a ValueError.
inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

inline void require_finite(std::span<const double> values) {
  require(all_finite(values), "the input holds NaN or infinity");
}

// Whether every value can index something of this size.
inline bool all_below(std::span<const std::int32_t> indices, std::size_t size) {
  return indices.empty() || (std::ranges::min(indices) >= 0 &&
                             static_cast<std::size_t>(std::ranges::max(indices)) < size);
}

// A training table. The limit on rows lets 32 bits number them, and twice as many tree nodes.
inline void require_labelled(MatrixView<const double> rows, std::span<const std::int32_t> labels,
                             std::size_t n_classes) {
  require(rows.size() > 0, "there must be at least one row and one column");
  require(rows.n_rows <= 1'000'000'000, "there must be at most a billion rows");
  require(labels.size() == rows.n_rows, "there must be one label per row");
  require(n_classes <= INT32_MAX && all_below(labels, n_classes), "a label is not a class code");
}

// The rows' weights, where none at all stands for equal ones.
inline void require_weights(std::span<const double> weights, std::size_t n_rows) {
  require(weights.empty() || weights.size() == n_rows, "there must be one weight per row");
  require(std::ranges::all_of(weights, [](double weight) { return weight > 0 && weight < 1e200; }),
          "the rows' weights must be above 0 and below 1e200");
}

}  // namespace medfast
