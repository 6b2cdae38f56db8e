#include "tree/exact/split.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace medfast {
namespace {

// Keeps different threads' counts off one cache line.
constexpr std::size_t kCountsPerLine = 16;

}  // namespace

template <class Count>
Impurity<Count>::Impurity(SplitCriterion criterion, Count total)
    : is_gini_(criterion == SplitCriterion::gini),
      by_ratio_(criterion == SplitCriterion::gain_ratio) {
  const double beyond = total + 1.0;
  grid_ = std::ldexp(1.0, std::ilogb(beyond * (is_gini_ ? beyond : std::log(beyond))) - 50);
  if constexpr (!kWeighs<Count>) {
    terms_.resize(total + 1);
    for (Count count = 1; count <= total; ++count) terms_[count] = work_out(count);
  }
}

template <class Count>
double Impurity<Count>::sum_terms(std::span<const Count> counts) const {
  double sum = 0;
  for (const Count count : counts) sum += term(count);
  return sum;
}

template <class Count>
const Split& Impurity<Count>::choose(std::span<const Split> splits, Count size,
                                     double impurity) const {
  const Split* best = &*std::ranges::min_element(splits, {}, &Split::impurity);
  if (!by_ratio_ || !best->found()) return *best;

  // As in C4.5, only splits of at least average gain compete: a tiny branch has a high ratio.
  double sum = 0, n_found = 0;
  for (const Split& split : splits) {
    if (split.found()) sum += split.impurity, ++n_found;
  }
  const double limit = sum / n_found + 1e-12 * impurity;
  double best_ratio = -1;
  for (const Split& split : splits) {
    if (split.impurity > limit) continue;
    const double ratio = (impurity - split.impurity) / total(size, split.size_terms);
    if (ratio > best_ratio) best_ratio = ratio, best = &split;
  }
  return *best;
}

std::span<const RankedRow> first_run(std::span<const RankedRow> sorted) {
  const auto differs = [&](RankedRow entry) { return entry.rank != sorted.front().rank; };
  return {sorted.begin(), std::ranges::find_if(sorted, differs)};
}

template <class Count>
SplitFinder<Count>::SplitFinder(const Impurity<Count>& impurity,
                                std::span<const std::int32_t> labels,
                                std::span<const double> weights, std::size_t n_classes,
                                LeastLeaf least)
    : impurity_(impurity),
      labels_(labels),
      weights_(weights),
      n_classes_(n_classes),
      least_(least),
      counts_(round_up(n_classes, kCountsPerLine)),
      pooled_counts_(counts_.size()),
      entropy_(kWeighs<Count> ? n_classes : 0) {}

template <class Count>
void SplitFinder<Count>::count_classes(std::span<const RankedRow> rows,
                                       ClassTally<Count>& tally) const {
  tally.counts.assign(n_classes_, 0);
  for (const RankedRow entry : rows) tally.counts[labels_[entry.row]] += size_of(entry);
  tally.size = size_of(rows);
  tally.term_sum = impurity_.sum_terms(tally.counts);
}

template <class Count>
void SplitFinder<Count>::add_rows(std::span<const RankedRow> rows, Count* counts) const {
  for (const RankedRow entry : rows) counts[labels_[entry.row]] += size_of(entry);
}

