// The search for a batch of queries, on one thread.
//
// The batch goes down the box tree together, so that a leaf is loaded once for all the queries that
// reach it. A query passes over the boxes that score above the limit of its shortlist.
#pragma once

#include <deque>

#include "neighbors/shortlists.hpp"

namespace medfast {

class BatchSearch {
 public:
  // The most queries that a batch should have. Each batch reads the leaves from memory once more,
  // but its own state should stay in the cache.
  static std::size_t batch_limit(const GridIndex& index, std::size_t k);

  BatchSearch(const TrainingRows& training, const GridIndex& index, std::size_t k,
              std::size_t batch_size, bool may_postpone, Job& job);

  void run(RowSubset queries, std::size_t begin, std::size_t end);

  // After `run`: its results, numbered from `begin`.
  const Shortlists& lists() const { return lists_; }

 private:
  // Scratch space for one depth of the descent.
  struct Level {
    Buffer<std::int32_t> bounds, nearest, active;
  };

  void visit(const BoxTree::Node& node, std::span<const std::int32_t> active, std::size_t depth);
  void scan(const BoxTree::Node& leaf, std::span<const std::int32_t> active);
  bool should_sift(std::span<const std::int32_t> group);
  void sift(std::span<const std::int32_t> group, const SieveLeaf& part);
  void offer(std::size_t query, std::span<const std::int32_t> scores, const std::int32_t* indices);
  void follow_limit(std::size_t query);

  const GridIndex& index_;
  const NeighborKernels& kernels_ = neighbor_kernels();
  CancellationPoll poll_;
  const std::size_t batch_size_;
  Shortlists lists_;
  const std::int32_t* const limits_ = lists_.limits();

  // One entry or stretch per query.
  Buffer<std::int16_t> cells_;
  Buffer<std::int32_t> biases_;
  const GridQueries on_grid_;
  Buffer<std::int16_t> coarse_cells_;
  Buffer<std::int32_t> coarse_limits_;
  Buffer<double> coarse_moved_;

  // Where the sieve lets too much through, it rests for this many scans, longer each time.
  std::size_t sieve_rest_ = 0, sieve_last_rest_ = 0;

  std::deque<Level> levels_;
  Buffer<std::int32_t> scores_, sifted_indices_;
};

}  // namespace medfast
