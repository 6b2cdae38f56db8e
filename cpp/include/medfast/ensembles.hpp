// Random forests and gradient boosting, on trees grown from histograms. `sum_leaves` runs both.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "medfast/runtime.hpp"
#include "medfast/tree.hpp"

namespace medfast {

// NaN is a missing value, and a categorical column holds whole-number codes.
struct TrainingTable {
  MatrixView<const double> rows;
  std::span<const std::int32_t> labels;
  std::size_t n_classes;
  std::span<const bool> is_categorical;
  // One per row, or none. A row of zero weight counts as absent.
  std::span<const double> weights = {};
};

// Binary trees in one set of node arrays. A categorical node lists the categories that do not go to
// its default child. A column of two categories is cut between their codes instead.
struct TreeEnsemble : TreeArrays {
  std::vector<std::int32_t> roots;
  // Nodes x width, at inner nodes too: a forest's class shares, or boosting's step.
  std::vector<double> values;
  // The weight of the training rows that reach each node.
  std::vector<double> node_weights;
  // Per column, how much its splits lowered the impurity or loss. A forest's trees count equally.
  std::vector<double> column_gains;
};

struct TreeLimits {
  static constexpr std::size_t kNone = std::numeric_limits<std::size_t>::max();
  std::size_t max_depth = kNone;
  // With a limit, the leaf that gains most is split first.
  std::size_t max_leaves = kNone;
  std::size_t min_samples_leaf = 1;
  // The columns that each node draws at random to choose from.
  std::size_t max_features = kNone;
  std::size_t max_bins = 255;
};

struct ForestOptions {
  std::size_t n_trees = 100;
  TreeLimits limits = {};
  // Gini or entropy.
  SplitCriterion criterion = SplitCriterion::gini;
  std::size_t min_samples_split = 2;
  // Both are shares of a tree's whole weight.
  double min_weight_fraction_leaf = 0;
  double min_impurity_decrease = 0;
  // The rows that each tree draws, with replacement and in proportion to their weights. With 0,
  // every tree takes the whole table.
  std::size_t n_draws = 0;
  // Whether to reweigh each tree's rows so that its classes weigh the same.
  bool balance_classes = false;
  bool out_of_bag = false;
  std::uint64_t seed = 0;
};

struct Forest : TreeEnsemble {
  // If asked for, rows x classes: the class shares summed over the trees that did not draw the row.
  std::vector<double> out_of_bag_sums;
};

// The forest does not depend on the order of the rows.
Forest fit_forest(const TrainingTable& table, const ForestOptions& options,
                  const Execution& execution = {});

struct BoostingOptions {
  std::size_t n_rounds = 100;
  TreeLimits limits = {.max_leaves = 31, .min_samples_leaf = 20};
  double learning_rate = 0.1;
  double l2_regularization = 0;
  // Each row's chance of taking part in a round.
  double subsample = 1;
  // Per column, or none: 1 if the log-odds must not fall as it rises, -1 if they must not rise.
  std::span<const std::int32_t> monotone = {};
  // Sets x columns, or none: the columns on a path from the root must all be in one set.
  MatrixView<const bool> interactions = {};
  // Stop once this many rounds in a row have failed to lower the mean loss by `tolerance`. With 0,
  // no loss is recorded and every round runs.
  std::size_t patience = 0;
  double tolerance = 1e-7;
  // Per row, or none: rows that are not fitted, and whose loss decides when to stop.
  std::span<const bool> is_validation = {};
  std::uint64_t seed = 0;
};

// Two classes have one score, the log-odds of the second. More have a score each, and a round has a
// tree for each in turn.
struct Boosting : TreeEnsemble {
  std::vector<double> intercepts;
  // Mean log losses, before the first round and after each.
  std::vector<double> training_losses, validation_losses;
};

Boosting fit_boosting(const TrainingTable& table, const BoostingOptions& options = {},
                      const Execution& execution = {});

}  // namespace medfast
