// A soft set over the classes, whose parameters are conditions "low <= value <= high" on a column.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "medfast/runtime.hpp"

namespace medfast {

// Each column has two conditions per class: between that class's quartiles, then between its
// Tukey fences. Both ends are NaN where the class has no value in the column.
struct SoftSet {
  std::vector<double> low, high;
  // Conditions x classes: the proportion of the class's known values that meet the condition, with
  // the proportion over all classes counted as one more value.
  std::vector<double> memberships;
};

// `weights`, if any, are positive numbers of rows.
SoftSet fit_soft_set(MatrixView<const double> rows, std::span<const std::int32_t> labels,
                     std::size_t n_classes, const Execution& execution = {},
                     std::span<const double> weights = {});

// A row's choice values are the sum over conditions of the weight for meeting or for failing each.
// A missing value adds nothing.
class ChoiceTable {
 public:
  // `low` and `high` are columns x conditions, and the weights are conditions x classes.
  ChoiceTable(MatrixView<const double> low, MatrixView<const double> high,
              MatrixView<const double> if_met, MatrixView<const double> if_failed,
              const Execution& execution = {});

  std::size_t n_classes() const { return n_classes_; }

  // Writes rows x classes.
  void look_up(MatrixView<const double> rows, MatrixView<double> choices,
               const Execution& execution = {}) const;

 private:
  // The ends of a column's conditions cut it into cells, within which the weights do not change.
  struct Cells {
    std::vector<double> edges;
    // Cells x classes.
    std::vector<double> weights;
  };
  Cells cells_of(std::span<const double> low, std::span<const double> high, const double* if_met,
                 const double* if_failed) const;

  std::size_t n_classes_;
  std::vector<Cells> columns_;
};

// The same, for one batch of rows.
inline void choice_values(MatrixView<const double> low, MatrixView<const double> high,
                          MatrixView<const double> if_met, MatrixView<const double> if_failed,
                          MatrixView<const double> rows, MatrixView<double> choices,
                          const Execution& execution = {}) {
  ChoiceTable(low, high, if_met, if_failed, execution).look_up(rows, choices, execution);
}

}  // namespace medfast
