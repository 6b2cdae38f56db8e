// Gaussian and categorical densities.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "bayes/moments.hpp"
#include "kernels/bayes.hpp"
#include "medfast/bayes.hpp"
#include "runtime/buffer.hpp"
#include "runtime/check.hpp"
#include "runtime/parallel.hpp"

namespace medfast {
namespace {

constexpr std::size_t kMaxParts = 32;
constexpr std::size_t kBlockValues = 1 << 16;

// Cuts the rows into parts that are summarised apart and then merged in order. The cut depends on
// the sizes alone, and the summaries together stay small beside the rows.
std::size_t rows_per_part(MatrixView<const double> rows, std::size_t summary_size) {
  const std::size_t n_parts = rows.size() / std::max(kBlockValues, 8 * summary_size);
  return rows.n_rows / std::clamp<std::size_t>(n_parts, 1, kMaxParts) + 1;
}

// Runs add(begin, end, summary) over the rows, and returns each part's summary.
template <class T, class Add>
std::vector<Buffer<T>> summarise(MatrixView<const double> rows, const Buffer<T>& empty,
                                 const Execution& execution, Add add) {
  const std::size_t part_rows = rows_per_part(rows, empty.size());
  const std::size_t block_rows = kBlockValues / rows.n_columns + 1;
  std::vector<Buffer<T>> parts((rows.n_rows + part_rows - 1) / part_rows);
  Job job(execution);
  job.parallel_blocks(rows.n_rows, part_rows, job.threads_for(2.0 * rows.size()),
                      [&](std::size_t begin, std::size_t end, int) {
                        Buffer<T>& summary = parts[begin / part_rows] = empty;
                        for (std::size_t first = begin; first < end; first += block_rows) {
                          job.checkpoint();
                          add(first, std::min(first + block_rows, end), summary.data());
                        }
                        job.advance(1.0 / parts.size());
                      });
  return parts;
}

}  // namespace

void fit_gaussians(MatrixView<const double> rows, std::span<const std::int32_t> labels,
                   MatrixView<double> means, MatrixView<double> variances,
                   const Execution& execution, const BayesBatch& batch) {
  const std::size_t n_classes = means.n_rows, n_columns = rows.n_columns;
  require_labelled(rows, labels, n_classes);
  require(means.n_columns == n_columns && variances.n_columns == n_columns &&
              variances.n_rows == n_classes,
          "means and variances must be classes x columns");
  require_batch(batch, rows.n_rows, 3 * means.size());
  Buffer<double> empty(n_classes * 4 * n_columns, 0.0);
  for (std::size_t label = 0; label < n_classes; ++label) {
    std::fill_n(&empty[label * 4 * n_columns], n_columns, std::numeric_limits<double>::quiet_NaN());
  }
  const auto parts = summarise(rows, empty, execution, [&](auto begin, auto end, double* sums) {
    const double* weights = batch.weights.empty() ? nullptr : &batch.weights[begin];
    bayes_kernels().add_moments(rows.row(begin), &labels[begin], weights, end - begin, n_columns,
                                sums);
  });

  std::vector<Moments> classes(n_classes);
  for (std::size_t column = 0; column < n_columns; ++column) {
    Moments all;
    for (std::size_t label = 0; label < n_classes; ++label) {
      classes[label] = Moments::load(batch.summary, label * n_columns + column);
      for (const auto& part : parts) {
        const double* sums = &part[label * 4 * n_columns + column];
        const double count = sums[n_columns], sum = sums[2 * n_columns];
        classes[label].add({count, sums[0] + sum / count, sums[3 * n_columns] - sum / count * sum});
      }
      classes[label].store(batch.summary, label * n_columns + column);
      all.add(classes[label]);
    }
    const double spread = all.variance();
    for (std::size_t label = 0; label < n_classes; ++label) {
      const Moments& own = classes[label];
      const double variance = spread > 0 ? own.variance() : 0;
      means.row(label)[column] = own.count > 0 ? own.mean : all.mean;
      variances.row(label)[column] = variance > 0 ? variance : spread / (own.count + 1);
    }
  }
}

std::vector<double> fit_category_log_probabilities(
    MatrixView<const double> rows, std::span<const std::int32_t> labels, std::size_t n_classes,
    std::span<const std::int32_t> columns, std::span<const std::int32_t> n_categories, double alpha,
    const Execution& execution, const BayesBatch& batch) {
  require_labelled(rows, labels, n_classes);
  require(all_below(columns, rows.n_columns) && n_categories.size() == columns.size() &&
              all_below(n_categories, INT32_MAX),
          "the categorical columns do not fit the rows");
  require(alpha > 0 && alpha < 1e100, "alpha must be above 0 and below 1e100");
  const auto n_codes = std::accumulate(n_categories.begin(), n_categories.end(), std::size_t{0});
  require(static_cast<double>(n_codes) * n_classes <= 1e9, "there are too many categories");
  require_batch(batch, rows.n_rows, n_codes * n_classes);
  std::vector<double> table(n_codes * n_classes, alpha), totals;
  for (std::size_t cell = 0; cell < batch.summary.size(); ++cell)
    table[cell] += batch.summary[cell];
  const auto count = [&](auto weight_of) {
    const Buffer<decltype(weight_of(0))> empty(table.size(), 0);
    const auto parts = summarise(rows, empty, execution, [&](auto begin, auto end, auto* part) {
      for (std::size_t row = begin; row < end; ++row) {
        auto* counts = part + labels[row];
        const auto weight = weight_of(row);
        for (std::size_t index = 0; index < columns.size(); ++index) {
          const double code = rows.row(row)[columns[index]];
          const std::int32_t size = n_categories[index];
          if (code >= 0 && code < size)
            counts[static_cast<std::int32_t>(code) * n_classes] += weight;
          counts += size * n_classes;
        }
      }
    });
    for (const auto& part : parts) {
      for (std::size_t cell = 0; cell < table.size(); ++cell) table[cell] += part[cell];
      for (std::size_t cell = 0; cell < batch.summary.size(); ++cell)
        batch.summary[cell] += part[cell];
    }
  };
  batch.weights.empty() ? count([](std::size_t) { return std::uint32_t{1}; })
                        : count([&](std::size_t row) { return batch.weights[row]; });

  double* cells = table.data();
  for (const std::size_t size : n_categories) {
    totals.assign(n_classes, 0);
    for (std::size_t cell = 0; cell < size * n_classes; ++cell)
      totals[cell % n_classes] += cells[cell];
    for (std::size_t cell = 0; cell < size * n_classes; ++cell) {
      cells[cell] = std::log(cells[cell] / totals[cell % n_classes]);
    }
    cells += size * n_classes;
  }
  return table;
}

}  // namespace medfast
