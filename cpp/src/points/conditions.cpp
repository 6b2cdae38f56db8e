#include "points/conditions.hpp"

#include <array>
#include <cmath>
#include <numeric>

#include "columns/search.hpp"
#include "points/cutoffs.hpp"
#include "runtime/check.hpp"
#include "runtime/random.hpp"

namespace medfast::points {
namespace {

// Cut-offs are found from this many rows of a longer table.
constexpr size_t kSampleRows = 4096;
constexpr size_t kMostLevels = 250;
// With fewer missing values than this, they go with the majority, as a median would.
constexpr double kLeastMissing = 10;
// A level's risk is drawn towards the overall one by this many patients.
constexpr double kPseudoCount = 10;
// A prior would make this 1, but neighbouring cut-offs are far from independent tries.
constexpr double kPricePerLog = 0.4;
// Neighbouring columns, which share cache lines, are binned together.
constexpr size_t kBand = 8, kBlockRows = 2048;

// The rows from which cut-offs are found.
struct CutoffSample {
  CutoffSample(MatrixView<const double> table, const Cohort& cohort) : rows(table) {
    if (cohort.size() == table.n_rows && cohort.size() <= kSampleRows) {
      weights = cohort.weights;
      return;
    }
    // One row from each of equal runs, at random so that no period in the table is followed.
    const size_t count = std::min(cohort.size(), kSampleRows);
    Random random(0);
    values.resize(count * table.n_columns);
    for (size_t run = 0; run < count; ++run) {
      const size_t first = run * cohort.size() / count, end = (run + 1) * cohort.size() / count;
      const size_t place = first + random.below(end - first);
      std::copy_n(table.row(cohort.rows[place]), table.n_columns, &values[run * table.n_columns]);
      weights.push_back(cohort.weights[place]);
    }
    rows = {values.data(), count, table.n_columns};
  }