// The last n_preset rows, the missing ones, start on the left. The others cross one by one.
template <class Count>
template <bool kGini>
void SplitFinder<Count>::scan_cuts(std::span<const RankedRow> sorted, std::size_t n_preset,
                                   const ClassTally<Count>& tally, Split& best) {
  // Signed, since that turns into a double in one instruction.
  using Size = std::conditional_t<kWeighs<Count>, double, std::ptrdiff_t>;
  const auto term = [&, terms = impurity_.terms()](Size size) {
    if constexpr (kWeighs<Count>)
      return impurity_.term(size);
    else
      return terms[size];
  };
  const std::int32_t* labels = labels_.data();
  const Count* totals = tally.counts.data();
  Count* left_counts = counts_.data();
  std::ranges::fill(counts_, 0);
  constexpr bool kWeighsEntropy = kWeighs<Count> && !kGini;
  if constexpr (kWeighsEntropy) entropy_.start(totals, term);
  double left_sum = 0, right_sum = tally.term_sum;
  Size left_size = 0;
  const auto move_left = [&](RankedRow entry) {
    const std::int32_t label = labels[entry.row];
    const Size moved = size_of(entry), left = left_counts[label], right = totals[label] - left;
    left_counts[label] = static_cast<Count>(left + moved);
    left_size += moved;
    if constexpr (kWeighsEntropy) entropy_.mark(label);
    if constexpr (!kWeighs<Count>) {
      left_sum += term(left + moved) - term(left);
      right_sum -= term(right) - term(right - moved);
    }
  };
  for (const RankedRow entry : sorted.last(n_preset)) move_left(entry);

  const auto n_rows = std::ssize(sorted), min_leaf = static_cast<std::ptrdiff_t>(least_.n_rows);
  const Size size = tally.size;
  const RankedRow* entry = sorted.data();
  double least = best.impurity;
  std::ptrdiff_t best_left = 0, last_allowed = -1;
  Size best_size = 0;
  for (std::ptrdiff_t n_left = n_preset + 1; n_left <= n_rows - min_leaf; ++n_left, ++entry) {
    move_left(*entry);
    if (entry[0].rank == entry[1].rank || n_left < min_leaf) continue;
    if constexpr (kWeighs<Count>) {
      if (std::min(left_size, size - left_size) < least_.weight) continue;
      // Impurity is concave in one class's weight, so a cut between two rows of one class cannot
      // beat both of its neighbours (Fayyad and Irani, 1992).
      const bool has_previous = std::exchange(last_allowed, n_left) == n_left - 1;
      const bool has_next = n_left < n_rows - min_leaf && entry[1].rank != entry[2].rank &&
                            size - left_size - size_of(entry[1]) >= least_.weight;
      if (has_previous & has_next & (labels[entry[0].row] == labels[entry[1].row])) continue;
    }
    if constexpr (kWeighsEntropy) {
      entropy_.update(left_counts, totals, term, left_sum, right_sum);
    } else if constexpr (kWeighs<Count>) {
      // Squared weights do not add up exactly, so their sums are taken afresh at each cut.
      left_sum = right_sum = 0;
      for (std::size_t label = 0; label < n_classes_; ++label) {
        const double left = left_counts[label], right = totals[label] - left;
        left_sum += left * left;
        right_sum += right * right;
      }
    }
    double impurity;
    if constexpr (kGini) {
      const auto left = static_cast<double>(left_size),
                 right = static_cast<double>(size - left_size);
      impurity = static_cast<double>(size) - (left_sum * right + right_sum * left) / (left * right);
    } else {
      impurity = (term(left_size) + term(size - left_size)) - (left_sum + right_sum);
    }
    best_left = impurity < least ? n_left : best_left;
    if constexpr (kWeighs<Count>) best_size = impurity < least ? left_size : best_size;
    least = std::min(least, impurity);
  }
  if (best_left == 0) return;
  if constexpr (!kWeighs<Count>) best_size = best_left;
  best.impurity = least;
  best.size_terms = term(best_size) + term(size - best_size);
  best.n_below = static_cast<std::uint32_t>(best_left - n_preset);
  // With no missing value to learn from, later ones follow most of the rows.
  const bool any_missing = sorted.back().rank == RankedRow::kMissing;
  best.missing_go_left = any_missing ? n_preset > 0 : 2 * best_size > size;
}

template <class Count>
Split SplitFinder<Count>::best_cut(std::span<const RankedRow> sorted,
                                   const ClassTally<Count>& tally) {
  const auto scan = impurity_.is_gini() ? &SplitFinder::template scan_cuts<true>
                                        : &SplitFinder::template scan_cuts<false>;
  Split best;
  (this->*scan)(sorted, 0, tally, best);
  if (sorted.back().rank == RankedRow::kMissing) {
    const auto missing =
        std::ranges::lower_bound(sorted, RankedRow::kMissing, {}, &RankedRow::rank);
    (this->*scan)(sorted, sorted.end() - missing, tally, best);
  }
  return best;
}

template <class Count>
Split SplitFinder<Count>::by_category(std::span<const RankedRow> sorted) {
  std::ranges::fill(counts_, 0);
  std::ranges::fill(pooled_counts_, 0);
  Split split{.impurity = 0};
  const auto add_branch = [&](Count size, double term_sum) {
    split.impurity += impurity_.total(size, term_sum);
    split.size_terms += impurity_.term(size);
  };
  const auto add_category = [&](std::span<const RankedRow> run) {
    add_rows(run, counts_.data());
    // The counts are read and cleared by class or by row, whichever are fewer.
    double term_sum = 0;
    const auto take = [&](std::size_t label) {
      term_sum += impurity_.term(std::exchange(counts_[label], 0));
    };
    if (run.size() < n_classes_) {
      for (const RankedRow entry : run) take(labels_[entry.row]);
    } else {
      for (std::size_t label = 0; label < n_classes_; ++label) take(label);
    }
    add_branch(size_of(run), term_sum);
  };
  std::size_t n_pooled = 0;
  Count pooled_size = 0;
  const auto pool = [&](std::span<const RankedRow> run) {
    add_rows(run, pooled_counts_.data());
    n_pooled += run.size();
    pooled_size += size_of(run);
  };

  // The largest category is held back, since it may have to take in the pool.
  std::span<const RankedRow> largest;
  Count largest_size = 0;
  for (auto rest = sorted; !rest.empty();) {
    auto run = first_run(rest);
    rest = rest.subspan(run.size());
    if (!has_branch(run)) {
      pool(run);
      continue;
    }
    if (const Count size = size_of(run); size > largest_size) {
      largest_size = size;
      std::swap(run, largest);
    }
    if (!run.empty()) add_category(run);
  }
  if (largest.empty()) return {};
  if (is_enough(n_pooled, pooled_size)) {
    add_category(largest);
  } else {
    pool(largest);
    split.default_rank = largest.front().rank;
  }
  add_branch(pooled_size, impurity_.sum_terms({pooled_counts_.data(), n_classes_}));
  return n_pooled < sorted.size() ? split : Split{};
}

template class Impurity<std::uint32_t>;
template class Impurity<double>;
template class SplitFinder<std::uint32_t>;
template class SplitFinder<double>;

}  // namespace medfast
