#include "tree/exact/split.hpp"

#include <algorithm>
#include <cmath>

namespace medfast {
namespace {

// Keeps different threads' counts off one cache line.
constexpr std::size_t kCountsPerLine = 16;

}  // namespace

Impurity::Impurity(SplitCriterion criterion, std::size_t n_rows)
    : is_gini_(criterion == SplitCriterion::gini), terms_(n_rows + 1) {
  const auto term = [&](double count) { return count * (is_gini_ ? count : std::log(count)); };
  const double grid = std::ldexp(1.0, std::ilogb(term(static_cast<double>(n_rows) + 1)) - 50);
  for (std::size_t count = 1; count <= n_rows; ++count) {
    terms_[count] = std::rint(term(static_cast<double>(count)) / grid) * grid;
  }
}

double Impurity::sum_terms(std::span<const std::uint32_t> counts) const {
  double sum = 0;
  for (const std::uint32_t count : counts) sum += terms_[count];
  return sum;
}

std::span<const RankedRow> first_run(std::span<const RankedRow> sorted) {
  const auto differs = [&](RankedRow entry) { return entry.rank != sorted.front().rank; };
  return {sorted.begin(), std::ranges::find_if(sorted, differs)};
}

SplitFinder::SplitFinder(const Impurity& impurity, std::span<const std::int32_t> labels,
                         std::size_t n_classes, std::size_t min_leaf)
    : impurity_(impurity),
      labels_(labels),
      n_classes_(n_classes),
      min_leaf_(min_leaf),
      counts_(round_up(n_classes, kCountsPerLine)),
      pooled_counts_(counts_.size()) {}

void SplitFinder::count_classes(std::span<const RankedRow> rows, ClassTally& tally) const {
  tally.counts.assign(n_classes_, 0);
  for (const RankedRow entry : rows) ++tally.counts[labels_[entry.row]];
  tally.term_sum = impurity_.sum_terms(tally.counts);
}

// Returns what the rows add to the sum of terms of `counts`.
double SplitFinder::add_rows(std::span<const RankedRow> rows, std::uint32_t* counts) const {
  const double* terms = impurity_.terms();
  double added = 0;
  for (const RankedRow entry : rows) {
    const std::size_t count = counts[labels_[entry.row]]++;
    added += terms[count + 1] - terms[count];
  }
  return added;
}

// The last n_preset rows, the missing ones, start on the left. The others cross one by one.
template <bool kGini>
void SplitFinder::scan_cuts(std::span<const RankedRow> sorted, std::size_t n_preset,
                            const ClassTally& tally, Split& best) {
  const double* terms = impurity_.terms();
  const std::int32_t* labels = labels_.data();
  const std::uint32_t* totals = tally.counts.data();
  std::uint32_t* left_counts = counts_.data();
  std::ranges::fill(counts_, 0);
  double left_sum = 0, right_sum = tally.term_sum;
  const auto move_left = [&](RankedRow entry) {
    const std::int32_t label = labels[entry.row];
    const std::size_t left = left_counts[label]++, right = totals[label] - left;
    left_sum += terms[left + 1] - terms[left];
    right_sum -= terms[right] - terms[right - 1];
  };
  for (const RankedRow entry : sorted.last(n_preset)) move_left(entry);

  const auto n_rows = std::ssize(sorted), min_leaf = static_cast<std::ptrdiff_t>(min_leaf_);
  const RankedRow* entry = sorted.data();
  double least = best.impurity;
  std::ptrdiff_t best_left = 0;
  for (std::ptrdiff_t n_left = n_preset + 1; n_left <= n_rows - min_leaf; ++n_left, ++entry) {
    move_left(*entry);
    if (entry[0].rank == entry[1].rank || n_left < min_leaf) continue;
    double impurity;
    if constexpr (kGini) {
      const auto left = static_cast<double>(n_left), right = static_cast<double>(n_rows - n_left);
      impurity =
          static_cast<double>(n_rows) - (left_sum * right + right_sum * left) / (left * right);
    } else {
      impurity = (terms[n_left] + terms[n_rows - n_left]) - (left_sum + right_sum);
    }
    best_left = impurity < least ? n_left : best_left;
    least = std::min(least, impurity);
  }
  if (best_left == 0) return;
  best.impurity = least;
  best.size_terms = terms[best_left] + terms[n_rows - best_left];
  best.n_below = static_cast<std::uint32_t>(best_left - n_preset);
  // With no missing value to learn from, later ones follow most of the rows.
  const bool any_missing = sorted.back().rank == RankedRow::kMissing;
  best.missing_go_left = any_missing ? n_preset > 0 : 2 * best_left > n_rows;
}

Split SplitFinder::best_cut(std::span<const RankedRow> sorted, const ClassTally& tally) {
  const auto scan = impurity_.is_gini() ? &SplitFinder::scan_cuts<true>  //
                                        : &SplitFinder::scan_cuts<false>;
  Split best;
  (this->*scan)(sorted, 0, tally, best);
  if (sorted.back().rank == RankedRow::kMissing) {
    const auto missing =
        std::ranges::lower_bound(sorted, RankedRow::kMissing, {}, &RankedRow::rank);
    (this->*scan)(sorted, sorted.end() - missing, tally, best);
  }
  return best;
}

Split SplitFinder::by_category(std::span<const RankedRow> sorted) {
  std::ranges::fill(counts_, 0);
  std::ranges::fill(pooled_counts_, 0);
  Split split{.impurity = 0};
  const auto add_branch = [&](std::size_t n_rows, double term_sum) {
    split.impurity += impurity_.total(n_rows, term_sum);
    split.size_terms += impurity_.terms()[n_rows];
  };
  const auto add_category = [&](std::span<const RankedRow> run) {
    add_branch(run.size(), add_rows(run, counts_.data()));
    for (const RankedRow entry : run) counts_[labels_[entry.row]] = 0;
  };

  // The largest category is held back, since it may have to take in the pool.
  std::span<const RankedRow> largest;
  std::size_t n_pooled = 0;
  double pooled_sum = 0;
  for (auto rest = sorted; !rest.empty();) {
    auto run = first_run(rest);
    rest = rest.subspan(run.size());
    if (run.size() < min_leaf_ || run.front().rank == RankedRow::kMissing) {
      pooled_sum += add_rows(run, pooled_counts_.data());
      n_pooled += run.size();
    } else {
      if (run.size() > largest.size()) std::swap(run, largest);
      if (!run.empty()) add_category(run);
    }
  }
  if (largest.empty()) return {};
  if (n_pooled < min_leaf_) {
    pooled_sum += add_rows(largest, pooled_counts_.data());
    n_pooled += largest.size();
    split.default_rank = largest.front().rank;
  } else {
    add_category(largest);
  }
  add_branch(n_pooled, pooled_sum);
  return n_pooled < sorted.size() ? split : Split{};
}

}  // namespace medfast
