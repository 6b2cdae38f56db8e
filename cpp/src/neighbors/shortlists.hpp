// For each query of a batch, the rows that may still be its neighbours.
//
// A query has a limit: rows that score above it are passed over, and the others become candidates,
// to be measured in float64.
//
// A limit that comes from k measured rows is proved (see grid.hpp). But measuring is slow, and most
// early candidates are soon beaten. So a query first trusts the grid: it takes its limit from the
// k lowest scores, and measures only what is still within it at the end. If the limit that those
// rows prove is no higher than the trusted one, nothing was missed. Otherwise, which takes clamped
// rows, the query goes again without trust.
//
// A query that has measured many rows, and whose neighbours lie within a crowd radius, is better
// postponed to a finer grid.
#pragma once

#include <span>
#include <vector>

#include "neighbors/training_rows.hpp"

namespace medfast {

class Shortlists {
 public:
  static std::size_t bytes_per_query(std::size_t k);

  Shortlists(const TrainingRows& training, const GridIndex& index, std::size_t k,
             std::size_t n_queries, bool may_postpone, Job& job);

  void start(std::size_t query, const double* values, bool trust_grid);
  void offer(std::size_t query, std::span<const std::int32_t> scores, const std::int32_t* indices);
  // Call once every row within the limit was offered. If false, they must be offered once more.
  bool finish(std::size_t query);

  const std::int32_t* limits() const { return limits_.data(); }
  bool is_postponed(std::size_t query) const { return limits_[query] == kPostponed; }
  // After `finish`, unless postponed: the k neighbours, nearest first.
  std::span<const Neighbor> neighbors(std::size_t query) const { return {&best_[query * k_], k_}; }

 private:
  static constexpr std::int32_t kPostponed = -1;  // below every score

  struct Candidate {
    std::int32_t score, index;
  };
  struct State {
    const double* values;
    bool trusting = false;
    std::int32_t kth_score = INT32_MAX;  // the k-th lowest so far, while it is trusting
    std::uint32_t n_candidates = 0, n_best = 0;
    std::size_t n_measured = 0;
    // How many measured rows have tied with the k-th at its present distance.
    std::size_t n_ties = 0;
  };

  void drop_beaten(std::size_t query);
  std::span<Neighbor> measure_candidates(std::size_t query, std::int32_t highest_score);
  std::int32_t settle(std::size_t query, std::int32_t highest_score = INT32_MAX);
  void settle_or_postpone(std::size_t query);
  bool skips_ties(const State& state) const;
  void take_first_ties(std::size_t query);

  const TrainingRows& training_;
  const GridIndex& index_;
  const NeighborKernels& kernels_ = neighbor_kernels();
  Job& job_;
  const std::size_t k_, max_candidates_, lowest_stride_;
  const bool may_postpone_;
  // One entry or stretch per query.
  std::vector<State> states_;
  Buffer<std::int32_t> limits_, lowest_;
  Buffer<Candidate> candidates_;
  Buffer<Neighbor> best_;

  Buffer<Neighbor> measured_;
  std::vector<Neighbor> with_copies_;
  CancellationPoll poll_{job_};
};

}  // namespace medfast
