// Growing a tree from columns that are sorted once.
//
// Each column keeps a list of all rows in order of value, and a node owns the same range of every
// list. Splitting it partitions that range stably, so the children's ranges are sorted too. A
// column that is constant in a node is left alone: its range then names the wrong rows further
// down, but still shows that it is constant. Large nodes spread their columns over the threads;
// below them each thread grows whole subtrees.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <numbers>

#include "columns/row_weights.hpp"
#include "medfast/tree.hpp"
#include "runtime/check.hpp"
#include "runtime/random.hpp"
#include "tree/exact/draft.hpp"
#include "tree/exact/partition.hpp"
#include "tree/exact/split.hpp"

namespace medfast {
namespace {

constexpr double kOperationsPerValue = 16;
constexpr std::size_t kSubtreesPerThread = 8;

template <class Count>
class Grower {
  struct alignas(64) Worker {
    SplitFinder<Count> finder;
    CancellationPoll poll;
    ClassTally<Count> tally = {};
    std::vector<Split> splits = {};
    // The columns that vary within the node in hand.
    std::vector<std::uint32_t> varying = {};
    Buffer<RankedRow> spare = {};
    // Per row, for the split in hand. Not shared: two threads' rows would share cache lines.
    Buffer<std::uint8_t> goes_right = {};
    std::vector<std::uint32_t> next_place = {};
  };

 public:
  Grower(MatrixView<const double> rows, std::span<const std::int32_t> labels, std::size_t n_classes,
         std::span<const bool> is_categorical, const TreeOptions& options,
         std::span<const double> weights, Count total, LeastLeaf least, Job& job)
      : rows_(rows),
        labels_(labels),
        n_classes_(n_classes),
        is_categorical_(is_categorical),
        options_(options),
        job_(job),
        n_threads_(job.threads_for(kOperationsPerValue * static_cast<double>(rows.size()))),
        impurity_(options.criterion, total),
        gain_unit_(total * (impurity_.is_gini() ? 1 : std::numbers::ln2)),
        workers_(n_threads_, {SplitFinder<Count>(impurity_, labels, weights, n_classes, least),
                              CancellationPoll(job)}),
        lists_(rows.size()),
        branch_of_(rows.n_rows),
        nodes_(2 * rows.n_rows) {}

  Tree grow() {
    sort_columns();
    std::vector<std::uint32_t> subtrees;
    start_node(0, 0, static_cast<std::uint32_t>(rows_.n_rows), 0, 0, options_.seed, kNaN);
    const std::size_t subtree_rows = rows_.n_rows / (kSubtreesPerThread * n_threads_);
    grow_from(0, workers_[0], n_threads_, n_threads_ > 1 ? subtree_rows : 0, subtrees);
    std::ranges::sort(subtrees, std::greater(), [&](auto node) { return nodes_[node].n_rows(); });
    job_.parallel_for(subtrees.size(), n_threads_, [&](std::size_t index, int thread) {
      grow_from(subtrees[index], workers_[thread], 1, 0, subtrees);
    });
    const std::span<DraftNode> nodes(nodes_.data(), n_nodes_);
    if (options_.max_leaves < nodes.size()) limit_leaves(nodes, options_.max_leaves);
    if (options_.ccp_alpha > 0) prune_by_cost(nodes, options_.ccp_alpha * gain_unit_);
    if (options_.confidence) prune_pessimistically(nodes, *options_.confidence);
    return numbered(nodes, lists_, labels_, options_.weights, n_classes_, job_);
  }

 private:
  std::span<RankedRow> list(const DraftNode& node, std::size_t column) {
    return {lists_.data() + column * rows_.n_rows + node.begin, node.n_rows()};
  }
  static bool is_constant(std::span<const RankedRow> sorted) {
    return sorted.front().rank == sorted.back().rank;
  }
  double value(RankedRow entry, std::size_t column) const { return rows_.row(entry.row)[column]; }

  void sort_columns() {
    std::vector<ColumnSorter> sorters(n_threads_);
    job_.parallel_for(rows_.n_columns, n_threads_, [&](std::size_t column, int thread) {
      sorters[thread].sort(rows_, column, {&lists_[column * rows_.n_rows], rows_.n_rows}, job_);
    });
  }

  void start_node(std::uint32_t index, std::uint32_t begin, std::uint32_t end, std::uint32_t column,
                  std::uint32_t depth, std::uint64_t seed, double category) {
    nodes_[index] = {begin, end, column, depth, category, seed, 0, 0, 0, 0, 0, 0, false, kNaN, 0};
  }
  void start_child(const DraftNode& parent, std::uint32_t branch, std::uint32_t begin,
                   std::uint32_t end, double category = kNaN) {
    start_node(parent.first_child + branch, begin, end, parent.column, parent.depth + 1,
               mix_bits(parent.seed + branch + 1), category);
  }

