// Columns are binned, and then chosen by a forward best-first search on leave-one-out accuracy.
// A step groups the rows by the columns in hand once; each further column then costs one pass.
#include "medfast/decision_table.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "columns/row_weights.hpp"
#include "columns/search.hpp"
#include "rules/discretise.hpp"
#include "runtime/check.hpp"

namespace medfast {
namespace {

using Columns = std::vector<std::int32_t>;

constexpr std::size_t kBlockRows = 1024;

std::int32_t bin_of(std::span<const double> cuts, double value) {
  return std::isnan(value) ? -1 : static_cast<std::int32_t>(count_below(cuts, value));
}

// Rows in lexical order of their bins, and where each run of equal ones ends.
struct Groups {
  std::vector<std::uint32_t> rows, ends;
};

// `Count` is as in tree/exact/split.hpp.
template <class Count>
class TableSearch {
 public:
  TableSearch(MatrixView<const double> rows, std::span<const std::int32_t> labels,
              std::size_t n_classes, std::span<const std::int32_t> n_categories,
              std::span<const double> weights, Job& job)
      : n_rows_(rows.n_rows),
        n_classes_(n_classes),
        labels_(labels),
        weights_(weights),
        are_copies_(
            std::ranges::all_of(weights, [](double each) { return each == std::floor(each); })),
        job_(job),
        n_threads_(job.threads_for(16.0 * rows.size())),
        cuts_(rows.n_columns),
        slots_(rows.size()),
        by_size_(n_classes),
        counts_(n_threads_) {
    // Of equally large classes the one seen last leads, so that their names choose no column.
    std::vector<std::pair<Count, std::size_t>> sizes(n_classes);
    for (std::size_t row = 0; row < n_rows_; ++row) {
      sizes[labels[row]] = {sizes[labels[row]].first + size_of(row), row};
      total_ += size_of(row);
    }
    std::iota(by_size_.begin(), by_size_.end(), 0);
    std::ranges::stable_sort(by_size_, std::greater(), [&](auto label) { return sizes[label]; });
    bin_columns(rows, n_categories);
  }

  DecisionTable run(std::size_t patience) {
    Columns best;
    Count best_score =
        count_correct(group_by(best), std::vector<std::uint32_t>(n_rows_), 1, counts_[0]);
    // Of equal scores, the set that was found first comes first.
    std::multimap<Count, Columns, std::greater<>> open = {{best_score, best}};
    std::set<Columns> seen;
    for (std::size_t n_stale = 0; n_stale < patience && !open.empty();) {
      const Columns current = std::move(open.extract(open.begin()).mapped());
      std::vector<std::pair<std::int32_t, const Columns*>> candidates;
      for (const std::int32_t column : varying_) {
        if (std::ranges::binary_search(current, column)) continue;
        Columns wider = current;
        wider.insert(std::ranges::lower_bound(wider, column), column);
        const auto [entry, is_new] = seen.insert(std::move(wider));
        if (is_new) candidates.emplace_back(column, &*entry);
      }
      const Groups groups = group_by(current);
      std::vector<Count> scores(candidates.size());
      job_.parallel_for(candidates.size(), n_threads_, [&](std::size_t index, int thread) {
        const std::size_t column = candidates[index].first;
        scores[index] = count_correct(groups, slots(column), n_slots(column), counts_[thread]);
      });
      ++n_stale;
      for (std::size_t index = 0; index < candidates.size(); ++index) {
        open.emplace(scores[index], *candidates[index].second);
        if (scores[index] <= best_score) continue;
        best = *candidates[index].second;
        best_score = scores[index];
        n_stale = 0;
      }
    }
    return tabulate(best, best_score);
  }

 private:
  Count size_of(std::size_t row) const {
    if constexpr (kWeighs<Count>)
      return weights_[row];
    else
      return 1;
  }
  // A row's slot is its bin plus one, which makes room for missing values.
  std::span<std::uint32_t> slots(std::size_t column) {
    return {&slots_[column * n_rows_], n_rows_};
  }
  std::size_t n_slots(std::size_t column) const { return cuts_[column].size() + 2; }

