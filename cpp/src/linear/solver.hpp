// Minimises a smooth convex loss plus an elastic net penalty, for one alpha after another.
//
// Each solve starts from the last one's point, gradient and curvature, so along a path it often
// takes a single pass over the rows. A step is proposed from a model of the curvature (steps.hpp),
// and halved until the penalised loss falls. The solve ends when the proposed step promises less
// than the tolerance: that gain, the Newton decrement, does not depend on the columns' units.
//
// A Hessian costs as much as many gradients, so it is bought only once going without has cost as
// much. With many columns the solver starts on L-BFGS, and moves to Newton's method if that is
// slow. It then keeps a Hessian, with BFGS updates, for as long as the steps converge quickly.
//
// Under a lasso penalty most columns of a wide table stay at zero. The solver works on those that
// it expects to move, from the trend of their gradients along the path, and then checks the others.
// The strong rule (Tibshirani and others, 2012) ignores that trend, and admits many more.
#pragma once

#include "linear/objective.hpp"
#include "linear/steps.hpp"
#include "medfast/linear.hpp"

namespace medfast::linear {

// The most coefficients whose Hessian is ever formed.
constexpr size_t kMostNewtonSize = 2048;

// The gain to leave, as a share of the total weight: to compare penalties, and in a final fit.
constexpr double kPathTolerance = 1e-7;
constexpr double kFinalTolerance = 1e-22;

// A solve that goes on from where the loss ran out cannot see that again.
inline Convergence resumed(Convergence first, Convergence second) {
  return first == Convergence::separated ? first : second;
}

class Solver {
 public:
  // The penalty is read anew by each solve.
  Solver(Objective& objective, const Penalty& penalty, const Vector& start, Job& job);

  Convergence solve(double alpha, double tolerance);
  // The two halves of a solve that screens columns, for a caller who can get the gradient of all
  // the columns more cheaply in between.
  bool is_screened() const;
  void solve_unchecked(double alpha, double tolerance);
  Convergence check(double alpha, double tolerance, std::span<const double> whole_gradient);

  // Scores x all columns.
  Vector coefficients() const;
  const Objective::Value& value() const { return value_; }
  size_t n_steps() const { return n_steps_; }
  // The least alpha at which the lasso keeps at zero all the coefficients that now are.
  double entry_alpha() const;

  // The columns being worked on, and for their coefficients the position and the loss's Hessian.
  const Columns& columns() const { return columns_; }
  const Position& position() const { return at_; }
  const SquareMatrix& exact_hessian();

 private:
  Convergence minimise(double tolerance);
  double propose(double tolerance);
  bool search_line(double decrement);
  void set_penalty(double alpha);
  double hessian_price() const;

  Convergence admit_violators(double alpha, double tolerance);
  Vector pulls() const;
  Vector expected_pulls(double alpha);
  bool choose_columns(double alpha, bool keep_all);
  void work_on(Columns columns, const Vector& coefficients);

  Objective& objective_;
  const Penalty& penalty_;
  const size_t n_scores_, n_columns_;
  const bool is_smooth_;
  Vector inverse_lasso_;

  Columns columns_;
  Position at_;
  Objective::Value value_;
  // For all columns. With screening, it is that of the last solve's end.
  Vector whole_gradient_;
  // Of the last solve, and of the one before.
  double last_alpha_ = 0, earlier_alpha_ = 0;
  Vector earlier_pulls_;
  Convergence convergence_ = Convergence::converged;

  NewtonSteps newton_;
  LimitedMemorySteps limited_memory_;
  bool prefers_newton_ = false, has_hessian_ = false;
  size_t n_steps_ = 0, hessian_age_ = 0;
  Vector target_, step_, trial_gradient_;
};

}  // namespace medfast::linear
