// The best split of a set of rows on one column.
//
// Both impurities, times the number of rows n, depend on the class counts only through a sum S of
// one term per count: entropy is n ln n - S with terms k ln k, and Gini is n - S / n with terms
// k^2. Moving a row across a cut changes one term on each side, so a cut costs the same for any
// number of classes. The terms are rounded to a grid on which their sums are exact: splits with the
// same counts then tie exactly, whichever column or order they came from.
//
// `Count` is std::uint32_t where rows are counted and double where they are weighed. Weighing works
// out the same terms that counting looks up, so a whole weight gives the split of repeated rows.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>
#include <vector>

#include "columns/sorted_column.hpp"
#include "medfast/tree.hpp"
#include "tree/exact/lazy_terms.hpp"

namespace medfast {

struct Split {
  // Impurity::total, summed over the branches. Infinite where the column allows no split.
  double impurity = std::numeric_limits<double>::infinity();
  // The sum of terms of the branches' sizes, for the gain ratio.
  double size_terms = 0;
  // Numeric: how many known values lie below the cut, and where the missing ones go.
  std::uint32_t n_below = 0;
  bool missing_go_left = false;
  // Categorical: the rank of the category that takes in rare and missing values, or kMissing
  // where those are enough for a branch of their own.
  std::uint32_t default_rank = RankedRow::kMissing;

  bool found() const { return impurity < std::numeric_limits<double>::infinity(); }
};

template <class Count>
constexpr bool kWeighs = std::is_floating_point_v<Count>;

template <class Count>
class Impurity {
 public:
  // `total` is that of all the rows.
  Impurity(SplitCriterion criterion, Count total);

  bool is_gini() const { return is_gini_; }
  const double* terms() const { return terms_.data(); }
  double term(Count count) const {
    if constexpr (kWeighs<Count>)
      return work_out(count);
    else
      return terms_[count];
  }
  double sum_terms(std::span<const Count> counts) const;

  // The impurity times the size; entropy is in nats.
  double total(Count size, double term_sum) const {
    return is_gini_ ? size - term_sum / size : term(size) - term_sum;
  }

  // The best of the columns' splits of a node that has this size and total impurity.
  const Split& choose(std::span<const Split> splits, Count size, double impurity) const;

 private:
  double work_out(double count) const {
    if (is_gini_ && kWeighs<Count>) return count * count;  // the grid would erase light nodes
    return count > 0 ? std::rint(count * (is_gini_ ? count : std::log(count)) / grid_) * grid_ : 0;
  }

  bool is_gini_, by_ratio_;
  double grid_;
  std::vector<double> terms_;
};

// The class counts of the rows being split.
template <class Count>
struct ClassTally {
  std::vector<Count> counts;
  Count size = 0;
  double term_sum = 0;
};

// The rows at the front of `sorted` that share its first rank.
std::span<const RankedRow> first_run(std::span<const RankedRow> sorted);

// The least that a branch may hold.
struct LeastLeaf {
  std::size_t n_rows = 1;
  // Only where rows are weighed.
  double weight = 0;
};

// Holds one thread's scratch space.
template <class Count>
class SplitFinder {
 public:
  // `weights` are exactly_summable, and unused where rows are counted.
  SplitFinder(const Impurity<Count>& impurity, std::span<const std::int32_t> labels,
              std::span<const double> weights, std::size_t n_classes, LeastLeaf least = {});

  void count_classes(std::span<const RankedRow> rows, ClassTally<Count>& tally) const;

  // Missing values are tried on either side of each cut, and alone against the rest.
  Split best_cut(std::span<const RankedRow> sorted, const ClassTally<Count>& tally);

  // A branch for each category that has_branch.
  Split by_category(std::span<const RankedRow> sorted);
  bool has_branch(std::span<const RankedRow> run) const {
    return run.front().rank != RankedRow::kMissing && is_enough(run.size(), size_of(run));
  }

 private:
  Count size_of(RankedRow entry) const {
    if constexpr (kWeighs<Count>)
      return weights_[entry.row];
    else
      return 1;
  }
  Count size_of(std::span<const RankedRow> rows) const {
    Count size = 0;
    for (const RankedRow entry : rows) size += size_of(entry);
    return size;
  }
  bool is_enough(std::size_t n_rows, Count size) const {
    return n_rows >= least_.n_rows && size >= least_.weight;
  }
  template <bool kGini>
  void scan_cuts(std::span<const RankedRow> sorted, std::size_t n_preset,
                 const ClassTally<Count>& tally, Split& best);
  void add_rows(std::span<const RankedRow> rows, Count* counts) const;

  const Impurity<Count>& impurity_;
  std::span<const std::int32_t> labels_;
  std::span<const double> weights_;
  std::size_t n_classes_;
  LeastLeaf least_;
  Buffer<Count> counts_, pooled_counts_;
  LazyTerms entropy_;
};

}  // namespace medfast
