// The best split of a set of rows on one column.
//
// Both impurities, times the number of rows n, depend on the class counts only through a sum S of
// one term per count: entropy is n ln n - S with terms k ln k, and Gini is n - S / n with terms
// k^2. Moving a row across a cut changes one term on each side, so a cut costs the same for any
// number of classes. The terms are rounded to a grid on which their sums are exact: splits with the
// same counts then tie exactly, whichever column or order they came from.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "columns/sorted_column.hpp"
#include "medfast/tree.hpp"

namespace medfast {

class Impurity {
 public:
  Impurity(SplitCriterion criterion, std::size_t n_rows);

  bool is_gini() const { return is_gini_; }
  const double* terms() const { return terms_.data(); }
  double sum_terms(std::span<const std::uint32_t> counts) const;

  // The impurity times the number of rows; entropy is in nats.
  double total(std::size_t n_rows, double term_sum) const {
    const auto size = static_cast<double>(n_rows);
    return is_gini_ ? size - term_sum / size : terms_[n_rows] - term_sum;
  }

 private:
  bool is_gini_;
  std::vector<double> terms_;
};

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

// The class counts of the rows being split.
struct ClassTally {
  std::vector<std::uint32_t> counts;
  double term_sum = 0;
};

// The rows at the front of `sorted` that share its first rank.
std::span<const RankedRow> first_run(std::span<const RankedRow> sorted);

// Holds one thread's scratch space.
class SplitFinder {
 public:
  SplitFinder(const Impurity& impurity, std::span<const std::int32_t> labels, std::size_t n_classes,
              std::size_t min_leaf);

  void count_classes(std::span<const RankedRow> rows, ClassTally& tally) const;

  // Missing values are tried on either side of each cut, and alone against the rest.
  Split best_cut(std::span<const RankedRow> sorted, const ClassTally& tally);

  // A branch for each category with at least min_leaf rows.
  Split by_category(std::span<const RankedRow> sorted);

 private:
  template <bool kGini>
  void scan_cuts(std::span<const RankedRow> sorted, std::size_t n_preset, const ClassTally& tally,
                 Split& best);
  double add_rows(std::span<const RankedRow> rows, std::uint32_t* counts) const;

  const Impurity& impurity_;
  std::span<const std::int32_t> labels_;
  std::size_t n_classes_, min_leaf_;
  Buffer<std::uint32_t> counts_, pooled_counts_;
};

}  // namespace medfast
