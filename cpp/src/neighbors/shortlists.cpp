#include "neighbors/shortlists.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace medfast {
namespace {

// Keeping the k lowest scores sorted costs O(k) a row, which stops paying at about this k.
constexpr std::size_t kMaxTrustingK = 512;
constexpr std::size_t kMaxRanked = 128;
// Measuring this many rows costs about as much as searching again.
constexpr std::size_t kCrowdRows = 64;

std::size_t max_candidates(std::size_t k) { return 3 * k + 24; }

void insertion_sort(std::span<Neighbor> neighbors) {
  for (std::size_t next = 1; next < neighbors.size(); ++next) {
    for (std::size_t at = next; at > 0 && neighbors[at] < neighbors[at - 1]; --at) {
      std::swap(neighbors[at], neighbors[at - 1]);
    }
  }
}

}  // namespace

std::size_t Shortlists::bytes_per_query(std::size_t k) {
  return k * (sizeof(Neighbor) + sizeof(std::int32_t)) + max_candidates(k) * sizeof(Candidate);
}

Shortlists::Shortlists(const TrainingRows& training, const GridIndex& index, std::size_t k,
                       std::size_t n_queries, bool may_postpone, Job& job)
    : training_(training),
      index_(index),
      job_(job),
      k_(k),
      max_candidates_(max_candidates(k)),
      lowest_stride_(round_up(std::min(k, kMaxTrustingK), kBlockRows)),
      may_postpone_(may_postpone),
      states_(n_queries),
      limits_(n_queries),
      lowest_(n_queries * lowest_stride_),
      candidates_(n_queries * max_candidates_),
      best_(n_queries * k),
      measured_(max_candidates_) {}

void Shortlists::start(std::size_t query, const double* values, bool trust_grid) {
  states_[query] = {values, trust_grid && k_ <= kMaxTrustingK};
  limits_[query] = INT32_MAX;
  std::fill_n(&lowest_[query * lowest_stride_], lowest_stride_, INT32_MAX);
}

void Shortlists::offer(std::size_t query, std::span<const std::int32_t> scores,
                       const std::int32_t* indices) {
  State& state = states_[query];
  std::int32_t& limit = limits_[query];
  if (state.trusting) {
    state.kth_score =
        kernels_.keep_lowest(scores.data(), scores.size(), &lowest_[query * lowest_stride_], k_);
    limit = std::min(limit, index_.grid.limit_around(state.kth_score));
  }
  Candidate* candidates = &candidates_[query * max_candidates_];
  for (std::size_t first = 0; first < scores.size(); first += 64) {
    const std::size_t count = std::min<std::size_t>(scores.size() - first, 64);
    for (auto bits = kernels_.at_most(&scores[first], count, limit); bits; bits &= bits - 1) {
      const std::size_t at = first + std::countr_zero(bits);
      candidates[state.n_candidates++] = {scores[at], indices[at]};
      if (state.n_candidates < max_candidates_) continue;
      drop_beaten(query);
      // The grid cannot tell these rows apart.
      if (state.n_candidates > max_candidates_ / 2) settle_or_postpone(query);
    }
  }
  if (!state.trusting && state.n_candidates >= k_) settle_or_postpone(query);
}

bool Shortlists::finish(std::size_t query) {
  if (is_postponed(query)) return true;
  State& state = states_[query];
  const std::int32_t used = limits_[query];
  // What the k lowest scores prove rules out half of the trusted margin, which is wide in long
  // rows.
  std::int32_t proved = settle(query, state.kth_score);
  if (state.n_candidates > 0) proved = settle(query);
  if (state.trusting && proved > used) {
    state = {state.values};
    limits_[query] = index_.grid.limit_for(training_.metric.distance(neighbors(query).back()));
    return false;
  }
  if (skips_ties(state)) take_first_ties(query);
  return true;
}

void Shortlists::drop_beaten(std::size_t query) {
  Candidate* candidates = &candidates_[query * max_candidates_];
  std::uint32_t n_kept = 0;
  for (const Candidate candidate : std::span(candidates, states_[query].n_candidates)) {
    candidates[n_kept] = candidate;
    n_kept += candidate.score <= limits_[query];
  }
  states_[query].n_candidates = n_kept;
}

