// Running trees.
//
// With the rows transposed, a node tests 64 of them in a few vector comparisons, and hands each
// child its rows as a set of bits. That pays while a set stays large, which in a small tree is all
// the way down. Rows that are left nearly alone, or that were too few to transpose, go on one by
// one.
#include "tree/predict.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "kernels/descent.hpp"
#include "runtime/buffer.hpp"
#include "runtime/check.hpp"
#include "tree/sizes.hpp"

namespace medfast {
namespace {

// A column's padding keeps the columns of a block in different cache sets.
constexpr std::size_t kColumnStride = kDescentRows + 8;
constexpr std::size_t kSetsPerBlock = kDescentRows / kSetRows;
// Transposing pays from this many rows, and up to this many columns for each tree: more if the
// trees are small, since sets then reach their leaves.
constexpr std::size_t kFewestTransposed = 16, kColumnsPerTree = 8;
constexpr std::size_t kSmallTreeNodes = 1024, kColumnsPerSmallTree = 32;
constexpr std::size_t kTaskValues = 1 << 16;
constexpr double kOperationsPerWalk = 40;

std::size_t most_transposed(std::size_t n_nodes, std::size_t n_trees) {
  const bool are_small = n_nodes <= kSmallTreeNodes * n_trees;
  const std::size_t per_tree = are_small ? kColumnsPerSmallTree : kColumnsPerTree;
  return std::min(per_tree * n_trees, kTaskValues / kDescentRows);
}

// One thread's rows, ready to go down any number of trees.
class alignas(64) Descent {
 public:
  using Leaves = std::array<std::int32_t, kDescentRows>;

  Descent(const TreeNodes& nodes, std::size_t n_trees)
      : nodes_{nodes.feature.data(),       nodes.threshold.data(),    nodes.first_child.data(),
               nodes.default_child.data(), nodes.branch_start.data(), nodes.branch_category.data(),
               nodes.branch_child.data(),  nodes.feature.size(),      nodes.branch_child.size()},
        most_columns_(most_transposed(nodes.feature.size(), n_trees)) {}

  void take(MatrixView<const double> rows) {
    rows_ = rows;
    const std::size_t n_columns = rows.n_columns;
    is_transposed_ = rows.n_rows >= kFewestTransposed && n_columns <= most_columns_;
    if (!is_transposed_) return;
    const std::size_t n_blocks = (rows.n_rows + kDescentRows - 1) / kDescentRows;
    columns_.resize(n_blocks * n_columns * kColumnStride);
    missing_.resize(n_blocks * kSetsPerBlock * n_columns);
    for (std::size_t first = 0; first < rows.n_rows; first += kSetRows) {
      kernels_.transpose(rows.row(first), std::min(kSetRows, rows.n_rows - first), n_columns,
                         columns_from(first), kColumnStride, missing_from(first));
    }
  }

  // The leaves of the block of rows from `first`: of all, or of those in the `chosen` sets.
  const Leaves& leaves(std::uint32_t root, std::size_t first, const std::uint64_t* chosen) {
    const std::size_t n_columns = rows_.n_columns;
    std::array<std::uint64_t, kSetsPerBlock> unfinished = {};
    for (std::size_t set = 0, row = first; set < kSetsPerBlock && row < rows_.n_rows;
         ++set, row += kSetRows) {
      const std::size_t n_rows = std::min(kSetRows, rows_.n_rows - row);
      unfinished[set] = chosen ? chosen[set] : UINT64_MAX >> (kSetRows - n_rows);
      std::int32_t* reached = &leaves_[set * kSetRows];
      if (is_transposed_) {
        require(kernels_.descend_together(nodes_, root,
                                          {columns_from(row), n_columns, 1, kColumnStride},
                                          missing_from(row), unfinished[set], reached),
                kDamaged);
      } else {
        std::fill_n(reached, n_rows, root);
        if (nodes_.feature[root] < 0) unfinished[set] = 0;
      }
    }
    const RowBlock block = is_transposed_
                               ? RowBlock{columns_from(first), n_columns, 1, kColumnStride}
                               : RowBlock{rows_.row(first), n_columns, n_columns, 1};
    require(kernels_.descend_apart(nodes_, block, unfinished.data(), leaves_.data()), kDamaged);
    return leaves_;
  }

 private:
  double* columns_from(std::size_t row) {
    return columns_.data() + row / kDescentRows * rows_.n_columns * kColumnStride +
           row % kDescentRows;
  }
  std::uint64_t* missing_from(std::size_t row) {
    return missing_.data() + row / kSetRows * rows_.n_columns;
  }

