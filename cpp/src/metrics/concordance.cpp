// Pairs are counted without being listed. Rows are swept in order of time, while a Fenwick tree
// holds the weight of those already passed by the rank of their score: O(n log n) in all.
#include <algorithm>
#include <cmath>
#include <tuple>

#include "medfast/metrics.hpp"
#include "runtime/check.hpp"
#include "runtime/parallel.hpp"

namespace medfast {
namespace {

class FenwickTree {
 public:
  explicit FenwickTree(std::size_t n_ranks) : sums_(n_ranks + 1) {}

  void add(std::size_t rank, double weight) {
    for (std::size_t node = rank + 1; node < sums_.size(); node += node & (0 - node)) {
      sums_[node] += weight;
    }
  }

  double below(std::size_t rank) const {
    double sum = 0;
    for (std::size_t node = rank; node > 0; node &= node - 1) sum += sums_[node];
    return sum;
  }

 private:
  std::vector<double> sums_;
};

struct Subject {
  double score;
  double time;
  double weight;
  std::size_t row;
  std::size_t rank;
  std::int32_t fold;
  bool is_event;
};

// Equal scores share a rank. The subjects are in order of score.
std::size_t assign_ranks(std::span<Subject> subjects) {
  std::size_t rank = 0;
  for (std::size_t place = 0; place < subjects.size(); ++place) {
    rank += place > 0 && subjects[place].score != subjects[place - 1].score;
    subjects[place].rank = rank;
  }
  return rank + 1;
}

// Pairs each subject with those that the sweep has passed. Forwards those are the earlier events,
// which should score higher. Backwards an event meets all who outlasted it, who should score lower.
template <bool kForwards, class Iterator>
void sweep(Iterator first, Iterator last, std::size_t n_ranks, PairCounts& pairs,
           CancellationPoll& poll) {
  FenwickTree passed(n_ranks);
  double passed_weight = 0;
  while (first != last) {
    const auto tied_end = std::find_if(first, last, [&](const Subject& other) {
      return other.time != first->time || other.is_event != first->is_event;
    });
    for (auto subject = first; (kForwards || first->is_event) && subject != tied_end; ++subject) {
      const double lower = (passed.below(subject->rank) + passed.below(subject->rank + 1)) / 2;
      pairs.concordant[subject->row] +=
          subject->weight * (kForwards ? passed_weight - lower : lower);
      pairs.comparable[subject->row] += subject->weight * passed_weight;
      poll.spend(64);
    }
    for (auto subject = first; (!kForwards || first->is_event) && subject != tied_end; ++subject) {
      passed.add(subject->rank, subject->weight);
      passed_weight += subject->weight;
    }
    first = tied_end;
  }
}

}  // namespace

PairCounts count_pairs(std::span<const double> scores, std::span<const double> times,
                       std::span<const std::uint8_t> is_event, std::span<const double> weights,
                       std::span<const std::int32_t> folds, const Execution& execution) {
  const std::size_t n_rows = scores.size();
  require(times.size() == n_rows && is_event.size() == n_rows && weights.size() == n_rows &&
              folds.size() == n_rows,
          "there must be one time, event, weight and fold per row");
  require(all_finite(scores) && all_finite(weights), "scores and weights must be finite");
  require(std::ranges::none_of(times, [](double time) { return std::isnan(time); }),
          "a time is NaN");
  Job job(execution);
  CancellationPoll poll(job);
  std::vector<Subject> subjects(n_rows);
  for (std::size_t row = 0; row < n_rows; ++row) {
    subjects[row] = {scores[row], times[row], weights[row], row, 0, folds[row], is_event[row] != 0};
  }
  std::ranges::sort(subjects, {}, [](const Subject& s) { return std::pair(s.fold, s.score); });

  PairCounts pairs{std::vector<double>(n_rows), std::vector<double>(n_rows)};
  for (auto first = subjects.begin(); first != subjects.end();) {
    const auto last = std::find_if(first, subjects.end(),
                                   [&](const Subject& other) { return other.fold != first->fold; });
    const std::span fold(first, last);
    const std::size_t n_ranks = assign_ranks(fold);
    std::ranges::sort(fold, {},
                      [](const Subject& s) { return std::tuple(s.time, !s.is_event, s.row); });
    sweep<true>(fold.begin(), fold.end(), n_ranks, pairs, poll);
    sweep<false>(fold.rbegin(), fold.rend(), n_ranks, pairs, poll);
    first = last;
  }
  return pairs;
}

}  // namespace medfast
