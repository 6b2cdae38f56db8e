// A tree as it is grown, before pruning and numbering.
#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "columns/sorted_column.hpp"
#include "medfast/tree.hpp"
#include "runtime/parallel.hpp"

namespace medfast {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

struct DraftNode {
  // Its rows are [begin, end) of the sorted list of column `listed_in`.
  std::uint32_t begin, end, listed_in;
  std::uint32_t depth;
  // The code that leads here from a categorical parent; NaN for the branch of all other values.
  double category;
  // Of its draw of columns. It follows from the path to the node, so threads do not matter.
  std::uint64_t seed;
  // Of its rows, and of those outside its largest class.
  double weight, errors;
  // The children are neighbours, somewhere after their parent. A leaf has none.
  std::uint32_t n_children, first_child, default_child;
  std::uint32_t column;
  bool default_used;
  double threshold, gain;

  std::uint32_t n_rows() const { return end - begin; }
};

// Keeps the tree that growing the best split first would give, up to this many leaves.
void limit_leaves(std::span<DraftNode> nodes, std::size_t max_leaves);

// Makes a leaf of each node whose subtree gains no more than `leaf_cost` for each leaf it adds.
void prune_by_cost(std::span<DraftNode> nodes, double leaf_cost);

// Makes a leaf of each node that is expected to err no more than the subtree below it.
void prune_pessimistically(std::span<DraftNode> nodes, double confidence);

// Threads number the draft in any order; numbering it level by level makes the result unique.
// `lists` are the sorted lists, one column after another.
Tree numbered(std::span<const DraftNode> nodes, std::span<const RankedRow> lists,
              std::span<const std::int32_t> labels, std::span<const double> weights,
              std::size_t n_classes, Job& job);

}  // namespace medfast
