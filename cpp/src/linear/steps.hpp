// Two ways to propose a step: from a whole Hessian, or from a few remembered gradients.
#pragma once

#include <deque>

#include "linear/algebra.hpp"

namespace medfast::linear {

// Where the solver stands. The gradient is that of the loss alone, and the penalties, one for
// each coefficient, include alpha.
struct Position {
  Vector point, gradient, ridge, lasso;

  double penalty_at(const Vector& other) const;
};

// Proximal Newton: the step to the minimum of the loss's quadratic model plus the penalty.
class NewtonSteps {
 public:
  explicit NewtonSteps(Job& job) : job_(job), cholesky_(job) {}

  const SquareMatrix& hessian() const { return hessian_; }
  // For a new Hessian to be written.
  SquareMatrix& replace_hessian();
  // The BFGS update, by which the Hessian agrees with the last step's change of gradient.
  void learn(const Vector& step, const Vector& change);
  // Writes where to go. `tolerance` is a gain too small to matter.
  void propose(const Position& at, bool is_smooth, double tolerance, Vector& target);

 private:
  // A step since the factorisation, and the change in the gradient of the penalised loss.
  struct Update {
    Vector step, change;
    double curvature;
  };

  void take_ridge_step(const Position& at, Vector& target);
  void settle_support(const Position& at, Vector& target);
  double step_within_support(const Position& at, Vector& target);

  Job& job_;
  SquareMatrix hessian_;
  Cholesky cholesky_;
  // The penalty in the factorisation. Empty unless that can be used again.
  Vector factored_ridge_;
  std::vector<Update> updates_;
  Buffer<double> model_gradient_;
  Vector step_;
  std::vector<size_t> support_;
};

// L-BFGS, kept within one orthant where there is a lasso penalty (Andrew and Gao, 2007). It
// remembers changes in the gradient of the loss alone, so its memory outlives a change of alpha.
class LimitedMemorySteps {
 public:
  // Forgets all steps. The curvatures are a guess at the Hessian's diagonal.
  void reset(Vector curvatures);
  void forget() { history_.clear(); }
  bool has_memory() const { return !history_.empty(); }
  void learn(const Vector& step, const Vector& change);
  void propose(const Position& at, Vector& target);

 private:
  struct Pair {
    Vector step, change;
    // The same for the free coefficients alone, and with the penalty's part of the change.
    Vector free_step, free_change;
    double curvature = 0, weight = 0;
  };

  void find_free(const Position& at);

  std::deque<Pair> history_;
  std::vector<size_t> free_;
  Vector curvatures_, slope_;
  double scale_ = 1;
};

}  // namespace medfast::linear
