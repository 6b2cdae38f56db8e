#include "network/knots.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "runtime/check.hpp"

namespace medfast::network {
namespace {

constexpr std::int32_t kMaxKnots = 4096;
// The size of a column's z-score beside its ramps, whose variances sum to 1.
constexpr double kLineWeight = 0.7;

// Where a value lies from low to high, without overflow.
double fraction_of(double value, double low, double high) {
  const double span = high - low;
  return std::isfinite(span) ? (value - low) / span : (value / 2 - low / 2) / (high / 2 - low / 2);
}

double position_among(std::span<const double> knots, double value) {
  if (!(value > knots.front())) return 0;
  if (value >= knots.back()) return static_cast<double>(knots.size() - 1);
  // A search without branches: on real data they cannot be predicted.
  std::size_t low = 0;
  for (std::size_t left = knots.size(); left > 1; left -= left / 2) {
    low += knots[low + left / 2] <= value ? left / 2 : 0;
  }
  return static_cast<double>(low) + fraction_of(value, knots[low], knots[low + 1]);
}

}  // namespace

Knots::Knots(const NetworkDesign& design, std::size_t n_columns)
    : n_columns_(n_columns),
      values_(design.knots),
      centers_(design.centers),
      scales_(design.scales) {
  require(centers_.size() == scales_.size() && (scales_.empty() || scales_.size() == n_columns),
          "every column needs a center and a scale");
  if (design.n_knots.empty() && empty()) return;
  require(design.n_knots.size() == n_columns, "every column needs its number of knots");
  require(size() < (1u << 31) && all_finite(values_), "the knots must be finite");
  first_.push_back(0);
  for (std::size_t column = 0; column < n_columns; ++column) {
    const std::int32_t count = design.n_knots[column];
    require(count >= 1 && count <= kMaxKnots, "a column must have from 1 to 4096 knots");
    first_.push_back(first_.back() + count);
    require(first_.back() <= size(), "there are fewer knots than their numbers say");
    require(std::ranges::adjacent_find(of(column), std::greater_equal{}) == of(column).end(),
            "a column's knots must rise");
  }
  require(first_.back() == size(), "there are more knots than their numbers say");
}

template <class T>
void Knots::encode(const double* row, T* inputs) const {
  const auto fill = [&](auto input) {
    for (std::size_t column = 0; column < n_columns_; ++column)
      inputs[column] = static_cast<T>(input(column));
  };
  if (!empty()) {
    fill([&](std::size_t column) { return position_among(of(column), row[column]); });
  } else if (!scales_.empty()) {
    fill([&](std::size_t column) { return (row[column] - centers_[column]) / scales_[column]; });
  } else {
    fill([&](std::size_t column) { return row[column]; });
  }
}
template void Knots::encode(const double*, float*) const;
template void Knots::encode(const double*, double*) const;

KnotScaling::KnotScaling(const Knots& knots, MatrixView<const float> positions,
                         std::span<const double> weights, Job& job)
    : knots_(knots), line_(knots.size()), reached_(knots.size()) {
  if (knots.empty()) return;
  // Each row's unit of mass is split between the knots on either side of it.
  std::vector<double> masses(knots.size() + 1);
  const double total = weights.empty() ? static_cast<double>(positions.n_rows)
                                       : std::accumulate(weights.begin(), weights.end(), 0.0);
  for (std::size_t row = 0; row < positions.n_rows; ++row) {
    if (row % 256 == 0) job.checkpoint();
    const double unit = (weights.empty() ? 1 : weights[row]) / total;
    for (std::size_t column = 0; column < positions.n_columns; ++column) {
      const float position = positions.row(row)[column];
      const int knot = static_cast<int>(position);
      const double above = unit * (position - static_cast<float>(knot));
      masses[knots.first()[column] + knot] += unit - above;
      masses[knots.first()[column] + knot + 1] += above;
    }
  }
  for (std::size_t column = 0; column < positions.n_columns; ++column) {
    const auto values = knots.of(column);
    const std::size_t first = knots.first()[column];
    const auto fraction = [&](std::size_t knot) {
      return fraction_of(values[knot], values.front(), values.back());
    };
    double mean = 0, square = 0, reached = 0, ramp_variance = 0;
    for (std::size_t knot = values.size() - 1; knot > 0; --knot) {
      mean += masses[first + knot] * fraction(knot);
      square += masses[first + knot] * fraction(knot) * fraction(knot);
      reached += masses[first + knot];
      reached_[first + knot] = static_cast<float>(reached);
      ramp_variance += reached * (1 - reached);
    }
    const double variance = square - mean * mean;
    const bool varies = variance > 1e-12 && ramp_variance > 1e-12;
    scales_.push_back(varies ? static_cast<float>(1 / std::sqrt(ramp_variance)) : 0);
    for (std::size_t knot = 0; varies && knot < values.size(); ++knot) {
      // Bent to stay within 3, so that an outlier cannot swamp the other columns.
      const double z = (fraction(knot) - mean) / std::sqrt(variance);
      line_[first + knot] = static_cast<float>(kLineWeight * z / std::sqrt(1 + z * z / 9));
    }
  }
}

}  // namespace medfast::network
