// A tree as it is grown, before pruning and numbering.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <span>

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
  // Rows outside the node's largest class.
  std::uint32_t n_errors;
  // The children are neighbours, somewhere after their parent. A leaf has none.
  std::uint32_t n_children, first_child, default_child;
  std::uint32_t column;
  bool default_used;
  double threshold, gain;

  std::uint32_t n_rows() const { return end - begin; }
};

// Makes a leaf of each node that is expected to err no more than the subtree below it.
void prune(std::span<DraftNode> nodes, double confidence);

// Threads number the draft in any order; numbering it level by level makes the result unique.
// `count_leaf` adds a leaf's rows to a count for each class.
Tree numbered(std::span<const DraftNode> nodes, std::size_t n_columns, std::size_t n_classes,
              const std::function<void(const DraftNode&, std::int32_t*)>& count_leaf, Job& job);

}  // namespace medfast
