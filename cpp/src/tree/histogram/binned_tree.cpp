#include "tree/histogram/binned_tree.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <numeric>

#include "runtime/check.hpp"

namespace medfast {
namespace {

constexpr double kOperationsPerNode = 30;
// A wild number of trees reserves no more than this many nodes ahead.
constexpr double kMaxReserved = 1 << 26;
constexpr std::size_t kMostCounted = 96;

template <class T>
void extend(std::vector<T>& values, std::size_t size, std::size_t expected) {
  if (size > values.capacity()) {
    values.reserve(std::max(expected, 2 * values.capacity()));
    prefer_huge_pages(values.data(), values.capacity() * sizeof(T));
  }
  values.resize(size);
}

void write_nodes(const BinnedTree& tree, const BinnedTable& table, std::int32_t root,
                 std::int32_t branch, TreeEnsemble& ensemble) {
  std::int32_t index = root;
  for (const BinnedTree::Node& node : tree.nodes) {
    const std::int32_t first = node.is_leaf() ? -1 : root + node.first_child;
    ensemble.feature[index] = node.column;
    ensemble.first_child[index] = first;
    ensemble.default_child[index] = first + (!node.is_leaf() & !node.missing_go_left);
    ensemble.threshold[index] = node.last_left > 0 ? table.edge(node.column, node.last_left)
                                                   : std::numeric_limits<double>::quiet_NaN();
    if (!node.is_leaf() & (node.last_left == 0)) {
      for (std::size_t bin = 1; bin <= table.column(node.column).n_bins; ++bin) {
        if (!tree.listed(node)[bin]) continue;
        ensemble.branch_category[branch] = static_cast<std::int32_t>(table.edge(node.column, bin));
        ensemble.branch_child[branch++] = first + node.missing_go_left;
      }
    }
    ensemble.branch_start[++index] = branch;
  }
  const std::size_t width = tree.values.size() / tree.nodes.size();
  std::ranges::copy(tree.values, &ensemble.values[root * width]);
  std::ranges::copy(tree.weights, &ensemble.node_weights[root]);
}

}  // namespace

void BinSplit::part_categories(std::span<const std::uint8_t> order, std::size_t n_left,
                               bool left_is_heavier) {
  const auto missing = static_cast<std::size_t>(std::ranges::find(order, 0) - order.begin());
  last_left = 0;
  missing_go_left = missing < order.size() ? missing < n_left : left_is_heavier;
  listed.reset();
  for (const auto bin : missing_go_left ? order.subspan(n_left) : order.first(n_left)) {
    listed[bin] = true;
  }
}

// Neither way has a branch to mispredict: a few keys are ranked by counting those below each, and
// many take a radix sort.
void sort_bins(std::span<std::uint8_t> bins, const float* keys) {
  // A word has the top 24 bits of a number that sorts as the key does, and then the key's index.
  std::array<std::uint32_t, kMaxBins + 1> buffers[2];
  std::span words(buffers[0].data(), bins.size()), sorted(buffers[1].data(), bins.size());
  for (std::uint32_t index = 0; index < bins.size(); ++index) {
    const auto bits = std::bit_cast<std::int32_t>(keys[index] + 0.0f);
    words[index] = ((bits ^ ((bits >> 31) | INT32_MIN)) & ~0xff) | index;
  }
  if (bins.size() <= kMostCounted) {
    for (const std::uint32_t word : words) {
      std::uint32_t rank = 0;
      for (const std::uint32_t other : words) rank += other < word;
      sorted[rank] = word;
    }
  } else {
    for (const int shift : {8, 16, 24}) {
      std::array<std::uint32_t, 256> next = {};
      for (const std::uint32_t word : words) ++next[word >> shift & 0xff];
      std::exclusive_scan(next.begin(), next.end(), next.begin(), 0u);
      for (const std::uint32_t word : words) sorted[next[word >> shift & 0xff]++] = word;
      if (shift < 24) std::swap(words, sorted);
    }
  }
  for (std::uint32_t& word : sorted) word = bins[word & 0xff];
  std::ranges::copy(sorted, bins.begin());
}

void check_training(const TrainingTable& table, const TreeLimits& limits) {
  require_labelled(table.rows, table.labels, table.n_classes);
  require(table.n_classes <= 65'536, "there must be at most 65,536 classes");
  require(limits.min_samples_leaf >= 1 && limits.max_features >= 1 && limits.max_leaves >= 2,
          "min_samples_leaf and max_features must be at least 1, and max_leaves at least 2");
  if (table.weights.empty()) return;
  require(table.weights.size() == table.rows.n_rows, "there must be one weight per row");
  const double total = std::accumulate(table.weights.begin(), table.weights.end(), 0.0);
  require(std::ranges::min(table.weights) >= 0 && total > 1e-100 && total < 1e100,
          "weights must not be negative, and their sum must be from 1e-100 to 1e100");
}

void append_trees(std::span<const BinnedTree> trees, std::size_t n_to_come,
                  const BinnedTable& table, TreeEnsemble& ensemble, Job& job) {
  const std::size_t first_tree = ensemble.roots.size(), first_node = ensemble.feature.size();
  std::size_t n_nodes = first_node, n_branches = ensemble.branch_child.size();
  std::vector<std::int32_t> first_branches;
  for (const BinnedTree& tree : trees) {
    ensemble.roots.push_back(static_cast<std::int32_t>(n_nodes));
    first_branches.push_back(static_cast<std::int32_t>(n_branches));
    n_nodes += tree.nodes.size();
    n_branches += tree.n_listed();
    require(std::max(n_nodes, n_branches) < INT32_MAX, "the trees must have under 2^31 nodes");
  }

  // Growing the arrays bit by bit would copy them, and for a moment need twice the memory.
  const double per_tree = static_cast<double>(n_nodes) / ensemble.roots.size();
  const std::size_t expected =
      n_nodes + static_cast<std::size_t>(std::min(1.1 * per_tree * n_to_come, kMaxReserved));
  const std::size_t width = trees[0].values.size() / trees[0].nodes.size();
  for (auto* links : {&ensemble.feature, &ensemble.first_child, &ensemble.default_child}) {
    extend(*links, n_nodes, expected);
  }
  extend(ensemble.branch_start, n_nodes + 1, expected + 1);
  extend(ensemble.threshold, n_nodes, expected);
  extend(ensemble.node_weights, n_nodes, expected);
  extend(ensemble.values, n_nodes * width, expected * width);
  ensemble.branch_category.resize(n_branches);
  ensemble.branch_child.resize(n_branches);

  const int n_threads = job.threads_for(kOperationsPerNode * (n_nodes - first_node));
  job.parallel_for(trees.size(), n_threads, [&](std::size_t tree, int) {
    write_nodes(trees[tree], table, ensemble.roots[first_tree + tree], first_branches[tree],
                ensemble);
  });
}

}  // namespace medfast
