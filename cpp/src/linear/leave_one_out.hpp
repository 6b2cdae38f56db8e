// The loss of each patient under the model fitted without them, from one fit to all.
//
// Taking a patient out removes their gradient g and curvature W from the optimum. One Newton step
// from there moves their scores by A (I - W A)^-1 g, where A = X H^-1 X' for their rows X and the
// penalised Hessian H (Rad and Maleki, 2020). Under a lasso penalty, X has the columns that are not
// zero. This needs no folds, so it depends on no seed and on no order of the rows.
#pragma once

#include "linear/class_objective.hpp"
#include "linear/solver.hpp"

namespace medfast::linear {

// Whether the loss is the log loss, and this is likely to cost less than folds would.
bool can_leave_one_out(const Problem& problem, const Penalty& penalty);

// The weighted sum, at the solver's last solution.
double leave_one_out_loss(const Problem& problem, Solver& solver, Job& job);

}  // namespace medfast::linear