  void bin_columns(MatrixView<const double> rows, std::span<const std::int32_t> n_categories) {
    const Impurity<Count> entropy(SplitCriterion::entropy, total_);
    std::vector<ColumnSorter> sorters(n_threads_);
    job_.parallel_for(rows.n_columns, n_threads_, [&](std::size_t column, int thread) {
      auto& cuts = cuts_[column];
      for (std::int32_t code = 1; code < n_categories[column]; ++code) cuts.push_back(code - 0.5);
      if (n_categories[column] == 0) {
        Buffer<RankedRow> sorted(n_rows_);
        sorted.resize(sorters[thread].sort(rows, column, sorted, job_));
        SplitFinder<Count> finder(entropy, labels_, weights_, n_classes_);
        for (const std::size_t start : entropy_bins(sorted, entropy, finder, job_)) {
          cuts.push_back(cut_between(rows.row(sorted[start - 1].row)[column],
                                     rows.row(sorted[start].row)[column]));
        }
      }
      for (std::size_t row = 0; row < n_rows_; ++row) {
        slots(column)[row] = bin_of(cuts, rows.row(row)[column]) + 1;
      }
    });
    for (std::size_t column = 0; column < rows.n_columns; ++column) {
      const auto [least, most] = std::ranges::minmax(slots(column));
      if (least != most) varying_.push_back(static_cast<std::int32_t>(column));
    }
  }

  Groups group_by(const Columns& columns) {
    Groups groups{std::vector<std::uint32_t>(n_rows_), {}};
    std::iota(groups.rows.begin(), groups.rows.end(), 0);
    std::vector<std::uint32_t> sorted(n_rows_), next;
    for (auto column = columns.rbegin(); column != columns.rend(); ++column) {
      job_.checkpoint();
      const auto slot = slots(*column);
      next.assign(n_slots(*column), 0);
      for (const std::uint32_t value : slot) ++next[value];
      std::exclusive_scan(next.begin(), next.end(), next.begin(), 0u);
      for (const std::uint32_t row : groups.rows) sorted[next[slot[row]]++] = row;
      groups.rows.swap(sorted);
    }
    std::vector<std::uint8_t> differs(n_rows_);
    for (const std::int32_t column : columns) {
      job_.checkpoint();
      const auto slot = slots(column);
      for (std::size_t at = 1; at < n_rows_; ++at) {
        differs[at] |= slot[groups.rows[at]] != slot[groups.rows[at - 1]];
      }
    }
    for (std::uint32_t at = 1; at <= n_rows_; ++at) {
      if (at == n_rows_ || differs[at]) groups.ends.push_back(at);
    }
    return groups;
  }

  // The rows of one entry that are classified correctly when left out; clears its counts. Only the
  // leading class can be, and it must still lead with one row less. Ties go to the larger class,
  // which also covers a row that is alone and falls back on the priors.
  std::size_t take_correct(Count* counts) const {
    std::int64_t first = -1, second = -1;
    const auto n_classes = static_cast<std::int64_t>(n_classes_);
    for (std::int64_t rank = 0; rank < n_classes; ++rank) {
      const std::int64_t standing =
          (std::exchange(counts[by_size_[rank]], 0) + 1) * n_classes - 1 - rank;
      second = std::max(second, std::min(first, standing));
      first = std::max(first, standing);
    }
    return first - n_classes > second ? first / n_classes : 0;
  }

  // The same question for one weighed row, since each takes a different amount with it.
  bool is_correct_without(std::uint32_t row, const Count* counts) const {
    const double leaving = are_copies_ ? 1 : weights_[row];
    const auto left = [&](std::int32_t label) {
      return counts[label] - leaving * (label == labels_[row]);
    };
    return *std::ranges::max_element(by_size_, {}, left) == labels_[row];
  }

  Count count_correct(const Groups& groups, std::span<const std::uint32_t> slot,
                      std::size_t n_slots, Buffer<Count>& counts) {
    counts.assign(round_up(n_slots * n_classes_, 16), 0);
    Buffer<std::uint32_t> used(n_slots + 16), used_by(n_slots + 16, 0);
    Count n_correct = 0;
    for (std::size_t at = 0; const std::uint32_t end : groups.ends) {
      const auto group = std::span(groups.rows).subspan(at, end - at);
      at = end;
      std::size_t n_used = 0;
      for (const std::uint32_t row : group) {
        const std::uint32_t value = slot[row];
        counts[value * n_classes_ + labels_[row]] += size_of(row);
        used[n_used] = value;
        n_used += std::exchange(used_by[value], end) != end;
      }
      if constexpr (kWeighs<Count>) {
        for (const std::uint32_t row : group) {
          n_correct += size_of(row) * is_correct_without(row, &counts[slot[row] * n_classes_]);
        }
        while (n_used > 0) std::fill_n(&counts[used[--n_used] * n_classes_], n_classes_, 0);
      } else {
        while (n_used > 0) n_correct += take_correct(&counts[used[--n_used] * n_classes_]);
      }
    }
    return n_correct;
  }

