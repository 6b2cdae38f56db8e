// Pessimistic pruning (Quinlan, C4.5, 1993, chapter 4), by replacing subtrees with leaves.
#include <algorithm>
#include <cmath>
#include <numbers>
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
  const double errors = n_errors + 0.5;
  const double margin = z * std::sqrt(errors * (1 - errors / n_rows) + z * z / 4);
  return (errors + z * z / 2 + margin) / (n_rows + z * z);
}

}  // namespace

void prune(std::span<DraftNode> nodes, double confidence) {
  const double z = normal_deviate(confidence);
  std::vector<double> expected_errors(nodes.size());
  for (std::size_t index = nodes.size(); index-- > 0;) {
    DraftNode& node = nodes[index];
    const double as_leaf = node.n_rows() * error_limit(node.n_errors, node.n_rows(), confidence, z);
    double as_subtree = 0;
    for (std::size_t child = 0; child < node.n_children; ++child) {
      as_subtree += expected_errors[node.first_child + child];
    }
    if (as_leaf <= as_subtree) node.n_children = 0;
    expected_errors[index] = node.n_children == 0 ? as_leaf : as_subtree;
  }
}

}  // namespace medfast