// Takes the candidates up to a score off the list, and gives up to k that beat the k-th so far, in
// order.
std::span<Neighbor> Shortlists::measure_candidates(std::size_t query, std::int32_t highest_score) {
  drop_beaten(query);
  State& state = states_[query];
  const std::span listed(&candidates_[query * max_candidates_], state.n_candidates);
  const auto candidates = std::ranges::partition(
      listed, [=](const Candidate& candidate) { return candidate.score > highest_score; });
  const std::size_t count = candidates.size();
  state.n_candidates -= static_cast<std::uint32_t>(count);
  std::span<Neighbor> rows(measured_.data(), count);

  // Where many are left, their scores say little about their order.
  const bool by_rank = state.n_best < k_ && count <= std::min(kMaxRanked, max_candidates_ / 2);
  if (by_rank) {
    // Counting ranks takes no branches, and leaves little for the sort by exact distance to do.
    std::array<std::int32_t, kMaxRanked> keys;
    for (std::size_t i = 0; i < count; ++i) {
      keys[i] = static_cast<std::int32_t>(candidates[i].score / kMaxRanked * kMaxRanked + i);
    }
    for (std::size_t i = 0; i < count; ++i) {
      std::int32_t rank = 0;
      for (std::size_t other = 0; other < count; ++other) rank += keys[other] < keys[i];
      rows[rank].index = candidates[i].index;
    }
  } else {
    for (std::size_t i = 0; i < count; ++i) rows[i].index = candidates[i].index;
  }
  for (Neighbor& row : rows) row.index = static_cast<std::int32_t>(index_.members.index(row.index));
  training_.metric.measure(state.values, training_.rows, rows);
  state.n_measured += count;
  poll_.spend(16 * count * training_.rows.n_columns);

  if (state.n_best == k_) {
    const Neighbor kth = neighbors(query).back();
    state.n_ties += std::ranges::count(rows, kth.key, &Neighbor::key);
    rows = {rows.begin(),
            std::remove_if(rows.begin(), rows.end(), [&](auto& row) { return kth < row; })};
  }
  if (by_rank) {
    insertion_sort(rows);
  } else if (rows.size() > 4 * k_) {
    std::partial_sort(rows.begin(), rows.begin() + k_, rows.end());
  } else {
    std::sort(rows.begin(), rows.end());
  }
  return rows.first(std::min(k_, rows.size()));
}

// Merges the candidates into the k best, lowers the limit to what those prove, and returns that.
std::int32_t Shortlists::settle(std::size_t query, std::int32_t highest_score) {
  const auto rows =
      training_.copies.expand(measure_candidates(query, highest_score), k_, with_copies_);
  State& state = states_[query];
  Neighbor* best = &best_[query * k_];
  const double earlier = state.n_best == k_ ? best[k_ - 1].key : -1;
  // A merge from the back needs no second array.
  std::size_t n_old = state.n_best, n_new = rows.size();
  state.n_best = static_cast<std::uint32_t>(std::min(k_, n_old + n_new));
  while (n_new > 0) {
    const Neighbor last =
        n_old > 0 && rows[n_new - 1] < best[n_old - 1] ? best[--n_old] : rows[--n_new];
    if (n_old + n_new < k_) best[n_old + n_new] = last;
  }
  if (state.n_best < k_) return INT32_MAX;

  if (best[k_ - 1].key != earlier || best[k_ - 1].range != Neighbor::plain) state.n_ties = 0;
  double reach = training_.metric.distance(best[k_ - 1]);
  if (skips_ties(state)) reach = training_.values.farthest_below(state.values, reach, job_);
  const std::int32_t proved = index_.grid.limit_for(reach);
  limits_[query] = std::min(limits_[query], proved);
  return proved;
}

void Shortlists::settle_or_postpone(std::size_t query) {
  settle(query);
  const State& state = states_[query];
  if (!may_postpone_ || state.n_measured < kCrowdRows + 4 * k_) return;
  const double reach = training_.metric.distance(neighbors(query).back());
  if (index_.grid.limit_for(reach) <= index_.grid.crowd_limit(1)) limits_[query] = kPostponed;
}

// With t ties among n rows, the first k of them lie within about k n / t rows of the top.
bool Shortlists::skips_ties(const State& state) const {
  return training_.metric.is_chebyshev() &&
         state.n_ties * state.n_ties > k_ * training_.rows.n_rows / 16;
}

// Gives the ranks that tie with the k-th to the first rows at that distance.
void Shortlists::take_first_ties(std::size_t query) {
  const std::span<Neighbor> best(&best_[query * k_], k_);
  const Neighbor kth = best.back();
  const auto ties = [&](const Neighbor& row) { return row.ties_with(kth); };
  auto next_tie = std::ranges::find_if(best, ties);
  for (std::size_t first = 0; next_tie != best.end() && first < training_.rows.n_rows;
       first += 12) {
    const std::span rows(measured_.data(),
                         std::min<std::size_t>(12, training_.rows.n_rows - first));
    for (std::size_t i = 0; i < rows.size(); ++i)
      rows[i].index = static_cast<std::int32_t>(first + i);
    training_.metric.measure(states_[query].values, training_.rows, rows);
    poll_.spend(16 * rows.size() * training_.rows.n_columns);
    for (const Neighbor& row : rows) {
      if (next_tie != best.end() && ties(row)) *next_tie++ = row;
    }
  }
}

}  // namespace medfast
