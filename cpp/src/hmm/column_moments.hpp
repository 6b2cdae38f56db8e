// The moments of all steps together, from which fits start and take their scale.
#pragma once

#include <vector>

#include "runtime/parallel.hpp"

namespace medfast::hmm {

struct ColumnMoments {
  // Over the values that are present. A column with none gets the standard normal.
  ColumnMoments(MatrixView<const double> values, Job& job);

  // For each column, a variance so far below its own that a state which has it has collapsed.
  std::vector<double> floors() const;

  // The covariance matrix of the same values. A missing one counts as the mean off the diagonal,
  // which keeps the matrix positive semi-definite.
  std::vector<double> covariances(MatrixView<const double> values, Job& job) const;

  std::vector<double> means, variances;
};

}  // namespace medfast::hmm
