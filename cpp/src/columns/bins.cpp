#include "columns/bins.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "columns/sorted_column.hpp"
#include "runtime/check.hpp"

namespace medfast {
namespace {

using SortedValues = std::span<const ColumnSorter::Item>;

constexpr double kOperationsPerValue = 40;
// A column with up to this many values keeps them apart, however rare they are.
constexpr std::size_t kFewValues = 32;
// A thread's scratch space is as large as this many columns of the table.
constexpr std::size_t kScratchColumns = 6;

// One thread's scratch space: the distinct values of a column, and the rows that have each.
class alignas(64) Binner {
 public:
  ColumnSorter sorter;

  std::size_t count_values(SortedValues sorted, std::span<const double> weights) {
    values_.resize(sorted.size() + 1);
    ends_.resize(sorted.size() + 1);
    std::uint32_t n_values = 0, n_rows = 0;
    std::uint64_t previous = 0;  // the key of no number
    ends_[0] = 0;
    for (const auto& item : sorted) {
      if (!weights.empty() && weights[item.row] == 0) continue;
      n_values += item.key != previous;
      previous = item.key;
      values_[n_values - 1] = item.value();
      ends_[n_values] = ++n_rows;
    }
    return n_values_ = n_values;
  }

  // Each bin aims at an equal share of the rows that are left. Returns the number of bins.
  std::size_t choose_cuts(std::size_t max_bins, std::size_t min_rows, double* cuts) const {
    if (n_values_ <= kFewValues) min_rows = 1;
    std::uint32_t n_bins = 0;
    for (std::size_t first = 0, last; first < n_values_; first = last + 1) {
      const std::uint32_t bins_left = static_cast<std::uint32_t>(max_bins) - n_bins;
      const std::uint32_t share = (ends_[n_values_] - ends_[first] - 1) / bins_left + 1;
      const bool all_fit = n_values_ - first <= bins_left;
      const std::size_t wanted = std::max<std::size_t>(all_fit ? 1 : share, min_rows);
      // A value that could fill a bin alone starts a new one.
      for (last = first; last + 1 < n_values_ && ends_[last + 1] - ends_[first] < wanted &&
                         (rows_with(last + 1) < wanted || bins_left == 1);) {
        ++last;
      }
      cuts[n_bins++] = last + 1 < n_values_ ? cut_between(values_[last], values_[last + 1])
                                            : std::numeric_limits<double>::infinity();
    }
    return n_bins;
  }

  std::size_t choose_categories(std::size_t max_bins, double* codes) const {
    std::vector<std::uint32_t> kept(n_values_);
    std::iota(kept.begin(), kept.end(), 0);
    if (kept.size() > max_bins) {
      std::ranges::stable_sort(kept, std::greater(), [&](auto value) { return rows_with(value); });
      kept.resize(max_bins);
      std::ranges::sort(kept);
    }
    for (const std::uint32_t value : kept) {
      const double code = *codes++ = values_[value];
      require(code >= 0 && code <= INT32_MAX && code == std::floor(code),
              "a categorical column must hold whole numbers from 0 up");
    }
    return kept.size();
  }

 private:
  std::uint32_t rows_with(std::size_t value) const { return ends_[value + 1] - ends_[value]; }

  std::size_t n_values_ = 0;
  Buffer<double> values_;
  // ends_[i] rows have one of the first i values.
  Buffer<std::uint32_t> ends_;
};

// No bin is empty, so from one sorted value to the next there is one cut at most.
void assign_by_cuts(SortedValues sorted, const double* cuts, std::uint8_t* bins) {
  std::size_t below = 0;
  for (const auto& item : sorted) {
    below += item.value() > cuts[below];
    bins[item.row] = static_cast<std::uint8_t>(below + 1);
  }
}

void assign_by_codes(SortedValues sorted, std::span<const double> codes, std::uint8_t* bins) {
  std::size_t below = 0;
  for (const auto& item : sorted) {
    below += below + 1 < codes.size() && item.value() > codes[below];
    if (item.value() == codes[below]) bins[item.row] = static_cast<std::uint8_t>(below + 1);
  }
}

}  // namespace

BinnedTable::BinnedTable(MatrixView<const double> rows, std::span<const bool> is_categorical,
                         std::span<const double> weights, std::size_t max_bins,
                         std::size_t min_bin_rows, Job& job)
    : n_rows_(rows.n_rows),
      max_bins_(std::min(max_bins, std::max(rows.n_rows / min_bin_rows, kFewValues))),
      columns_(rows.n_columns) {
  require(is_categorical.size() == rows.n_columns, "is_categorical must have one entry per column");
  require(max_bins >= 2 && max_bins <= kMaxBins, "max_bins must be from 2 to 255");
  bins_.resize(rows.size());
  edges_.resize(rows.n_columns * max_bins_);
  const auto affordable =
      static_cast<int>(2 + std::min(rows.n_columns / kScratchColumns, kMaxBins));
  const int n_threads = std::min(job.threads_for(kOperationsPerValue * rows.size()), affordable);
  std::vector<Binner> binners(n_threads);

  const auto bin_column = [&](std::size_t index, Binner& binner) {
    const SortedValues sorted = binner.sorter.sort_known(rows, index, job);
    const std::size_t n_values = binner.count_values(sorted, weights);
    double* edges = &edges_[index * max_bins_];
    std::uint8_t* bins = &bins_[index * n_rows_];
    std::fill_n(bins, n_rows_, 0);
    BinnedColumn& column = columns_[index];
    column.is_categorical = is_categorical[index] && n_values > 2;
    if (column.is_categorical) {
      column.n_bins = static_cast<std::uint32_t>(binner.choose_categories(max_bins_, edges));
      assign_by_codes(sorted, {edges, column.n_bins}, bins);
    } else if (n_values > 0) {
      column.n_bins =
          static_cast<std::uint32_t>(binner.choose_cuts(max_bins_, min_bin_rows, edges));
      assign_by_cuts(sorted, edges, bins);
    }
    column.has_missing = std::find(bins, bins + n_rows_, 0) != bins + n_rows_;
  };
  // On a wide table a task takes neighbouring columns, which share cache lines.
  const std::size_t per_task = rows.n_columns > 256 && rows.n_rows < 50'000 ? 16 : 1;
  job.parallel_blocks(rows.n_columns, per_task, n_threads, [&](auto index, auto end, int thread) {
    for (; index < end; ++index) bin_column(index, binners[thread]);
  });
}

}  // namespace medfast