  Leaves leaves_ = {};
  const DescentKernels& kernels_ = descent_kernels();
  NodePointers nodes_;
  std::size_t most_columns_;
  MatrixView<const double> rows_;
  bool is_transposed_ = false;
  Buffer<double> columns_;
  Buffer<std::uint64_t> missing_;
};

// Runs task(begin, end, descent) over all rows. A task has about as many rows as a tree has nodes,
// so that small trees find the rows in cache, and a large tree is fetched for many rows at once.
template <class Task>
void for_rows(const TreeNodes& nodes, std::size_t n_trees, MatrixView<const double> rows,
              double share_of_job, Job& job, Task task) {
  const auto n_rows = static_cast<double>(rows.n_rows);
  const int n_threads = job.threads_for(kOperationsPerWalk * n_rows * n_trees);
  const std::size_t wanted =
      std::min({nodes.feature.size() / std::max<std::size_t>(n_trees, 1),
                kTaskValues / (rows.n_columns + 1), rows.n_rows / n_threads});
  // Equal tasks, the same number for each thread.
  const std::size_t n_tasks = round_up(rows.n_rows / std::max(wanted, kDescentRows) + 1, n_threads);
  const std::size_t task_rows = round_up(rows.n_rows / n_tasks + 1, kDescentRows);
  std::vector<Descent> descents(n_threads, Descent(nodes, n_trees));
  job.parallel_blocks(rows.n_rows, task_rows, n_threads, [&](auto begin, auto end, int thread) {
    descents[thread].take({rows.row(begin), end - begin, rows.n_columns});
    task(begin, end, descents[thread]);
    job.advance(share_of_job * static_cast<double>(end - begin) / n_rows);
  });
}

void add_values(MatrixView<const double> values, const std::int32_t* leaves,
                const std::uint64_t* chosen, MatrixView<double> sums) {
  const std::size_t width = values.n_columns;
  const auto add = [=](std::size_t row) {
    const double* value = values.data + leaves[row] * width;
    for (std::size_t index = 0; index < width; ++index) sums.row(row)[index] += value[index];
  };
  for (std::size_t row = 0; !chosen && row < sums.n_rows; ++row) add(row);
  for (std::size_t first = 0; chosen && first < sums.n_rows; first += kSetRows) {
    for (std::uint64_t set = *chosen++; set != 0; set &= set - 1)
      add(first + std::countr_zero(set));
  }
}

}  // namespace

void find_leaves(const TreeNodes& nodes, MatrixView<const double> rows,
                 std::span<std::int32_t> leaves, const Execution& execution) {
  check_sizes(nodes);
  require(leaves.size() == rows.n_rows, "there must be room for one leaf per row");
  Job job(execution);
  for_rows(nodes, 1, rows, 1, job, [&](std::size_t begin, std::size_t end, Descent& descent) {
    for (std::size_t first = begin; first < end; first += kDescentRows) {
      std::copy_n(descent.leaves(0, first - begin, nullptr).begin(),
                  std::min(kDescentRows, end - first), &leaves[first]);
    }
  });
}

void sum_chosen_leaves(const TreeNodes& nodes, std::span<const std::int32_t> roots,
                       MatrixView<const double> values, MatrixView<const double> rows,
                       MatrixView<const std::uint64_t> chosen, MatrixView<double> sums,
                       double share_of_job, Job& job) {
  const auto sum_rows = [&](std::size_t begin, std::size_t end, Descent& descent) {
    std::fill(sums.row(begin), sums.row(end), 0.0);
    CancellationPoll poll(job);
    for (std::size_t tree = 0, offset = 0; tree < roots.size(); ++tree) {
      for (std::size_t first = begin; first < end; first += kDescentRows) {
        const std::uint64_t* sets = chosen.data ? chosen.row(tree) + first / kSetRows : nullptr;
        add_values(values, descent.leaves(roots[tree], first - begin, sets).data(), sets,
                   {sums.row(first) + offset, std::min(kDescentRows, end - first), sums.n_columns});
      }
      offset = offset + values.n_columns < sums.n_columns ? offset + values.n_columns : 0;
      poll.spend((end - begin) * (16 + values.n_columns));
    }
  };
  for_rows(nodes, roots.size(), rows, share_of_job, job, sum_rows);
}

void sum_leaves(const TreeNodes& nodes, std::span<const std::int32_t> roots,
                MatrixView<const double> values, MatrixView<const double> rows,
                MatrixView<double> sums, const Execution& execution) {
  check_sizes(nodes, roots, values, sums.n_columns);
  require(sums.n_rows == rows.n_rows, kDamaged);
  Job job(execution);
  sum_chosen_leaves(nodes, roots, values, rows, {}, sums, 1, job);
}

}  // namespace medfast
