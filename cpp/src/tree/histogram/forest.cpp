// The random forest (Breiman, 2001). Each thread grows whole trees, from a stream of random numbers
// that belongs to the tree.
#include <algorithm>
#include <bit>
#include <numeric>
#include <optional>

#include "medfast/ensembles.hpp"
#include "runtime/check.hpp"
#include "tree/histogram/bagging.hpp"
#include "tree/histogram/class_splitter.hpp"
#include "tree/predict.hpp"

namespace medfast {
namespace {

constexpr double kOperationsPerRow = 300;
// Trees are grown a batch at a time and then added to the forest, so that it is not held twice.
constexpr std::size_t kBatchRows = 1 << 18, kBatchTreesPerThread = 4;
constexpr double kOutOfBagShare = 0.1;

// Not if the bins fit in the cache anyway, or a row fills so many lines that a node uses few.
Buffer<std::uint8_t> copy_by_rows_if_useful(const BinnedTable& bins, Job& job) {
  const std::size_t n_columns = bins.n_columns(), size = bins.n_rows() * n_columns;
  if (size < (1 << 19) || n_columns > 512) return {};
  // Short rows are padded, so that none lies across two cache lines.
  const std::size_t stride = n_columns < 64 ? std::bit_ceil(n_columns) : n_columns;
  Buffer<std::uint8_t> rows(bins.n_rows() * stride);
  std::vector<std::uint32_t> all(n_columns);
  std::iota(all.begin(), all.end(), 0);
  job.parallel_blocks(
      bins.n_rows(), 256, job.threads_for(2.0 * size),
      [&](auto begin, auto end, int) { bins.copy_by_rows(all, begin, end, rows.data(), stride); });
  return rows;
}

void balance_classes(const TrainingTable& table, std::span<double> weights) {
  std::vector<double> totals(table.n_classes);
  for (std::size_t row = 0; row < weights.size(); ++row) totals[table.labels[row]] += weights[row];
  double total = 0, n_present = 0;
  for (const double part : totals) total += part, n_present += part > 0;
  for (std::size_t row = 0; row < weights.size(); ++row) {
    if (weights[row] > 0) weights[row] *= total / (n_present * totals[table.labels[row]]);
  }
}

void mark_out_of_bag(std::span<const double> counts, std::uint64_t* bits) {
  for (std::size_t row = 0; row < counts.size(); ++row) {
    bits[row / 64] |= std::uint64_t{counts[row] == 0} << row % 64;
  }
}

// Each tree's gains are scaled to add up to 1.
void add_gains(const BinnedTree& tree, std::span<double> column_gains) {
  double total = 0;
  for (const auto& node : tree.nodes) total += node.gain;
  if (total > 0) tree.add_gains(total, column_gains);
}

}  // namespace

Forest fit_forest(const TrainingTable& table, const ForestOptions& options,
                  const Execution& execution) {
  check_training(table, options.limits);
  require(options.n_trees >= 1 && options.n_trees <= INT32_MAX, "n_trees must be at least 1");
  require(options.criterion != SplitCriterion::gain_ratio, "the criterion must be Gini or entropy");
  require(options.min_weight_fraction_leaf >= 0 && options.min_weight_fraction_leaf <= 0.5,
          "min_weight_fraction_leaf must be from 0 to 0.5");
  require(!options.out_of_bag || options.n_draws > 0, "out-of-bag scores need a bootstrap");
  Job job(execution);
  const std::size_t n_rows = table.rows.n_rows, n_trees = options.n_trees;
  const BinnedTable bins(table.rows, table.is_categorical, table.weights, options.limits.max_bins,
                         1, job);
  const Buffer<std::uint8_t> by_rows = copy_by_rows_if_useful(bins, job);
  std::optional<Bagging> bagging;
  if (options.n_draws > 0) bagging.emplace(bins, table.labels, table.weights, job);
  const std::size_t n_words = options.out_of_bag ? (n_rows + 63) / 64 : 0;
  std::vector<std::uint64_t> out_of_bag(n_trees * n_words);

  const auto n_threads = static_cast<int>(
      std::min<std::size_t>(job.threads_for(kOperationsPerRow * n_rows * n_trees), n_trees));
  std::vector<std::optional<ClassSplitter>> splitters(n_threads);
  std::vector<Buffer<double>> tree_weights(n_threads);
  const auto grow = [&](std::size_t index, int thread, BinnedTree& tree) {
    Random random(options.seed, index);
    Buffer<double>& weights = tree_weights[thread];
    weights.resize(n_rows);
    if (bagging) {
      bagging->draw(options.n_draws, random, weights, job);
    } else if (table.weights.empty()) {
      std::ranges::fill(weights, 1);
    } else {
      std::ranges::copy(table.weights, weights.begin());
    }
    if (options.out_of_bag) mark_out_of_bag(weights, &out_of_bag[index * n_words]);
    if (options.balance_classes) balance_classes(table, weights);
    auto& splitter = splitters[thread];
    if (!splitter)
      splitter.emplace(
          bins, MatrixView<const std::uint8_t>{by_rows.data(), n_rows, by_rows.size() / n_rows},
          table.labels, table.n_classes, options, job);
    splitter->grow(weights, random, tree);
    job.advance((1 - kOutOfBagShare * options.out_of_bag) / n_trees);
  };

  Forest forest;
  forest.column_gains.resize(table.rows.n_columns);
  std::vector<BinnedTree> batch(
      std::min(std::max(kBatchRows / n_rows, kBatchTreesPerThread * n_threads), n_trees));
  for (std::size_t first = 0; first < n_trees; first += batch.size()) {
    batch.resize(std::min(batch.size(), n_trees - first));
    job.parallel_for(batch.size(), n_threads, [&](std::size_t index, int thread) {
      grow(first + index, thread, batch[index]);
    });
    for (const BinnedTree& tree : batch) add_gains(tree, forest.column_gains);
    append_trees(batch, n_trees - first - batch.size(), bins, forest, job);
  }

  if (options.out_of_bag) {
    forest.out_of_bag_sums.resize(n_rows * table.n_classes);
    sum_chosen_leaves(forest.nodes(), forest.roots,
                      {forest.values.data(), forest.feature.size(), table.n_classes}, table.rows,
                      {out_of_bag.data(), n_trees, n_words},
                      {forest.out_of_bag_sums.data(), n_rows, table.n_classes}, kOutOfBagShare,
                      job);
  }
  return forest;
}

}  // namespace medfast
