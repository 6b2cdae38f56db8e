#include <cmath>

#include "runtime/check.hpp"
#include "tree/exact/draft.hpp"

namespace medfast {
namespace {

// Nodes x classes: the sums of weight_of(row), from the leaves up.
template <class Count>
std::vector<Count> class_totals(const Tree& tree, std::span<const DraftNode> nodes,
                                std::span<const std::uint32_t> order,
                                std::span<const RankedRow> lists,
                                std::span<const std::int32_t> labels, std::size_t n_classes,
                                Job& job, auto weight_of) {
  std::vector<Count> totals(order.size() * n_classes);
  for (std::size_t index = order.size(); index-- > 0;) {
    if (index % 4096 == 0) job.checkpoint();
    const DraftNode& node = nodes[order[index]];
    Count* counts = &totals[index * n_classes];
    if (node.n_children == 0) {
      const auto rows = lists.subspan(node.listed_in * labels.size() + node.begin, node.n_rows());
      for (const RankedRow entry : rows) counts[labels[entry.row]] += weight_of(entry.row);
    }
    for (std::size_t child = 0; child < node.n_children; ++child) {
      const Count* below = &totals[(tree.first_child[index] + child) * n_classes];
      for (std::size_t label = 0; label < n_classes; ++label) counts[label] += below[label];
    }
  }
  return totals;
}

}  // namespace

Tree numbered(std::span<const DraftNode> nodes, std::span<const RankedRow> lists,
              std::span<const std::int32_t> labels, std::span<const double> weights,
              std::size_t n_classes, Job& job) {
  Tree tree;
  tree.column_gains.resize(lists.size() / labels.size());
  tree.branch_start.push_back(0);
  std::vector<std::uint32_t> order = {0};
  for (std::size_t index = 0; index < order.size(); ++index) {
    const DraftNode& node = nodes[order[index]];
    const bool is_leaf = node.n_children == 0;
    const auto first = static_cast<std::int32_t>(order.size());
    tree.feature.push_back(is_leaf ? -1 : node.column);
    tree.threshold.push_back(is_leaf ? kNaN : node.threshold);
    tree.first_child.push_back(is_leaf ? -1 : first);
    tree.default_child.push_back(is_leaf ? -1 : first + (node.default_child - node.first_child));
    tree.default_used.push_back(!is_leaf && node.default_used);
    if (!is_leaf) tree.column_gains[node.column] += node.gain;
    for (std::uint32_t child = 0; child < node.n_children; ++child) {
      order.push_back(node.first_child + child);
      const double category = nodes[order.back()].category;
      if (std::isnan(category)) continue;
      require(category >= 0 && category <= INT32_MAX && category == std::floor(category),
              "a categorical column must hold whole numbers from 0 up");
      tree.branch_category.push_back(static_cast<std::int32_t>(category));
      tree.branch_child.push_back(first + child);
    }
    tree.branch_start.push_back(static_cast<std::int32_t>(tree.branch_child.size()));
  }

  require(order.size() * n_classes <= 1'000'000'000,
          "a tree's nodes times its classes must be at most a billion; is the target a class?");
  tree.class_counts = class_totals<std::int32_t>(tree, nodes, order, lists, labels, n_classes, job,
                                                 [](auto) { return 1; });
  if (!weights.empty()) {
    tree.class_weights = class_totals<double>(tree, nodes, order, lists, labels, n_classes, job,
                                              [&](auto row) { return weights[row]; });
  }
  return tree;
}

}  // namespace medfast
