// The cut-offs that a person would write for a measurement.
//
// The values are cut into slices of a fortieth, and finer in the tails. Each slice offers its
// roundest number. That is kept if it has one digit, or else if its last digit is worth at least a
// tenth of the interquartile range: 65 but not 63 for the age of adults, and yet 134 for sodium.
#pragma once

#include <vector>

#include "columns/sorted_column.hpp"

namespace medfast::points {

constexpr int kMostHalfDigits = 34;

struct Cutoff {
  double value;
  // Twice the number of significant digits, less 1 if the last is a 5. The fewer, the rounder.
  int half_digits;
  // The greatest of ..., 0.5, 1, 5, 10, ... that divides it.
  double step;
};

// The roundest number above `low` and up to `high`; of several, the most central.
Cutoff roundest_between(double low, double high);

// Rising, and fewer than 64. `weights` are by row, and above zero.
std::vector<Cutoff> round_cutoffs(std::span<const ColumnSorter::Item> sorted,
                                  std::span<const double> weights);

}  // namespace medfast::points
