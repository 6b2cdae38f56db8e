// Replacing subtrees with leaves: down to a number of leaves, by cost and complexity (Breiman and
// others, 1984, chapter 3), or pessimistically (Quinlan, C4.5, 1993, chapter 4).
#include <algorithm>
#include <cmath>
#include <numbers>
#include <queue>
#include <vector>

#include "tree/exact/draft.hpp"

namespace medfast {
namespace {

// The z that a standard normal exceeds with this probability, which is at most a half.
double normal_deviate(double tail) {
  double low = 0, high = 40;
  for (int step = 0; step < 64; ++step) {
    const double middle = (low + high) / 2;
    (std::erfc(middle / std::numbers::sqrt2) / 2 > tail ? low : high) = middle;
  }
  return low;
}

// The upper confidence limit of the error rate: exact with no error, else Wilson's, with a
// continuity correction.
double error_limit(double n_errors, double n_rows, double confidence, double z) {
  if (n_errors == 0) return 1 - std::pow(confidence, 1 / n_rows);
  const double errors = std::min(n_errors + 0.5, n_rows);
  const double margin = z * std::sqrt(errors * (1 - errors / n_rows) + z * z / 4);
  return (errors + z * z / 2 + margin) / (n_rows + z * z);
}

}  // namespace

void limit_leaves(std::span<DraftNode> nodes, std::size_t max_leaves) {
  // Of equal gains, the leftmost node goes first.
  const auto comes_later = [](const DraftNode* a, const DraftNode* b) {
    return a->gain != b->gain ? a->gain < b->gain : a->begin > b->begin;
  };
  std::priority_queue<DraftNode*, std::vector<DraftNode*>, decltype(comes_later)> open;
  open.push(&nodes[0]);
  for (std::size_t n_leaves = 1; !open.empty();) {
    DraftNode& node = *open.top();
    open.pop();
    if (n_leaves - 1 + node.n_children > max_leaves) node.n_children = 0;
    if (node.n_children == 0) continue;
    n_leaves += node.n_children - 1;
    for (DraftNode& child : nodes.subspan(node.first_child, node.n_children)) open.push(&child);
  }
}

void prune_by_cost(std::span<DraftNode> nodes, double leaf_cost) {
  // A cost that was read off the pruning path is a tie, which rounding must not decide.
  leaf_cost *= 1 + 1e-9;
  std::vector<double> profits(nodes.size());
  for (std::size_t index = nodes.size(); index-- > 0;) {
    DraftNode& node = nodes[index];
    if (node.n_children == 0) continue;
    double profit = node.gain - leaf_cost * (node.n_children - 1);
    for (std::size_t child = 0; child < node.n_children; ++child) {
      profit += profits[node.first_child + child];
    }
    if (profit <= 0) node.n_children = 0;
    profits[index] = std::max(profit, 0.0);
  }
}

void prune_pessimistically(std::span<DraftNode> nodes, double confidence) {
  const double z = normal_deviate(confidence);
  std::vector<double> expected_errors(nodes.size());
  for (std::size_t index = nodes.size(); index-- > 0;) {
    DraftNode& node = nodes[index];
    const double as_leaf = node.weight * error_limit(node.errors, node.weight, confidence, z);
    double as_subtree = 0;
    for (std::size_t child = 0; child < node.n_children; ++child) {
      as_subtree += expected_errors[node.first_child + child];
    }
    if (as_leaf <= as_subtree) node.n_children = 0;
    expected_errors[index] = node.n_children == 0 ? as_leaf : as_subtree;
  }
}

}  // namespace medfast
