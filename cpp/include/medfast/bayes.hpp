// Naive Bayes: a density per class and column, of three kinds, and the posterior that they give.
//
// In the rows, NaN is a missing value, which is skipped, and a categorical column holds codes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "medfast/runtime.hpp"

namespace medfast {

// For rows that have weights, or that come in several batches.
struct BayesBatch {
  // Positive numbers of rows, or none.
  std::span<const double> weights;
  // What the earlier batches left here, or zeros; this one is added. It may be empty.
  //   Gaussians:  classes x columns x (count, mean, sum of squared deviations)
  //   categories: categories x classes, the counts
  //   kernels:    columns x classes x n_kernels x (count, mean, sum of squared deviations)
  std::span<double> summary;
};

// Writes classes x columns. A class that is constant in a column gets the column's variance over
// one more than its number of values; one with no value gets the column's mean and variance. A
// constant column has variance 0.
void fit_gaussians(MatrixView<const double> rows, std::span<const std::int32_t> labels,
                   MatrixView<double> means, MatrixView<double> variances,
                   const Execution& execution = {}, const BayesBatch& batch = {});

// Categories x classes, for each of `columns` in turn, with `alpha` added to every count.
std::vector<double> fit_category_log_probabilities(
    MatrixView<const double> rows, std::span<const std::int32_t> labels, std::size_t n_classes,
    std::span<const std::int32_t> columns, std::span<const std::int32_t> n_categories, double alpha,
    const Execution& execution = {}, const BayesBatch& batch = {});

// Columns x classes x n_kernels x (weight, mean, width): a greedy kernel density for each of
// `columns`. Unused kernels, and all of a constant column's, have weight 0. Without
// `min_bandwidth` the least width follows the column's spread.
std::vector<double> fit_kernel_densities(MatrixView<const double> rows,
                                         std::span<const std::int32_t> labels,
                                         std::size_t n_classes,
                                         std::span<const std::int32_t> columns,
                                         std::size_t n_kernels, std::optional<double> min_bandwidth,
                                         const Execution& execution = {},
                                         const BayesBatch& batch = {});

// What the three functions above give. Any kind may be left empty.
struct NaiveBayesModel {
  std::span<const double> priors;
  // A column whose variance is 0 or NaN is skipped.
  MatrixView<const double> means, variances;
  std::span<const std::int32_t> categorical_columns, n_categories;
  std::span<const double> category_log_probabilities;
  std::span<const std::int32_t> kernel_columns;
  std::span<const double> kernels;
};

// Writes rows x classes: the probabilities, or their logarithms.
void naive_bayes_posteriors(const NaiveBayesModel& model, MatrixView<const double> rows,
                            bool as_logarithms, MatrixView<double> posteriors,
                            const Execution& execution = {});

// Writes each row's most probable class.
void naive_bayes_classes(const NaiveBayesModel& model, MatrixView<const double> rows,
                         std::span<std::int32_t> classes, const Execution& execution = {});

}  // namespace medfast
