#include "medfast/soft_set.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "columns/row_weights.hpp"
#include "columns/search.hpp"
#include "columns/sorted_column.hpp"
#include "runtime/check.hpp"

namespace medfast {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kFenceWidth = 1.5;
constexpr std::size_t kBlockRows = 256;

// One class's known values in a column, in order.
struct ClassValues {
  std::vector<double> values;
  // The weight up to and including each value. Empty where each weighs 1.
  std::vector<double> reached;

  double weight_before(std::size_t index) const {
    return reached.empty() || index == 0 ? static_cast<double>(index) : reached[index - 1];
  }
  double total() const { return weight_before(values.size()); }
  double weight_within(double low, double high) const {
    return weight_before(std::ranges::upper_bound(values, high) - values.begin()) -
           weight_before(std::ranges::lower_bound(values, low) - values.begin());
  }

  // The mean of the values over one unit of weight. With whole weights that is NumPy's
  // interpolation between neighbours.
  double quantile(double level) const {
    if (values.empty()) return std::numeric_limits<double>::quiet_NaN();
    const double start = level * std::max(total() - 1, 0.0), end = std::min(start + 1, total());
    std::size_t index = reached.empty()
                            ? static_cast<std::size_t>(start)
                            : std::ranges::upper_bound(reached, start) - reached.begin();
    double mean = values[index];
    while (++index < values.size() && weight_before(index) < end) {
      const double upto = std::min(weight_before(index + 1), end);
      mean = std::lerp(mean, values[index], (upto - weight_before(index)) / (upto - start));
    }
    return mean;
  }
};

// The values in (first, second] meet the condition.
std::pair<double, double> open_below(double low, double high) {
  return {std::nextafter(low, -kInfinity), high};
}

void describe_column(const std::vector<ClassValues>& classes, std::size_t condition, SoftSet& set) {
  for (const auto& own : classes) {
    const double first = own.quantile(0.25), third = own.quantile(0.75);
    for (const double margin : {0.0, kFenceWidth * (third - first)}) {
      const double low = set.low[condition] = first - margin;
      const double high = set.high[condition] = third + margin;
      double* memberships = &set.memberships[condition++ * classes.size()];
      if (own.values.empty()) continue;
      double n_met = 0, n_known = 0;
      for (std::size_t label = 0; label < classes.size(); ++label) {
        memberships[label] = classes[label].weight_within(low, high);
        n_met += memberships[label];
        n_known += classes[label].total();
      }
      for (std::size_t label = 0; label < classes.size(); ++label) {
        memberships[label] = (memberships[label] + n_met / n_known) / (classes[label].total() + 1);
      }
    }
  }
}

}  // namespace

SoftSet fit_soft_set(MatrixView<const double> rows, std::span<const std::int32_t> labels,
                     std::size_t n_classes, const Execution& execution,
                     std::span<const double> weights) {
  require_labelled(rows, labels, n_classes);
  require_weights(weights, rows.n_rows);
  const std::vector<double> rounded = exactly_summable(weights);
  require(
      static_cast<double>(rows.n_columns) * n_classes * n_classes <= 5e7,
      "too many classes for a soft set: columns times classes squared may be at most 50 million");
  const std::size_t per_column = 2 * n_classes;
  SoftSet set;
  set.low.resize(rows.n_columns * per_column);
  set.high.resize(set.low.size());
  set.memberships.resize(set.low.size() * n_classes);

  struct Scratch {
    ColumnSorter sorter;
    std::vector<ClassValues> classes;
  };
  Job job(execution);
  std::vector<Scratch> scratch(job.threads_for(16.0 * rows.size()));
  job.parallel_for(rows.n_columns, static_cast<int>(scratch.size()), [&](auto column, int thread) {
    auto& [sorter, classes] = scratch[thread];
    classes.resize(n_classes);
    for (auto& own : classes) own.values.clear(), own.reached.clear();
    for (const auto& item : sorter.sort_known(rows, column, job)) {
      ClassValues& own = classes[labels[item.row]];
      if (!rounded.empty()) own.reached.push_back(own.total() + rounded[item.row]);
      own.values.push_back(item.value());
    }
    describe_column(classes, column * per_column, set);
    job.advance(1.0 / rows.n_columns);
  });
  return set;
}

