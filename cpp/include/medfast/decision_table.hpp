// The decision table (Kohavi, 1995): class counts for each combination of a few binned columns.
//
// In the rows, NaN is a missing value, and a categorical column holds codes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "medfast/runtime.hpp"

namespace medfast {

struct DecisionTable {
  // The chosen columns, in rising order.
  std::vector<std::int32_t> columns;
  // For each of them. A value's bin is the number of cuts below it, or -1 if it is missing. A
  // categorical column is cut between all its codes.
  std::vector<std::vector<double>> cuts;
  // Entries x chosen columns: the combinations of bins that occur, in lexical order.
  std::vector<std::int32_t> keys;
  // Entries x classes.
  std::vector<std::int32_t> class_counts;
  double leave_one_out_accuracy = 0;
  // Entries x classes, if the rows have weights.
  std::vector<double> class_weights = {};
};

// `n_categories` is 0 for a numeric column. The search ends after `patience` steps without gain.
// `weights`, if any, are positive numbers of rows. If all are whole, the search leaves out one copy
// of a row at a time, and otherwise the whole row.
DecisionTable fit_decision_table(MatrixView<const double> rows,
                                 std::span<const std::int32_t> labels, std::size_t n_classes,
                                 std::span<const std::int32_t> n_categories,
                                 std::size_t patience = 5, const Execution& execution = {},
                                 std::span<const double> weights = {});

// Writes the entry that each row matches, or -1.
void find_entries(std::span<const std::int32_t> columns,
                  std::span<const std::span<const double>> cuts,
                  MatrixView<const std::int32_t> keys, MatrixView<const double> rows,
                  std::span<std::int32_t> entries, const Execution& execution = {});

}  // namespace medfast
