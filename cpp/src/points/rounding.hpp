// Whole points in place of free coefficients.
//
// Near the free optimum b the loss is a quadratic, whose Hessian H is taken with the intercept
// refitted. Points p, at their best log-odds per point, then lose (b'Hb - (p'Hb)^2 / p'Hp) / 2,
// which takes no pass over the cells. So every scale at which b rounds differently is tried, and
// the best is improved a point at a time. Unlike rounding alone, this lets a condition make up for
// the rounding of one that is correlated with it.
#pragma once

#include "points/cells.hpp"

namespace medfast::points {

struct Rounding {
  std::vector<int> points;
  // The intercept and the log-odds per point, by the quadratic.
  Vector coefficients;
};

// What a card pays, in log-likelihood, for its conditions that have points, for each that is not
// its column's first, and for its largest number of points. So a card is as plain as the data
// allow.
double price_of(std::span<const Condition> conditions, std::span<const int> points);

Rounding round_to_points(const CellFit& free, std::span<const Condition> conditions,
                         int max_points);

}  // namespace medfast::points
