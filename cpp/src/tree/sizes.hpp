// The checks of trees' arrays that need no walk. Indices are checked as they are met.
#pragma once

#include "medfast/tree.hpp"
#include "runtime/check.hpp"

namespace medfast {

constexpr const char* kDamaged = "the tree's arrays do not fit each other or the rows";

inline void check_sizes(const TreeNodes& nodes) {
  const std::size_t n_nodes = nodes.feature.size();
  require(n_nodes > 0 && n_nodes <= INT32_MAX && nodes.threshold.size() == n_nodes &&
              nodes.first_child.size() == n_nodes && nodes.default_child.size() == n_nodes &&
              nodes.branch_start.size() == n_nodes + 1 &&
              nodes.branch_category.size() == nodes.branch_child.size(),
          kDamaged);
}

inline void check_sizes(const TreeNodes& nodes, std::span<const std::int32_t> roots,
                        MatrixView<const double> values, std::size_t n_outputs) {
  check_sizes(nodes);
  const std::size_t width = values.n_columns;
  require(all_below(roots, nodes.feature.size()) && values.n_rows == nodes.feature.size() &&
              width > 0 && n_outputs >= width && n_outputs % width == 0,
          kDamaged);
}

}  // namespace medfast
