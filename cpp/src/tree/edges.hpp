// A tree as the list of its edges in depth-first order, with what each knows of the path above it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "medfast/tree.hpp"

namespace medfast {

struct Edge {
  std::int32_t parent, child;
  // The root's edges have depth 1.
  std::uint32_t depth;
  // The depth of the nearest edge above that tests the same column, or 0.
  std::uint32_t earlier;
  // The child's share of the weight of its parent's children.
  double share;
};

struct EdgeList {
  std::vector<Edge> edges;
  std::size_t depth = 0;
  // The most distinct columns on any path.
  std::size_t most_columns = 0;
  // The mean of the leaves' values, each weighted by the product of its path's shares.
  std::vector<double> mean;
};

// Checks every index that it meets, and that no node has two parents. The sizes must be right.
EdgeList list_edges(const TreeNodes& nodes, std::int32_t root, MatrixView<const double> values,
                    std::span<const double> node_weights, std::size_t n_columns,
                    std::vector<bool>& is_reached);

}  // namespace medfast
