#include <numeric>

#include "columns/sorted_column.hpp"
#include "medfast/fisher.hpp"
#include "runtime/check.hpp"

namespace medfast {
namespace {

// Associations that are closer than this differ only by rounding.
constexpr double kRounding = 1e-10;

// For a yes or no, Wilks' lambda is 1 - chi^2 / n. If b of all n rows lie below the cut, and b_k of
// class k's n_k, then chi^2 / n = (n * sum(b_k^2 / n_k) - b^2) / (b * (n - b)).
double best_cut(std::span<const ColumnSorter::Item> sorted, std::span<const std::int32_t> labels,
                std::size_t n_classes, std::span<const double> weights) {
  if (sorted.empty()) return 0;
  std::vector<double> sizes(n_classes), below(n_classes);
  const auto weight_of = [&](const auto& item) { return weights.empty() ? 1 : weights[item.row]; };
  for (const auto& item : sorted) sizes[labels[item.row]] += weight_of(item);
  const double n_rows = std::reduce(sizes.begin(), sizes.end());
  double cut = sorted[0].value(), best = -1, squares = 0, n_below = 0;
  for (std::size_t end = 1; end < sorted.size(); ++end) {
    const std::int32_t label = labels[sorted[end - 1].row];
    const double weight = weight_of(sorted[end - 1]);
    squares += weight * (2 * below[label] + weight) / sizes[label];
    below[label] += weight;
    n_below += weight;
    if (sorted[end].key == sorted[end - 1].key) continue;
    // With next to no weight above the cut, the association would be all rounding error.
    if (n_rows - n_below < kRounding * n_rows) break;
    const double association =
        (n_rows * squares - n_below * n_below) / (n_below * (n_rows - n_below));
    if (!(association > best + kRounding)) continue;
    best = association;
    cut = cut_between(sorted[end - 1].value(), sorted[end].value());
  }
  return cut;
}

}  // namespace

std::vector<double> fisher_cuts(MatrixView<const double> rows, std::span<const std::int32_t> labels,
                                std::size_t n_classes, const Execution& execution,
                                std::span<const double> weights) {
  require_labelled(rows, labels, n_classes);
  require_weights(weights, rows.n_rows);
  std::vector<double> cuts(rows.n_columns);
  Job job(execution);
  std::vector<ColumnSorter> sorters(job.threads_for(16.0 * rows.size()));
  job.parallel_for(rows.n_columns, static_cast<int>(sorters.size()), [&](auto column, int thread) {
    cuts[column] =
        best_cut(sorters[thread].sort_known(rows, column, job), labels, n_classes, weights);
    job.advance(1.0 / rows.n_columns);
  });
  return cuts;
}

}  // namespace medfast