  DecisionTable tabulate(const Columns& columns, Count n_correct) {
    DecisionTable table{columns, {}, {}, {}, static_cast<double>(n_correct) / total_};
    for (const std::int32_t column : columns) table.cuts.push_back(cuts_[column]);
    const Groups groups = group_by(columns);
    table.class_counts.resize(groups.ends.size() * n_classes_);
    if (kWeighs<Count>) table.class_weights.resize(table.class_counts.size());
    for (std::size_t entry = 0, at = 0; entry < groups.ends.size(); ++entry) {
      for (const auto column : columns) table.keys.push_back(slots(column)[groups.rows[at]] - 1);
      for (; at < groups.ends[entry]; ++at) {
        const std::size_t cell = entry * n_classes_ + labels_[groups.rows[at]];
        ++table.class_counts[cell];
        if (kWeighs<Count>) table.class_weights[cell] += size_of(groups.rows[at]);
      }
    }
    return table;
  }

  const std::size_t n_rows_, n_classes_;
  const std::span<const std::int32_t> labels_;
  const std::span<const double> weights_;
  const bool are_copies_;
  Count total_ = 0;
  Job& job_;
  const int n_threads_;
  std::vector<std::vector<double>> cuts_;
  Buffer<std::uint32_t> slots_;
  Columns varying_;
  // The classes, largest first.
  std::vector<std::int32_t> by_size_;
  std::vector<Buffer<Count>> counts_;
};

}  // namespace

DecisionTable fit_decision_table(MatrixView<const double> rows,
                                 std::span<const std::int32_t> labels, std::size_t n_classes,
                                 std::span<const std::int32_t> n_categories, std::size_t patience,
                                 const Execution& execution, std::span<const double> weights) {
  require_labelled(rows, labels, n_classes);
  require_weights(weights, rows.n_rows);
  require(n_categories.size() == rows.n_columns && all_below(n_categories, INT32_MAX),
          "n_categories must have one count per column");
  Job job(execution);
  if (weights.empty())
    return TableSearch<std::uint32_t>(rows, labels, n_classes, n_categories, {}, job).run(patience);
  const std::vector<double> rounded = exactly_summable(weights);
  return TableSearch<double>(rows, labels, n_classes, n_categories, rounded, job).run(patience);
}

void find_entries(std::span<const std::int32_t> columns,
                  std::span<const std::span<const double>> cuts,
                  MatrixView<const std::int32_t> keys, MatrixView<const double> rows,
                  std::span<std::int32_t> entries, const Execution& execution) {
  require(all_below(columns, rows.n_columns) && cuts.size() == columns.size() &&
              keys.n_columns == columns.size() && keys.n_rows > 0 && entries.size() == rows.n_rows,
          "the decision table's arrays do not fit each other or the rows");
  Job job(execution);
  const int n_threads = job.threads_for(100.0 * rows.n_rows);
  job.parallel_blocks(rows.n_rows, kBlockRows, n_threads, [&](auto begin, auto end, int) {
    Buffer<std::int32_t> key(columns.size());
    const auto key_of = [&](std::size_t entry) { return std::span(keys.row(entry), key.size()); };
    for (std::size_t row = begin; row < end; ++row) {
      for (std::size_t index = 0; index < key.size(); ++index) {
        key[index] = bin_of(cuts[index], rows.row(row)[columns[index]]);
      }
      std::size_t entry = 0;
      for (std::size_t size = keys.n_rows; size > 1; size -= size / 2) {
        if (!std::ranges::lexicographical_compare(key, key_of(entry + size / 2))) entry += size / 2;
      }
      entries[row] = std::ranges::equal(key, key_of(entry)) ? static_cast<std::int32_t>(entry) : -1;
    }
    job.advance(static_cast<double>(end - begin) / rows.n_rows);
  });
}

}  // namespace medfast