  // Depth first. Nodes of at most `deferred_rows` rows are only noted in `deferred`.
  void grow_from(std::uint32_t root, Worker& worker, int n_threads, std::size_t deferred_rows,
                 std::vector<std::uint32_t>& deferred) {
    worker.splits.resize(rows_.n_columns);
    worker.goes_right.resize(rows_.n_rows);
    for (std::vector<std::uint32_t> open = {root}; !open.empty();) {
      const std::uint32_t index = open.back();
      open.pop_back();
      DraftNode& node = nodes_[index];
      if (node.n_rows() <= deferred_rows) {
        deferred.push_back(index);
        continue;
      }
      split_node(node, worker, n_threads);
      if (node.n_children == 0) job_.advance(node.n_rows() / static_cast<double>(rows_.n_rows));
      for (auto child = node.n_children; child-- > 0;) open.push_back(node.first_child + child);
    }
  }

  // Runs task(column, list, helper) for each of the columns.
  template <class Task>
  void for_columns(const DraftNode& node, std::span<const std::uint32_t> columns, Worker& worker,
                   int n_threads, Task task) {
    const auto run = [&](std::size_t begin, std::size_t end, Worker& helper) {
      for (const std::size_t column : columns.subspan(begin, end - begin)) {
        task(column, list(node, column), helper);
        helper.poll.spend(8 * node.n_rows());
      }
    };
    if (n_threads == 1) return run(0, columns.size(), worker);
    job_.parallel_blocks(
        columns.size(), 1 + 4096 / node.n_rows(), n_threads,
        [&](auto begin, auto end, int thread) { run(begin, end, workers_[thread]); });
  }

  bool may_split(const DraftNode& node) const {
    return node.depth < options_.max_depth && node.depth + 1 < options_.max_leaves &&
           node.n_rows() >= options_.min_samples_split &&
           node.n_rows() / 2 >= options_.min_samples_leaf;
  }

  // Fills worker.splits: for every column that varies, or for as many as max_features draws.
  void search_columns(const DraftNode& node, Worker& worker, int n_threads) {
    std::ranges::fill(worker.splits, Split{});
    worker.varying.clear();
    for (std::uint32_t column = 0; column < rows_.n_columns; ++column) {
      if (!is_constant(list(node, column))) worker.varying.push_back(column);
    }
    worker.poll.spend(8 * rows_.n_columns);
    std::span rest(worker.varying);
    if (options_.max_features < rest.size()) Random(node.seed).shuffle(rest);
    for (bool found = false; !found && !rest.empty();) {
      const auto drawn = rest.first(std::min(options_.max_features, rest.size()));
      rest = rest.subspan(drawn.size());
      for_columns(node, drawn, worker, n_threads, [&](auto column, auto sorted, Worker& helper) {
        worker.splits[column] = is_categorical_[column]
                                    ? helper.finder.by_category(sorted)
                                    : helper.finder.best_cut(sorted, worker.tally);
      });
      found =
          std::ranges::any_of(drawn, [&](auto column) { return worker.splits[column].found(); });
    }
  }

  void split_node(DraftNode& node, Worker& worker, int n_threads) {
    worker.finder.count_classes(list(node, node.listed_in), worker.tally);
    node.weight = worker.tally.size;
    node.errors = node.weight - std::ranges::max(worker.tally.counts);
    if (node.errors == 0 || !may_split(node)) return;

    search_columns(node, worker, n_threads);
    const double impurity = impurity_.total(worker.tally.size, worker.tally.term_sum);
    const Split& split = impurity_.choose(worker.splits, worker.tally.size, impurity);
    node.gain = std::max(impurity - split.impurity, 0.0);
    if (!split.found() || node.gain < options_.min_gain * impurity) return;
    if (node.gain / gain_unit_ + 1e-15 < options_.min_impurity_decrease) return;

    node.column = static_cast<std::uint32_t>(&split - worker.splits.data());
    if (is_categorical_[node.column]) {
      branch_by_category(node, split, worker);
    } else {
      branch_at_cut(node, split, worker);
    }
    // Children that stay leaves need only the list that they are counted from.
    const bool grows_on = std::ranges::any_of(std::span(&nodes_[node.first_child], node.n_children),
                                              [&](const auto& child) { return may_split(child); });
    for_columns(node, worker.varying, worker, n_threads,
                [&](auto column, auto sorted, Worker& helper) {
                  if (grows_on || column == node.column) partition(node, sorted, worker, helper);
                });
  }

  void add_children(DraftNode& node, std::uint32_t n_children) {
    node.n_children = n_children;
    node.first_child = n_nodes_.fetch_add(n_children, std::memory_order_relaxed);
  }

