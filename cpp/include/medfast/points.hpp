// A risk score: a few conditions, each worth a few whole points.
#pragma once

#include "medfast/linear.hpp"

namespace medfast {

struct PointsOptions {
  // How many cut-offs and sets of categories there may be, from 1 to 16.
  std::size_t max_items = 6;
  // The most that one of them is worth, from 1 to 100.
  int max_points = 5;
};

// The intercept is the log-odds at a score of 0, and each value of the curves, `missing` included,
// is a whole number of points times `per_point`. Their sums are exact, so equal scores tie.
//
// A cut-off is a step between two knots: itself and the double below it. A column that is not on
// the card has no knots, and one that is has a least value of 0.
struct RiskScore {
  Curves curves;
  double per_point = 1;
};

// For two classes, with no offsets. `n_levels` has, for each column, its number of category codes,
// or 0 for a measurement. NaN is a missing value. `additive_scores` predicts.
RiskScore fit_points(MatrixView<const double> rows, std::span<const std::int32_t> n_levels,
                     const Outcomes& outcomes, const PointsOptions& options = {},
                     const Execution& = {});

}  // namespace medfast
