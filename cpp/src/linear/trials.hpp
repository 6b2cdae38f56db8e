// Fits at one penalty after another, scored on the rows that they leave out.
#pragma once

#include <memory>

#include "linear/class_objective.hpp"
#include "linear/solver.hpp"

namespace medfast::linear {

// A solver with its objective. `weights` are those of the training slots.
struct Fitter {
  Fitter(const Problem& problem, const Penalty& penalty, Vector weights, const Vector& start,
         Job& job);

  std::unique_ptr<Objective> objective;
  Solver solver;
};

class Trials {
 public:
  // `folds` has each slot's fold or -1. If it is empty, each patient is left out in turn.
  Trials(const Problem& problem, const Penalty& penalty, std::vector<std::int32_t> folds, Job& job);

  // The summed loss of the left-out rows, and their total weight.
  double loss_at(double alpha);
  double scored_weight() const { return scored_weight_; }
  // Of one of the last trial's fits.
  Vector coefficients() const { return fitters_[0]->solver.coefficients(); }

 private:
  template <class Task>
  void for_each_fold(Task task);
  bool shares_passes() const;
  Vector whole_gradients();

  const Problem& problem_;
  const std::vector<std::int32_t> folds_;
  Job& job_;
  std::vector<std::unique_ptr<Fitter>> fitters_;
  double scored_weight_ = 0, tolerance_;
};

}  // namespace medfast::linear