  void branch_at_cut(DraftNode& node, const Split& split, Worker& worker) {
    const auto sorted = list(node, node.column);
    const double above = value(sorted[split.n_below], node.column);
    node.threshold = std::isnan(above)
                         ? std::numeric_limits<double>::infinity()
                         : cut_between(value(sorted[split.n_below - 1], node.column), above);
    std::uint32_t middle = node.end;
    for (std::size_t index = 0; index < sorted.size(); ++index) {
      const bool is_missing = sorted[index].rank == RankedRow::kMissing;
      const bool right = is_missing ? !split.missing_go_left : index >= split.n_below;
      worker.goes_right[sorted[index].row] = right;
      middle -= right;
    }
    add_children(node, 2);
    node.default_child = node.first_child + !split.missing_go_left;
    node.default_used = sorted.back().rank == RankedRow::kMissing;
    start_child(node, 0, node.begin, middle);
    start_child(node, 1, middle, node.end);
  }

  void branch_by_category(DraftNode& node, const Split& split, const Worker& worker) {
    std::vector<std::span<const RankedRow>> branches;
    std::uint32_t default_branch = 0, n_pooled = node.n_rows();
    for (std::span<const RankedRow> rest = list(node, node.column); !rest.empty();) {
      const auto run = first_run(rest);
      rest = rest.subspan(run.size());
      if (!worker.finder.has_branch(run)) continue;
      default_branch += run[0].rank < split.default_rank;
      n_pooled -= static_cast<std::uint32_t>(run.size());
      branches.push_back(run);
    }
    if (split.default_rank == RankedRow::kMissing) branches.emplace_back();

    add_children(node, static_cast<std::uint32_t>(branches.size()));
    node.default_child = node.first_child + default_branch;
    node.default_used = n_pooled > 0;
    for (const RankedRow entry : list(node, node.column)) branch_of_[entry.row] = default_branch;
    for (std::uint32_t branch = 0, begin = node.begin; branch < node.n_children; ++branch) {
      const auto run = branches[branch];
      for (const RankedRow entry : run) branch_of_[entry.row] = branch;
      const auto size =
          static_cast<std::uint32_t>(run.size()) + (branch == default_branch) * n_pooled;
      start_child(node, branch, begin, begin + size,
                  run.empty() ? kNaN : value(run[0], node.column));
      begin += size;
    }
  }

  void partition(const DraftNode& node, std::span<RankedRow> sorted, const Worker& worker,
                 Worker& helper) {
    helper.spare.resize(rows_.n_rows);
    if (!is_categorical_[node.column]) {
      return partition_in_two(sorted, worker.goes_right.data(), helper.spare.data());
    }
    helper.next_place.clear();
    for (const DraftNode& child : std::span(&nodes_[node.first_child], node.n_children)) {
      helper.next_place.push_back(child.begin - node.begin);
    }
    partition_by_branch(sorted, branch_of_.data(), helper.next_place.data(), helper.spare.data());
  }

  const MatrixView<const double> rows_;
  const std::span<const std::int32_t> labels_;
  const std::size_t n_classes_;
  const std::span<const bool> is_categorical_;
  const TreeOptions options_;
  Job& job_;
  const int n_threads_;
  const Impurity<Count> impurity_;
  // A node's gain, over this, is in the units of the options.
  const double gain_unit_;
  std::vector<Worker> workers_;
  Buffer<RankedRow> lists_;
  Buffer<std::uint32_t> branch_of_;
  // Every split has two children or more and no leaf is empty, so twice the rows is room enough.
  Buffer<DraftNode> nodes_;
  alignas(64) std::atomic<std::uint32_t> n_nodes_ = 1;
};

}  // namespace

Tree fit_tree(MatrixView<const double> rows, std::span<const std::int32_t> labels,
              std::size_t n_classes, std::span<const bool> is_categorical,
              const TreeOptions& options, const Execution& execution) {
  require_labelled(rows, labels, n_classes);
  require(is_categorical.size() == rows.n_columns, "is_categorical must have one entry per column");
  require(options.min_samples_leaf >= 1, "min_samples_leaf must be at least 1");
  require(!options.confidence || (*options.confidence > 0 && *options.confidence <= 0.5),
          "confidence must be above 0 and at most 0.5");
  require_weights(options.weights, rows.n_rows);
  require(options.max_features >= 1 && options.max_leaves >= 1,
          "max_features and max_leaves must be at least 1");
  const double fraction = options.min_weight_fraction_leaf;
  require(fraction >= 0 && fraction <= 0.5, "min_weight_fraction_leaf must be from 0 to 0.5");
  Job job(execution);
  const std::vector<double> weights = exactly_summable(options.weights);
  const auto grow = [&]<class Count>(Count total, LeastLeaf least) {
    return Grower<Count>(rows, labels, n_classes, is_categorical, options, weights, total, least,
                         job)
        .grow();
  };
  if (weights.empty()) {
    const auto n_rows = static_cast<std::size_t>(std::ceil(fraction * rows.n_rows));
    return grow(static_cast<std::uint32_t>(rows.n_rows),
                {std::max(options.min_samples_leaf, n_rows)});
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  return grow(total, {options.min_samples_leaf, fraction * total});
}

}  // namespace medfast
