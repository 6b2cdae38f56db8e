// Penalised logistic regression, its additive form, and calibration.
//
// Two classes have one score, the log-odds of class 1. More classes have a score each.
#pragma once

#include <cstdint>
#include <vector>

#include "medfast/runtime.hpp"

namespace medfast {

// What is known of each training row besides its values. All but the labels may be empty.
struct Outcomes {
  std::span<const std::int32_t> labels;
  // At least two, each with a row whose weight is not zero.
  std::size_t n_classes = 2;
  std::span<const double> weights = {};
  // How many patients a row stands for, at least 1. Leaving one out leaves the rest of its weight.
  std::span<const double> counts = {};
  // Codes below the number of rows. A patient's rows are left out together, whatever their counts.
  std::span<const std::int32_t> patients = {};
  // Added to the scores: rows x scores.
  std::span<const double> offsets = {};
};

// How the penalty's strength, alpha, is chosen: by the deviance of rows that were left out.
struct PenaltySearch {
  // One value is taken as it is. With none, a path is made to suit the data.
  std::span<const double> alphas = {};
  // Each row's fold, or -1 for a row that is never left out. Or else...
  std::span<const std::int32_t> folds = {};
  // ...how many folds to make. With 0, each patient is left out in turn where that is affordable.
  std::size_t n_folds = 0;
};

// A score is intercept + the sum over columns of slope * x + curve(x). A curve joins its knots'
// values by straight lines, and is level beyond the first and the last. A category's code is a
// knot. If x is NaN, the column adds its `missing` value instead.
template <template <class> class Array>
struct BasicCurves {
  Array<double> intercepts;
  // Scores x columns, or empty for none.
  Array<double> slopes;
  // Column c has the rising knots from starts[c] to starts[c + 1]. Empty for no curves at all.
  Array<std::int32_t> starts;
  Array<double> knots;
  // Knots x scores.
  Array<double> values;
  // Columns x scores, or empty if NaN is an error.
  Array<double> missing;
};
template <class T>
using OwnedArray = std::vector<T>;
template <class T>
using ViewedArray = std::span<const T>;
using Curves = BasicCurves<OwnedArray>;
using CurvesView = BasicCurves<ViewedArray>;

enum class Convergence { converged, separated, out_of_steps };

struct PenalisedFit {
  Curves curves;
  double alpha = 0;
  // The penalties that were tried, falling, and twice the mean log loss of left-out rows at each.
  std::vector<double> alphas, deviances;
  std::size_t n_steps = 0;
  // `separated`: some coefficient has no finite optimum, and was left where the loss stopped
  // falling.
  Convergence convergence = Convergence::converged;

  CurvesView view() const {
    return {curves.intercepts, curves.slopes, curves.starts,
            curves.knots,      curves.values, curves.missing};
  }
};

// Minimises the sum of weight * log loss, plus for each slope b
// alpha * factor * ((1 - l1_ratio) * b^2 / 2 + l1_ratio * |b|).
struct LogisticOptions {
  PenaltySearch search = {};
  double l1_ratio = 0;
  // Whether b is the slope per standard deviation, or per step in a column of two values.
  bool standardize = true;
  // One per column, or empty for all 1.
  std::span<const double> penalty_factors = {};
};

// The rows may have no columns.
PenalisedFit fit_logistic(MatrixView<const double> rows, const Outcomes& outcomes,
                          const LogisticOptions& options = {}, const Execution& = {});

// `n_levels` has, for each column, its number of category codes, or 0 for a measurement. NaN is a
// missing value.
PenalisedFit fit_additive(MatrixView<const double> rows, std::span<const std::int32_t> n_levels,
                          const Outcomes& outcomes, const Execution& = {});

// Writes rows x scores. Unlike a BLAS product, a row's scores do not depend on its batch. A higher
// score also has a higher softmax.
void additive_scores(MatrixView<const double> rows, const CurvesView& curves,
                     MatrixView<double> scores, const Execution& = {});

// Platt scaling: the slope, and then each class's offset, with which softmax(slope * scores +
// offsets) best fits the labels. The scores are rows x classes, also for two classes.
std::vector<double> fit_platt(MatrixView<const double> scores, std::span<const std::int32_t> labels,
                              std::span<const double> weights = {}, const Execution& = {});

}  // namespace medfast
