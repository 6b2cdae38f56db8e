// Chooses the penalty's strength by the deviance of left-out rows, and makes the final fit.
//
// Strengths lie on a grid of 16 to a decade. The search walks along it in strides, each fit
// starting from the last, until the deviance has stopped falling, and then halves the stride around
// the best. A lasso path starts where every coefficient is zero. A ridge path starts where the
// prior gives the scores a variance of 1, and goes both ways.
//
// On a small table the deviance is nearly flat over decades, and its least point is then mostly
// noise. So on the ridge path log(alpha / start)^2 is added to it, as by a standard normal prior on
// that logarithm. Any clear preference of the data outweighs it.
#pragma once

#include "linear/class_objective.hpp"
#include "linear/solver.hpp"

namespace medfast::linear {

struct Solution {
  // Scores x the design's columns.
  Vector coefficients;
  // All but the curves.
  PenalisedFit fit;
};

Solution fit_path(const Problem& problem, const Penalty& penalty, const PenaltySearch& search,
                  Job& job, double tolerance = kFinalTolerance);

// Adding the same to every class's score changes nothing. Where no penalty settles that constant,
// or only a slight one, it is set so that the coefficients add up to zero, as under a ridge.
void centre_classes(const Penalty& penalty, Solution& solution);

}  // namespace medfast::linear
