// Running trees. A block of rows goes down a tree together, a level at a time: the rows' steps do
// not wait for each other and have no branch to mispredict.
//
// Indices are checked as they are met, so that one row does not pay for checking a whole forest.
#include "tree/predict.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "runtime/buffer.hpp"
#include "runtime/check.hpp"

namespace medfast {
namespace {

// One bit each in a word.
constexpr std::size_t kBlockRows = 64;
// A task runs each tree over this many rows at most, so that the tree is read from cache.
constexpr std::size_t kTaskRows = 64 * kBlockRows;
constexpr double kOperationsPerWalk = 100;
constexpr const char* kDamaged = "the tree's arrays do not fit each other or the rows";

void check_sizes(const TreeNodes& nodes) {
  const std::size_t n_nodes = nodes.feature.size();
  require(n_nodes > 0 && n_nodes <= INT32_MAX && nodes.threshold.size() == n_nodes &&
              nodes.first_child.size() == n_nodes && nodes.default_child.size() == n_nodes &&
              nodes.branch_start.size() == n_nodes + 1 &&
              nodes.branch_category.size() == nodes.branch_child.size(),
          kDamaged);
}

// For a missing value or a categorical column.
std::uint32_t branch_for(const TreeNodes& nodes, std::size_t node, double value) {
  if (std::isnan(value)) return nodes.default_child[node];
  const std::size_t begin = nodes.branch_start[node], end = nodes.branch_start[node + 1];
  require(begin <= end && end <= nodes.branch_category.size(), kDamaged);
  const auto categories = nodes.branch_category.subspan(begin, end - begin);
  const auto match = std::lower_bound(categories.begin(), categories.end(), value);
  if (match == categories.end() || *match != value) return nodes.default_child[node];
  return nodes.branch_child[begin + (match - categories.begin())];
}

std::uint64_t all_of(std::size_t n_rows) { return UINT64_MAX >> (kBlockRows - n_rows); }

// For those of 1 to kBlockRows rows whose bit is set in `walking`.
void walk(const TreeNodes& nodes, std::uint32_t root, MatrixView<const double> rows,
          std::uint64_t walking, std::int32_t* leaves) {
  const std::int32_t *feature = nodes.feature.data(), *first_child = nodes.first_child.data();
  const double* threshold = nodes.threshold.data();
  const std::size_t n_nodes = nodes.feature.size();
  std::fill_n(leaves, rows.n_rows, root);
  if (feature[root] < 0) return;
  while (walking != 0) {
    for (std::uint64_t waiting = walking; waiting != 0; waiting &= waiting - 1) {
      const int row = std::countr_zero(waiting);
      const std::uint32_t node = leaves[row], column = feature[node];
      require(column < rows.n_columns, kDamaged);
      const double value = rows.row(row)[column];
      std::uint32_t child =
          static_cast<std::uint32_t>(first_child[node]) + (value > threshold[node]);
      if (std::isunordered(value, threshold[node])) [[unlikely]] {
        child = branch_for(nodes, node, value);
      }
      require(child > node && child < n_nodes, kDamaged);
      leaves[row] = child;
      walking ^= std::uint64_t{feature[child] < 0} << row;
    }
  }
}

}  // namespace

void find_leaves(const TreeNodes& nodes, MatrixView<const double> rows,
                 std::span<std::int32_t> leaves, const Execution& execution) {
  check_sizes(nodes);
  require(leaves.size() == rows.n_rows, "there must be room for one leaf per row");
  Job job(execution);
  const auto n_rows = static_cast<double>(rows.n_rows);
  const int n_threads = job.threads_for(kOperationsPerWalk * n_rows);
  job.parallel_blocks(rows.n_rows, 8 * kBlockRows, n_threads, [&](auto begin, auto end, int) {
    for (std::size_t first = begin; first < end; first += kBlockRows) {
      const std::size_t count = std::min(kBlockRows, end - first);
      walk(nodes, 0, {rows.row(first), count, rows.n_columns}, all_of(count), &leaves[first]);
    }
    job.advance(static_cast<double>(end - begin) / n_rows);
  });
}

void sum_chosen_leaves(const TreeNodes& nodes, std::span<const std::int32_t> roots,
                       MatrixView<const double> values, MatrixView<const double> rows,
                       MatrixView<const std::uint64_t> chosen, MatrixView<double> sums,
                       double share_of_job, Job& job) {
  const std::size_t width = values.n_columns;
  const auto n_rows = static_cast<double>(rows.n_rows);
  const int n_threads = job.threads_for(kOperationsPerWalk * n_rows * roots.size());
  const std::size_t task_rows =
      std::min(round_up(rows.n_rows / n_threads + 1, kBlockRows), kTaskRows);
  job.parallel_blocks(rows.n_rows, task_rows, n_threads, [&](auto begin, auto end, int) {
    std::fill(sums.row(begin), sums.row(end), 0.0);
    std::array<std::int32_t, kBlockRows> leaves;
    for (std::size_t tree = 0; tree < roots.size(); ++tree) {
      if (tree % 8 == 7) job.checkpoint();
      const std::size_t offset = tree * width % sums.n_columns;
      for (std::size_t first = begin; first < end; first += kBlockRows) {
        const std::size_t count = std::min(kBlockRows, end - first);
        std::uint64_t left = chosen.data ? chosen.row(tree)[first / kBlockRows] : all_of(count);
        walk(nodes, roots[tree], {rows.row(first), count, rows.n_columns}, left, leaves.data());
        for (; left != 0; left &= left - 1) {
          const int row = std::countr_zero(left);
          const double* value = values.row(leaves[row]);
          double* sum = sums.row(first + row) + offset;
          for (std::size_t index = 0; index < width; ++index) sum[index] += value[index];
        }
      }
    }
    job.advance(share_of_job * static_cast<double>(end - begin) / n_rows);
  });
}

void sum_leaves(const TreeNodes& nodes, std::span<const std::int32_t> roots,
                MatrixView<const double> values, MatrixView<const double> rows,
                MatrixView<double> sums, const Execution& execution) {
  check_sizes(nodes);
  const std::size_t width = values.n_columns;
  require(all_below(roots, nodes.feature.size()) && values.n_rows == nodes.feature.size() &&
              width > 0 && sums.n_columns >= width && sums.n_columns % width == 0 &&
              sums.n_rows == rows.n_rows,
          kDamaged);
  Job job(execution);
  sum_chosen_leaves(nodes, roots, values, rows, {}, sums, 1, job);
}

}  // namespace medfast
