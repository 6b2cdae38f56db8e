#include "tree/histogram/gradient_splitter.hpp"

#include <algorithm>
#include <numeric>

#include "tree/histogram/grower.hpp"

namespace medfast {
namespace {

// In the units of Job::threads_for: for adding a value to a histogram, and for moving a row.
constexpr double kOperationsPerValue = 6, kOperationsPerRow = 20;
// Filling a histogram from this many rows takes several times longer than merging it.
constexpr std::size_t kSliceRows = 2048;
constexpr double kMinKeptBytes = 4 << 20;
// Where a leaf's Hessian is nearly zero, Newton's step would overshoot without bound.
constexpr double kMaxStep = 20;

}  // namespace

GradientSplitter::GradientSplitter(const BoostingProblem& problem, int n_threads, double share,
                                   Job& job)
    : table_(problem.table),
      groups_(problem.groups),
      options_(problem.options),
      n_threads_(n_threads),
      job_(job),
      poll_(job),
      gradients_(table_.n_rows(), options_.limits.min_samples_leaf),
      search_(table_, gradients_, options_, problem.unit_weight),
      workers_(n_threads) {
  const double table_bytes = 8.0 * table_.n_rows() * table_.n_columns();
  const double budget = std::max(share * table_bytes / 2, kMinKeptBytes);
  max_kept_ = static_cast<std::size_t>(budget / (sizeof(PackedSums) * (groups_.n_words() + 1)));
  // So few would seldom be there when wanted, and are too large for the cache.
  if (max_kept_ < 4) max_kept_ = 0;
}

int GradientSplitter::threads_for(double operations) const {
  return n_threads_ > 1 ? std::min(job_.threads_for(operations), n_threads_) : 1;
}

void GradientSplitter::grow(const BoostingStep& step, Random random, BinnedTree& tree) {
  random_ = random;
  tree_ = &tree;
  gradients_.pack(step.gradients, step.hessians, step.fitted_rows.size(), random_.uniform(),
                  threads_for(kOperationsPerValue * table_.n_rows()), job_);
  search_.start_tree();
  rows_.reset(step.fitted_rows);
  unused_.clear();
  for (auto& histograms : kept_) unused_.push_back(histograms.data());
  grow_tree(*this, options_.limits.max_leaves, tree);

  set_values(step);
  add_values(rows_, step.scores);
  if (step.other_rows.empty()) return;
  other_rows_.reset(step.other_rows);
  for (std::uint32_t node = 0; node < tree.nodes.size(); ++node) {
    if (tree.nodes[node].is_leaf()) continue;
    const int n_threads = threads_for(kOperationsPerRow * other_rows_.count(node));
    other_rows_.partition(table_, tree, node, n_threads, job_);
  }
  add_values(other_rows_, step.scores);
}

GradientSplitter::Leaf GradientSplitter::root() {
  Leaf leaf{{gradients_.total(), rows_.count(0)}};
  bounds_.assign(1, {});
  open_sets_.assign(1, std::vector<std::uint32_t>(options_.interactions.n_rows));
  std::iota(open_sets_[0].begin(), open_sets_[0].end(), 0);
  if (may_split(leaf)) find_splits(leaf, nullptr);
  return leaf;
}

std::array<GradientSplitter::Leaf, 2> GradientSplitter::children(const Leaf& parent,
                                                                 std::uint32_t first_child,
                                                                 bool search) {
  rows_.partition(table_, *tree_, parent.index, threads_for(kOperationsPerRow * parent.n_rows),
                  job_);
  const std::size_t n_left = rows_.count(first_child);
  const PackedSums left = parent.split.left, right = parent.total - left;
  std::array leaves{
      Leaf{{left, n_left, parent.bounds}, first_child, parent.depth + 1},
      Leaf{{right, parent.n_rows - n_left, parent.bounds}, first_child + 1, parent.depth + 1}};

  const std::int32_t column = parent.split.column;
  if (!options_.monotone.empty() && options_.monotone[column] != 0) {
    const double middle = std::midpoint(search_.step(gradients_.unpack(left), parent.bounds),
                                        search_.step(gradients_.unpack(right), parent.bounds));
    const bool rises = options_.monotone[column] > 0;
    leaves[!rises].bounds.highest = leaves[rises].bounds.lowest = middle;
  }
  for (const Leaf& leaf : leaves) bounds_.push_back(leaf.bounds);
  if (options_.interactions.n_rows > 0) {
    std::vector<std::uint32_t> sets = open_sets_[parent.index];
    std::erase_if(sets, [&](auto set) { return !options_.interactions.row(set)[column]; });
    open_sets_.resize(first_child + 2, sets);
  }

  const bool left_is_smaller = leaves[0].n_rows <= leaves[1].n_rows;
  Leaf &smaller = leaves[!left_is_smaller], &larger = leaves[left_is_smaller];
  larger.histograms = parent.histograms;
  if (!search || !may_split(larger)) release_histograms(larger);
  if (larger.histograms) {
    find_splits(smaller, &larger);
  } else if (search) {
    for (Leaf& leaf : leaves) {
      if (may_split(leaf)) find_splits(leaf, nullptr);
    }
  }
  return leaves;
}

bool GradientSplitter::may_split(const Leaf& leaf) const {
  return leaf.depth < options_.limits.max_depth && search_.may_split(leaf);
}

void GradientSplitter::allow_columns(Leaf& leaf, std::vector<std::uint8_t>& allowed) {
  const std::size_t n_columns = table_.n_columns(), wanted = options_.limits.max_features;
  const bool has_sets = options_.interactions.n_rows > 0;
  if (!has_sets && wanted >= n_columns) return;
  allowed.assign(n_columns, !has_sets);
  if (has_sets) {
    for (const std::uint32_t set : open_sets_[leaf.index]) {
      const bool* members = options_.interactions.row(set);
      for (std::size_t column = 0; column < n_columns; ++column) allowed[column] |= members[column];
    }
  }
  // Selection sampling (Knuth's algorithm S) among the allowed columns.
  std::size_t n_unseen = std::ranges::count(allowed, 1), n_needed = wanted;
  for (std::uint8_t& is_allowed : allowed) {
    if (is_allowed) n_needed -= is_allowed = random_.below(n_unseen--) < n_needed;
  }
  leaf.allowed = allowed;
}

void GradientSplitter::keep_histograms(Leaf& leaf) {
  if (unused_.empty() && kept_.size() < max_kept_) {
    unused_.push_back(kept_.emplace_back(groups_.n_words()).data());
  }
  if (unused_.empty()) return;
  leaf.histograms = unused_.back();
  unused_.pop_back();
}

void GradientSplitter::release_histograms(Leaf& leaf) {
  if (leaf.histograms) unused_.push_back(std::exchange(leaf.histograms, nullptr));
}

void GradientSplitter::fill(const Leaf& leaf, const ColumnGroup& group, std::size_t first_shard,
                            std::size_t last_shard, PackedSums* histogram) const {
  std::fill_n(histogram, group.n_words(), 0);
  for (std::size_t shard = first_shard; shard < last_shard; ++shard) {
    const auto rows = rows_.of(leaf.index, shard);
    if (rows.size() > 50'000) job_.checkpoint();
    kernels_.fill(group.bins, group.n_columns, gradients_.words(), rows.data(), rows.size(),
                  histogram);
  }
}

// Where the groups are too few to keep the threads busy, sums slices of the rows apart. Returns
// their number, or 0 if that does not pay.
std::size_t GradientSplitter::fill_slices(const Leaf& leaf) {
  const std::size_t n_threads = n_threads_, n_shards = rows_.n_shards();
  const std::size_t n_slices = std::min({n_threads, n_shards, leaf.n_rows / kSliceRows});
  if (n_slices < 2 || groups_.size() >= 4 * n_threads) return 0;
  slices_.resize(std::max(slices_.size(), n_slices * groups_.n_words()));
  job_.parallel_for(groups_.size() * n_slices, n_threads_, [&](std::size_t task, int) {
    const ColumnGroup& group = groups_[task % groups_.size()];
    const std::size_t slice = task / groups_.size();
    fill(leaf, group, n_shards * slice / n_slices, n_shards * (slice + 1) / n_slices,
         &slices_[slice * groups_.n_words() + group.offset]);
  });
  return n_slices;
}

// `subtracted`, if given, is the sibling of `summed`, and holds their parent's histograms.
void GradientSplitter::find_splits(Leaf& summed, Leaf* subtracted) {
  const bool search_summed = may_split(summed);
  // A node's columns must not depend on whether memory allowed a subtraction, so the left is first.
  const bool summed_is_left = !subtracted || summed.index < subtracted->index;
  if (subtracted && !summed_is_left) allow_columns(*subtracted, allowed_[1]);
  if (search_summed) allow_columns(summed, allowed_[0]), keep_histograms(summed);
  if (subtracted && summed_is_left) allow_columns(*subtracted, allowed_[1]);

  const std::size_t n_slices = fill_slices(summed);
  const std::size_t n_values = summed.n_rows * groups_.n_columns() + groups_.n_words();
  const int n_threads = threads_for(kOperationsPerValue * n_values);
  for (int thread = 0; thread < n_threads; ++thread) workers_[thread].best = {};
  const auto search_group = [&](const ColumnGroup& group, Worker& worker) {
    PackedSums* histogram =
        summed.histograms ? summed.histograms + group.offset : worker.histogram.data();
    fill(summed, group, 0, n_slices > 0 ? 0 : rows_.n_shards(), histogram);
    for (std::size_t slice = 0; slice < n_slices; ++slice) {
      kernels_.add(&slices_[slice * groups_.n_words() + group.offset], group.n_words(), histogram);
    }
    if (search_summed) search_.improve(summed, group, histogram, worker.best[0]);
    if (!subtracted) return;
    kernels_.subtract(histogram, group.n_words(), subtracted->histograms + group.offset);
    search_.improve(*subtracted, group, subtracted->histograms + group.offset, worker.best[1]);
  };
  const std::size_t n_groups = groups_.size();
  const std::size_t n_tasks = std::min<std::size_t>(n_groups, 16 * n_threads);
  job_.parallel_for(n_tasks, n_threads, [&](std::size_t task, int thread) {
    for (auto index = n_groups * task / n_tasks; index < n_groups * (task + 1) / n_tasks; ++index) {
      search_group(groups_[index], workers_[thread]);
    }
  });
  poll_.spend(n_values);

  for (int thread = 0; thread < n_threads; ++thread) {
    NewtonSearch::keep_better(workers_[thread].best[0], summed.split);
    if (subtracted) NewtonSearch::keep_better(workers_[thread].best[1], subtracted->split);
  }
  for (Leaf* leaf : {&summed, subtracted}) {
    if (leaf && !leaf->split.found()) release_histograms(*leaf);
  }
}

// From the unrounded gradients.
void GradientSplitter::set_values(const BoostingStep& step) {
  const auto& nodes = tree_->nodes;
  const std::size_t n_nodes = nodes.size(), n_shards = rows_.n_shards();
  std::vector<Sums> sums(n_shards * n_nodes);
  const int n_threads = threads_for(kOperationsPerRow * step.fitted_rows.size());
  job_.parallel_for(n_shards, n_threads, [&](std::size_t shard, int) {
    for (std::size_t node = 0; node < n_nodes; ++node) {
      if (!nodes[node].is_leaf()) continue;
      Sums sum;
      for (const std::uint32_t row : rows_.of(node, shard)) {
        sum += {step.gradients[row], step.hessians[row], step.weights ? step.weights[row] : 1};
      }
      sums[shard * n_nodes + node] = sum;
    }
  });
  tree_->values.resize(n_nodes);
  tree_->weights.resize(n_nodes);
  for (std::size_t node = n_nodes; node-- > 0;) {
    Sums& sum = sums[node];
    if (nodes[node].is_leaf()) {
      for (std::size_t shard = 1; shard < n_shards; ++shard) sum += sums[shard * n_nodes + node];
    } else {
      (sum = sums[nodes[node].first_child]) += sums[nodes[node].first_child + 1];
    }
    const double value = std::clamp(search_.step(sum, bounds_[node]), -kMaxStep, kMaxStep);
    tree_->values[node] = options_.learning_rate * value;
    tree_->weights[node] = sum.weight;
  }
}

void GradientSplitter::add_values(const NodeRows& rows, double* scores) const {
  const int n_threads = threads_for(kOperationsPerRow * rows.count(0));
  job_.parallel_for(rows.n_shards(), n_threads, [&](std::size_t shard, int) {
    for (std::size_t node = 0; node < tree_->nodes.size(); ++node) {
      if (!tree_->nodes[node].is_leaf()) continue;
      const double value = tree_->values[node];
      for (const std::uint32_t row : rows.of(node, shard)) scores[row] += value;
    }
  });
}

}  // namespace medfast