  Buffer<double> values;
  MatrixView<const double> rows;
  Vector weights;
};

// A condition on known values, and the logarithm of the number that are as simple.
struct Run {
  size_t first, end;
  double log_rivals;
};

std::vector<Run> cut_measurement(const std::vector<Cutoff>& cutoffs, CutColumn& column) {
  std::vector<Run> runs;
  column.n_bins = cutoffs.size() + 2;
  // How many have at most each number of half digits.
  std::array<int, kMostHalfDigits + 1> as_round = {};
  for (const Cutoff& cutoff : cutoffs) ++as_round[cutoff.half_digits];
  std::partial_sum(as_round.begin(), as_round.end(), as_round.begin());
  runs.reserve(cutoffs.size());
  column.cutoffs.reserve(cutoffs.size());
  for (const Cutoff& cutoff : cutoffs) {
    column.cutoffs.push_back(cutoff.value);
    runs.push_back(
        {column.cutoffs.size() + 1, column.n_bins, std::log(as_round[cutoff.half_digits])});
  }
  return runs;
}

// Each level alone, and the riskiest two, three and so on.
std::vector<Run> order_levels(MatrixView<const double> rows, size_t index, size_t n_levels,
                              const Cohort& cohort, CutColumn& column) {
  Vector weights(n_levels), events(n_levels);
  for (size_t row = 0; row < cohort.size(); ++row) {
    const double code = rows.row(cohort.rows[row])[index];
    if (std::isnan(code)) continue;
    require(code >= 0 && code < n_levels && code == std::floor(code),
            "a category is not a code below its column's number of levels");
    weights[static_cast<size_t>(code)] += cohort.weights[row];
    events[static_cast<size_t>(code)] += cohort.weights[row] * cohort.labels[row];
  }
  std::vector<size_t> codes(n_levels);
  std::iota(codes.begin(), codes.end(), size_t{0});
  std::erase_if(codes, [&](size_t code) { return weights[code] == 0; });
  std::ranges::stable_sort(codes, std::greater(), [&](size_t code) { return weights[code]; });
  codes.resize(std::min(codes.size(), kMostLevels));
  const double overall = std::accumulate(events.begin(), events.end(), 0.0) /
                         std::accumulate(weights.begin(), weights.end(), 0.0);
  std::ranges::stable_sort(codes, {}, [&](size_t code) {
    return (events[code] + kPseudoCount * overall) / (weights[code] + kPseudoCount);
  });

  const size_t count = codes.size();
  column.n_bins = count + 1;
  column.bin_of_code.resize(n_levels);
  for (size_t place = 0; place < count; ++place) column.bin_of_code[codes[place]] = place + 1;
  if (count < 2) return {};
  if (count == 2) return {{2, 3, 0}};
  std::vector<Run> runs;
  for (size_t bin = 1; bin <= count; ++bin) runs.push_back({bin, bin + 1, std::log(count)});
  double log_subsets = std::log(count);
  for (size_t size = 2; size + 2 <= count; ++size) {
    log_subsets += std::log((count + 1.0 - size) / size);
    runs.push_back({count + 1 - size, count + 1, log_subsets});
  }
  return runs;
}

std::uint8_t bin_of(const CutColumn& column, double value) {
  if (std::isnan(value)) return 0;
  if (!column.bin_of_code.empty()) return column.bin_of_code[static_cast<size_t>(value)];
  const size_t below = count_below(column.cutoffs, value);
  return 1 + below + (below < column.cutoffs.size() && column.cutoffs[below] == value);
}

// Decides, for each run, what a missing value may do.
void list_conditions(std::uint32_t index, const std::vector<Run>& runs, const std::uint8_t* bins,
                     const Cohort& cohort, CutColumn& column) {
  // The weight in the bins below each.
  Vector below(column.n_bins + 1);
  for (size_t row = 0; row < cohort.size(); ++row) below[bins[row] + 1] += cohort.weights[row];
  std::partial_sum(below.begin(), below.end(), below.begin());
  const double missing = below[1], known = below.back() - missing;
  const auto add = [&](const Run& run, bool if_missing, double log_choices) {
    column.conditions.push_back({index, static_cast<std::uint8_t>(run.first),
                                 static_cast<std::uint8_t>(run.end), if_missing,
                                 kPricePerLog * (run.log_rivals + log_choices)});
  };
  const bool can_learn_missing = missing >= kLeastMissing && known > 0;
  column.conditions.reserve(can_learn_missing ? 2 * runs.size() + 1 : runs.size());
  for (const Run& run : runs) {
    const bool is_majority = below[run.end] - below[run.first] > known * (0.5 + 1e-12);
    add(run, is_majority, 0);
    if (can_learn_missing) add(run, !is_majority, std::log(2));
  }
  if (can_learn_missing) add({1, 1, 0}, true, std::log(2));
}

}  // namespace

ConditionTable::ConditionTable(MatrixView<const double> rows,
                               std::span<const std::int32_t> n_levels, const Cohort& cohort,
                               Job& job)
    : n_rows_(cohort.size()), columns_(rows.n_columns), bins_(n_rows_ * rows.n_columns) {
  const CutoffSample sample(rows, cohort);
  const int n_threads = job.threads_for(10.0 * bins_.size() + 30.0 * sample.rows.size());
  std::vector<ColumnSorter> sorters(n_threads);
  job.parallel_blocks(n_columns(), kBand, n_threads, [&](size_t begin, size_t end, int thread) {
    std::array<std::vector<Run>, kBand> runs;
    for (size_t j = begin; j < end; ++j) {
      if (n_levels[j] > 0) {
        job.checkpoint();
        runs[j - begin] = order_levels(rows, j, n_levels[j], cohort, columns_[j]);
      } else {
        const auto sorted = sorters[thread].sort_known(sample.rows, j, job);
        runs[j - begin] = cut_measurement(round_cutoffs(sorted, sample.weights), columns_[j]);
      }
    }
    for (size_t first = 0; first < n_rows_; first += kBlockRows) {
      job.checkpoint();
      const size_t last = std::min(first + kBlockRows, n_rows_);
      for (size_t j = begin; j < end; ++j) {
        std::uint8_t* out = &bins_[j * n_rows_];
        for (size_t row = first; row < last; ++row) {
          out[row] = bin_of(columns_[j], rows.row(cohort.rows[row])[j]);
        }
      }
    }
    for (size_t j = begin; j < end; ++j) {
      list_conditions(static_cast<std::uint32_t>(j), runs[j - begin], bins(j), cohort, columns_[j]);
    }
  });
}

}  // namespace medfast::points
