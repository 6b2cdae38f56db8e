// A ridge problem with more columns than rows, as one with as many columns as rows.
//
// The penalised coefficients are a combination of the rows, b = D X' a, where D is the inverse of
// the penalty. So with X D X' = U'U, the columns of U' give the same scores at the same penalty for
// coefficients U a. This holds for any subset of the rows too, so one U serves every fold.
#pragma once

#include <optional>

#include "linear/class_objective.hpp"

namespace medfast::linear {

class RowSpace {
 public:
  static bool is_worthwhile(const Design& design, const Penalty& penalty);

  RowSpace(const Design& design, const Penalty& penalty, Job& job);

  // The unpenalised columns as they were, and then those of U'.
  const Design& design() const { return *reduced_; }
  const Penalty& penalty() const { return reduced_penalty_; }

  // From coefficients of this design to those of the original.
  Vector expand(const Vector& coefficients) const;

 private:
  SquareMatrix row_products(Job& job) const;

  const Design& original_;
  Vector variances_;
  Columns free_columns_;
  Cholesky cholesky_;
  std::optional<Design> reduced_;
  Penalty reduced_penalty_;
};

}  // namespace medfast::linear
