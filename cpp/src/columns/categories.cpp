#include "medfast/categories.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>

#include "columns/search.hpp"
#include "runtime/check.hpp"
#include "runtime/parallel.hpp"

namespace medfast {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kOperationsPerValue = 8;
constexpr std::size_t kBlockRows = 128;
// Neighbouring columns share cache lines, so they are read together.
constexpr std::size_t kColumnsPerTask = 12;

// Collects a column's values. A small cache of recent ones keeps most repeats out of the sort.
class DistinctValues {
 public:
  DistinctValues() { recent_.fill(std::bit_cast<std::uint64_t>(kNaN)); }

  void add(double value) {
    const auto bits = std::bit_cast<std::uint64_t>(value);
    std::uint64_t& slot = recent_[(bits ^ bits >> 32) * 0x9e3779b97f4a7c15 >> (64 - kCacheBits)];
    if (slot == bits || std::isnan(value)) return;
    slot = bits;
    values_.push_back(value + 0.0);
  }

  // Merges the values added since the last call into the sorted ones.
  void tidy() {
    const auto added = values_.begin() + static_cast<std::ptrdiff_t>(n_sorted_);
    std::sort(added, values_.end());
    std::inplace_merge(values_.begin(), added, values_.end());
    values_.erase(std::unique(values_.begin(), values_.end()), values_.end());
    n_sorted_ = values_.size();
  }
  bool is_untidy() const { return values_.size() - n_sorted_ > 4096 + n_sorted_ / 8; }
  std::vector<double> take() { return std::move(values_); }

 private:
  static constexpr int kCacheBits = 10;
  std::array<std::uint64_t, 1 << kCacheBits> recent_;
  std::vector<double> values_;
  std::size_t n_sorted_ = 0;
};

double code_of(double value, std::span<const double> categories) {
  const std::size_t code = count_below(categories, value);
  return code < categories.size() && categories[code] == value ? static_cast<double>(code) : kNaN;
}

// Runs task(begin, end) over blocks of rows that fit in the cache.
template <class Task>
void for_row_blocks(MatrixView<const double> rows, std::span<const std::int32_t> columns,
                    std::size_t n_lists, const Execution& execution, Task task) {
  require(all_below(columns, rows.n_columns) && n_lists == columns.size(),
          "the categories do not fit the rows");
  Job job(execution);
  const int n_threads = job.threads_for(kOperationsPerValue * rows.size());
  job.parallel_blocks(rows.n_rows, 4 * kBlockRows, n_threads,
                      [&](auto begin, auto end, int) { task(begin, end); });
}

}  // namespace

std::vector<std::vector<double>> find_categories(MatrixView<const double> rows,
                                                 std::span<const std::int32_t> columns,
                                                 const Execution& execution) {
  require(all_below(columns, rows.n_columns), "a categorical column is not in the rows");
  std::vector<std::vector<double>> categories(columns.size());
  Job job(execution);
  const int n_threads = job.threads_for(kOperationsPerValue * rows.n_rows * columns.size());
  job.parallel_blocks(columns.size(), kColumnsPerTask, n_threads, [&](auto begin, auto end, int) {
    std::vector<DistinctValues> found(end - begin);
    for (std::size_t first = 0; first < rows.n_rows; first += kBlockRows) {
      const std::size_t last = std::min(first + kBlockRows, rows.n_rows);
      for (std::size_t index = begin; index < end; ++index) {
        DistinctValues& values = found[index - begin];
        for (std::size_t row = first; row < last; ++row) values.add(rows.row(row)[columns[index]]);
        if (last < rows.n_rows && !values.is_untidy()) continue;
        values.tidy();
        job.checkpoint();
      }
      job.checkpoint();
    }
    for (auto index = begin; index < end; ++index) categories[index] = found[index - begin].take();
  });
  return categories;
}

bool are_coded(MatrixView<const double> rows, std::span<const std::int32_t> columns,
               std::span<const std::span<const double>> categories, const Execution& execution) {
  std::atomic<bool> any_differs = false;
  for_row_blocks(rows, columns, categories.size(), execution, [&](auto begin, auto end) {
    for (std::size_t index = 0; index < columns.size() && !any_differs; ++index) {
      bool differs = false;
      for (std::size_t row = begin; row < end; ++row) {
        const double value = rows.row(row)[columns[index]];
        const double code = code_of(value, categories[index]);
        differs |= (code != value) & !std::isnan(value);
      }
      if (differs) any_differs = true;
    }
  });
  return !any_differs;
}

void code_categories(MatrixView<const double> rows, std::span<const std::int32_t> columns,
                     std::span<const std::span<const double>> categories, MatrixView<double> coded,
                     const Execution& execution) {
  require(coded.n_rows == rows.n_rows && coded.n_columns == rows.n_columns,
          "there must be room for every row");
  for_row_blocks(rows, columns, categories.size(), execution, [&](auto begin, auto end) {
    std::copy(rows.row(begin), rows.row(end), coded.row(begin));
    for (std::size_t index = 0; index < columns.size(); ++index) {
      for (std::size_t row = begin; row < end; ++row) {
        double& value = coded.row(row)[columns[index]];
        value = code_of(value, categories[index]);
      }
    }
  });
}

}  // namespace medfast
