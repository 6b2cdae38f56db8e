// The seam between the solver and a model: a smooth convex loss, and the penalty beside it.
#pragma once

#include "linear/design.hpp"

namespace medfast::linear {

// Column j adds alpha * (ridge[j] * b^2 / 2 + lasso[j] * |b|) for each of its coefficients b.
struct Penalty {
  Vector ridge, lasso;
  // If it applies in the table's own units, the largest column's spread over the least one's.
  double unit_ratio = 1;

  bool is_smooth() const {
    return std::ranges::all_of(lasso, [](double factor) { return factor == 0; });
  }
  bool is_free(size_t column) const { return ridge[column] == 0 && lasso[column] == 0; }
};

// Coefficients are scores x columns. Those that are passed in are of the given columns alone, and
// the others are zero.
class Objective {
 public:
  struct Value {
    double loss = 0;
    // Of the rows that the fit does not see, if there are any.
    double held_out_loss = 0;
  };

  virtual ~Objective() = default;

  virtual size_t n_columns() const = 0;
  virtual size_t n_scores() const = 0;
  // Tolerances are shares of this, the size of the loss.
  virtual double total_weight() const = 0;
  // About how many multiply-adds `evaluate` takes, and `hessian`.
  virtual double gradient_cost(size_t n_columns) const = 0;
  virtual double hessian_cost(size_t n_columns) const = 0;

  // The gradient's size says whether it is wanted for these columns or for all.
  virtual Value evaluate(const Columns& columns, const Vector& coefficients, Vector& gradient) = 0;
  virtual void hessian(const Columns& columns, const Vector& coefficients, SquareMatrix& out) = 0;
  // The Hessian's diagonal for all the columns, at any typical point and up to a common factor.
  virtual const Vector& typical_curvatures() const = 0;
};

}  // namespace medfast::linear
