// The splits of a boosted tree.
//
// Of two children only the smaller is summed from its rows; the other's histograms are what is left
// of the parent's. That needs the parent's to be kept, which is done while they fit in half the
// table's memory. A wide table's do not, and then each group's histogram is filled, searched and
// forgotten within the first-level cache. Threads share the groups and, in a large node, the rows.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "runtime/random.hpp"
#include "tree/histogram/newton_search.hpp"
#include "tree/histogram/node_rows.hpp"

namespace medfast {

// What the trees of one fit share.
struct BoostingProblem {
  const BinnedTable& table;
  const ColumnGroups& groups;
  const BoostingOptions& options;
  double unit_weight;
};

// One score of one round. The arrays have an entry for every row of the table.
struct BoostingStep {
  const double *gradients, *hessians;
  // Null means 1.
  const double* weights;
  std::span<const std::uint32_t> fitted_rows, other_rows;
  double* scores;
};

class alignas(64) GradientSplitter {
 public:
  struct Leaf : NewtonNode {
    std::uint32_t index = 0, depth = 0;
    // Null unless they are kept.
    PackedSums* histograms = nullptr;
    NewtonSplit split = {};
  };

  // `share` is its part of the memory that histograms may take.
  GradientSplitter(const BoostingProblem& problem, int n_threads, double share, Job& job);

  // Grows a tree, and adds its values to the scores of all rows.
  void grow(const BoostingStep& step, Random random, BinnedTree& tree);

  // For grow_tree.
  Leaf root();
  std::array<Leaf, 2> children(const Leaf& parent, std::uint32_t first_child, bool search);

 private:
  struct alignas(64) Worker {
    std::array<PackedSums, (kMaxBins + 1) * kGroupColumns> histogram;
    std::array<NewtonSplit, 2> best;
  };

  int threads_for(double operations) const;
  bool may_split(const Leaf& leaf) const;
  void allow_columns(Leaf& leaf, std::vector<std::uint8_t>& allowed);
  void keep_histograms(Leaf& leaf);
  void release_histograms(Leaf& leaf);
  void fill(const Leaf& leaf, const ColumnGroup& group, std::size_t first_shard,
            std::size_t last_shard, PackedSums* histogram) const;
  std::size_t fill_slices(const Leaf& leaf);
  void find_splits(Leaf& summed, Leaf* subtracted);
  void set_values(const BoostingStep& step);
  void add_values(const NodeRows& rows, double* scores) const;

  const BinnedTable& table_;
  const ColumnGroups& groups_;
  const BoostingOptions& options_;
  const GradientHistogramKernels& kernels_ = gradient_histogram_kernels();
  const int n_threads_;
  Job& job_;
  CancellationPoll poll_;
  PackedGradients gradients_;
  NewtonSearch search_;

  Random random_{0};
  BinnedTree* tree_ = nullptr;
  NodeRows rows_, other_rows_;
  // Per node: the bounds on its step, and the interaction sets that hold its path's columns.
  std::vector<StepBounds> bounds_;
  std::vector<std::vector<std::uint32_t>> open_sets_;
  std::array<std::vector<std::uint8_t>, 2> allowed_;

  std::size_t max_kept_;
  std::vector<Buffer<PackedSums>> kept_;
  std::vector<PackedSums*> unused_;
  Buffer<PackedSums> slices_;
  Buffer<Worker> workers_;
};

}  // namespace medfast