ChoiceTable::Cells ChoiceTable::cells_of(std::span<const double> low, std::span<const double> high,
                                         const double* if_met, const double* if_failed) const {
  Cells cells;
  for (std::size_t condition = 0; condition < low.size(); ++condition) {
    if (!(low[condition] <= high[condition])) continue;
    const auto [after, last] = open_below(low[condition], high[condition]);
    cells.edges.insert(cells.edges.end(), {after, last});
  }
  std::ranges::sort(cells.edges);
  // First the changes from cell to cell, then their running sum.
  cells.weights.resize((cells.edges.size() + 1) * n_classes_);
  for (std::size_t condition = 0; condition < low.size(); ++condition) {
    if (!(low[condition] <= high[condition])) continue;
    const auto [after, last] = open_below(low[condition], high[condition]);
    double* entering = &cells.weights[(count_below(cells.edges, after) + 1) * n_classes_];
    double* leaving = &cells.weights[(count_below(cells.edges, last) + 1) * n_classes_];
    for (std::size_t label = 0, at = condition * n_classes_; label < n_classes_; ++label, ++at) {
      cells.weights[label] += if_failed[at];
      entering[label] += if_met[at] - if_failed[at];
      leaving[label] -= if_met[at] - if_failed[at];
    }
  }
  for (std::size_t at = n_classes_; at < cells.weights.size(); ++at) {
    cells.weights[at] += cells.weights[at - n_classes_];
  }
  return cells;
}

ChoiceTable::ChoiceTable(MatrixView<const double> low, MatrixView<const double> high,
                         MatrixView<const double> if_met, MatrixView<const double> if_failed,
                         const Execution& execution)
    : n_classes_(if_met.n_columns), columns_(low.n_rows) {
  const std::size_t per_column = low.n_columns;
  require(high.n_rows == low.n_rows && high.size() == low.size() && if_met.n_rows == low.size() &&
              n_classes_ > 0 && if_failed.size() == if_met.size(),
          "the soft set's arrays do not fit each other");
  Job job(execution);
  job.parallel_for(low.n_rows, job.threads_for(8.0 * if_met.size()), [&](auto column, int) {
    const std::size_t first = column * per_column * n_classes_;
    columns_[column] = cells_of({low.row(column), per_column}, {high.row(column), per_column},
                                if_met.data + first, if_failed.data + first);
  });
}

void ChoiceTable::look_up(MatrixView<const double> rows, MatrixView<double> choices,
                          const Execution& execution) const {
  const std::size_t n_classes = choices.n_columns;
  require(
      rows.n_columns == columns_.size() && n_classes == n_classes_ && choices.n_rows == rows.n_rows,
      "the soft set's arrays do not fit the rows");
  Job job(execution);
  const int n_threads = job.threads_for((8.0 + n_classes) * rows.size());
  job.parallel_blocks(rows.n_rows, kBlockRows, n_threads, [&](auto begin, auto end, int) {
    std::fill(choices.row(begin), choices.row(end), 0.0);
    for (std::size_t column = 0; column < rows.n_columns; ++column) {
      const Cells& cells = columns_[column];
      for (std::size_t row = begin; row < end; ++row) {
        const double value = rows.row(row)[column];
        if (std::isnan(value)) continue;
        const double* weights = &cells.weights[count_below(cells.edges, value) * n_classes];
        for (std::size_t label = 0; label < n_classes; ++label)
          choices.row(row)[label] += weights[label];
      }
    }
    job.advance(static_cast<double>(end - begin) / rows.n_rows);
  });
}

}  // namespace medfast
