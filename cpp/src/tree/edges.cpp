#include "tree/edges.hpp"

#include <algorithm>
#include <cmath>

#include "tree/sizes.hpp"

namespace medfast {
namespace {

// In rising order.
void find_children(const TreeNodes& nodes, std::int32_t node, std::vector<std::int64_t>& children) {
  const std::int64_t first = nodes.first_child[node], other = nodes.default_child[node];
  if (std::isnan(nodes.threshold[node])) {
    const std::size_t begin = nodes.branch_start[node], end = nodes.branch_start[node + 1];
    require(begin <= end && end <= nodes.branch_child.size(), kDamaged);
    children.assign(nodes.branch_child.begin() + begin, nodes.branch_child.begin() + end);
    children.push_back(other);
    std::ranges::sort(children);
    children.erase(std::unique(children.begin(), children.end()), children.end());
  } else {
    require(other == first || other == first + 1, kDamaged);
    children = {first, first + 1};
  }
  require(children.front() > node && children.back() < std::ssize(nodes.feature), kDamaged);
}

// An edge that waits for its turn.
struct Pending {
  Edge edge;
  double path_share;
  std::size_t n_columns;
};

}  // namespace

EdgeList list_edges(const TreeNodes& nodes, std::int32_t root, MatrixView<const double> values,
                    std::span<const double> node_weights, std::size_t n_columns,
                    std::vector<bool>& is_reached) {
  EdgeList list;
  list.mean.resize(values.n_columns);
  std::vector<Pending> pending{{{-1, root, 0, 0, 1}, 1, 0}};
  std::vector<std::int32_t> path_columns;
  std::vector<std::int64_t> children;
  while (!pending.empty()) {
    const auto [edge, path_share, n_path_columns] = pending.back();
    pending.pop_back();
    const std::int32_t node = edge.child, column = nodes.feature[node];
    require(!is_reached[node] && column < static_cast<std::int64_t>(n_columns), kDamaged);
    is_reached[node] = true;
    if (edge.depth > 0) list.edges.push_back(edge);
    if (column < 0) {
      list.depth = std::max<std::size_t>(list.depth, edge.depth);
      list.most_columns = std::max(list.most_columns, n_path_columns);
      for (std::size_t output = 0; output < values.n_columns; ++output)
        list.mean[output] += path_share * values.row(node)[output];
      continue;
    }

    std::uint32_t earlier = edge.depth;
    while (earlier > 0 && path_columns[earlier - 1] != column) --earlier;
    path_columns.resize(edge.depth);
    path_columns.push_back(column);

    find_children(nodes, node, children);
    double total = 0;
    for (const std::int64_t child : children) {
      require(node_weights[child] >= 0 && std::isfinite(node_weights[child]), kDamaged);
      total += node_weights[child];
    }
    for (const std::int64_t child : children) {
      const double share = total > 0 ? node_weights[child] / total : 1.0 / std::ssize(children);
      pending.push_back({{node, static_cast<std::int32_t>(child), edge.depth + 1, earlier, share},
                         path_share * share,
                         n_path_columns + (earlier == 0)});
    }
  }
  return list;
}

}  // namespace medfast
