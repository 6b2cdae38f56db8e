// Decision trees: growing one, and running one or many.
//
// In the rows, NaN is a missing value, and a categorical column holds whole-number codes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "medfast/runtime.hpp"

namespace medfast {

// The nodes of one or more trees. A child always comes after its parent.
struct TreeNodes {
  // The column that a node tests, or -1 at a leaf.
  std::span<const std::int32_t> feature;
  // A value up to this goes to first_child, a larger one to the node after it. NaN where the
  // column is categorical.
  std::span<const double> threshold;
  std::span<const std::int32_t> first_child;
  // Takes missing values, and categories that have no branch.
  std::span<const std::int32_t> default_child;
  // Node i's branches are [branch_start[i], branch_start[i + 1]), in order of category.
  std::span<const std::int32_t> branch_start;
  std::span<const std::int32_t> branch_category;
  std::span<const std::int32_t> branch_child;
};

// The storage behind TreeNodes.
struct TreeArrays {
  std::vector<std::int32_t> feature;
  std::vector<double> threshold;
  std::vector<std::int32_t> first_child, default_child;
  std::vector<std::int32_t> branch_start, branch_category, branch_child;

  TreeNodes nodes() const {
    return {feature,      threshold,       first_child, default_child,
            branch_start, branch_category, branch_child};
  }
};

// One tree, numbered level by level from its root, 0.
struct Tree : TreeArrays {
  // Nodes x classes: the training rows that reach each node.
  std::vector<std::int32_t> class_counts;
  // Nodes x classes: the weight of those rows, if they have weights.
  std::vector<double> class_weights;
  // Whether a node sent any missing value or rare category to its default child in training.
  std::vector<std::uint8_t> default_used;
  // Per column, the impurity that its splits remove, in proportion to their rows' weight.
  std::vector<double> column_gains;
};

enum class SplitCriterion { gini, entropy, gain_ratio };

struct TreeOptions {
  SplitCriterion criterion = SplitCriterion::gini;
  std::size_t max_depth = std::numeric_limits<std::size_t>::max();
  std::size_t min_samples_split = 2;
  std::size_t min_samples_leaf = 1;
  // The least share of a node's impurity that a split must remove.
  double min_gain = 0;
  // Of pessimistic pruning, in (0, 0.5]; lower prunes more. None does not prune.
  std::optional<double> confidence;
  // One positive weight per row, or none. The two limits on samples still count rows, and
  // pessimistic pruning takes a weight for a number of rows.
  std::span<const double> weights = {};
  // The least share of the total weight in a leaf.
  double min_weight_fraction_leaf = 0;
  // How many columns each node draws from those that vary in it; it draws again if none can split.
  std::size_t max_features = std::numeric_limits<std::size_t>::max();
  std::uint64_t seed = 0;
  // The splits that gain most are kept, from the root down, up to this many leaves.
  std::size_t max_leaves = std::numeric_limits<std::size_t>::max();
  // What a split must remove, and what each leaf costs in cost-complexity pruning. Both are in
  // impurity times the node's share of the total weight, with entropy in bits.
  double min_impurity_decrease = 0, ccp_alpha = 0;
};

// Every cut is tried. Of equally good splits the first column wins, then the lowest cut.
Tree fit_tree(MatrixView<const double> rows, std::span<const std::int32_t> labels,
              std::size_t n_classes, std::span<const bool> is_categorical,
              const TreeOptions& options = {}, const Execution& execution = {});

// The leaf that each row reaches from node 0.
void find_leaves(const TreeNodes& nodes, MatrixView<const double> rows,
                 std::span<std::int32_t> leaves, const Execution& execution = {});

// Per row, the sum over trees of the `values` (nodes x width) of the leaves that it reaches.
// Where `sums` is wider than `values`, as in boosting, the trees take its columns in turn.
void sum_leaves(const TreeNodes& nodes, std::span<const std::int32_t> roots,
                MatrixView<const double> values, MatrixView<const double> rows,
                MatrixView<double> sums, const Execution& execution = {});

}  // namespace medfast
