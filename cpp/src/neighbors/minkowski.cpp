#include "neighbors/minkowski.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "runtime/prefetch.hpp"

namespace medfast {
namespace {

// Above this, terms that underflowed are too small to change the sum.
constexpr double kLeastPlainSum = 0x1p-900;
// Huge distances are kept in this unit, since even a difference of two finite values may overflow.
constexpr double kHugeUnit = 0x1p32;

// Each sum is a chain of dependent additions, so several rows go together to keep the adder busy.
template <class Add>
void fold(const double* query, MatrixView<const double> rows, std::span<Neighbor> neighbors,
          Add add) {
  constexpr std::size_t kTogether = 6;
  const std::size_t count = neighbors.size();
  for (std::size_t first = 0; first < count; first += kTogether) {
    const double* row[kTogether];
    double sum[kTogether] = {};
    for (std::size_t i = 0; i < kTogether; ++i) {
      row[i] = rows.row(neighbors[std::min(first + i, count - 1)].index);
    }
    for (std::size_t column = 0; column < rows.n_columns; ++column) {
      // The rows lie far apart, so the next ones are fetched meanwhile, a cache line at a time.
      if (const std::size_t next = first + kTogether + column % 8; next < count) {
        prefetch(rows.row(neighbors[next].index) + column / 8 * 8);
      }
      for (std::size_t i = 0; i < kTogether; ++i) {
        sum[i] = add(sum[i], row[i][column] - query[column]);
      }
    }
    for (std::size_t i = 0; i < kTogether; ++i)
      neighbors[std::min(first + i, count - 1)].key = sum[i];
  }
}

}  // namespace

void Minkowski::measure(const double* query, MatrixView<const double> rows,
                        std::span<Neighbor> neighbors) const {
  if (p_ == 2) {
    fold(query, rows, neighbors, [](double sum, double gap) { return sum + gap * gap; });
  } else if (p_ == 1) {
    fold(query, rows, neighbors, [](double sum, double gap) { return sum + std::abs(gap); });
  } else if (std::isinf(p_)) {
    fold(query, rows, neighbors,
         [](double most, double gap) { return std::max(most, std::abs(gap)); });
  } else {
    for (Neighbor& neighbor : neighbors) {
      const double* row = rows.row(neighbor.index);
      neighbor.key = 0;
      for (std::size_t column = 0; column < rows.n_columns; ++column) {
        neighbor.key += std::pow(std::abs(row[column] - query[column]), p_);
      }
    }
  }
  for (Neighbor& neighbor : neighbors) {
    neighbor.range = Neighbor::plain;
    if (!(neighbor.key >= kLeastPlainSum && neighbor.key <= DBL_MAX)) [[unlikely]] {
      rescale(query, rows.row(neighbor.index), rows.n_columns, neighbor);
    }
  }
}

// distance = m (sum of (|difference| / m)^p)^(1/p), where m is the largest difference.
void Minkowski::rescale(const double* query, const double* row, std::size_t n_columns,
                        Neighbor& neighbor) const {
  neighbor.range = neighbor.key < kLeastPlainSum ? Neighbor::tiny : Neighbor::huge;
  const double unit = neighbor.range == Neighbor::huge ? 1 / kHugeUnit : 1;
  const auto gap = [&](std::size_t at) { return std::abs(row[at] * unit - query[at] * unit); };
  double largest = 0, sum = 0;
  for (std::size_t at = 0; at < n_columns; ++at) largest = std::max(largest, gap(at));
  neighbor.key = largest;
  if (largest == 0 || std::isinf(p_)) return;
  for (std::size_t at = 0; at < n_columns; ++at) sum += std::pow(gap(at) / largest, p_);
  neighbor.key = std::fmin(largest * std::pow(sum, 1 / p_), INFINITY);  // fmin: never NaN
}

double Minkowski::distance(const Neighbor& neighbor) const {
  if (neighbor.range == Neighbor::huge) return neighbor.key * kHugeUnit;
  if (neighbor.range == Neighbor::tiny || p_ == 1 || std::isinf(p_)) return neighbor.key;
  return p_ == 2 ? std::sqrt(neighbor.key) : std::pow(neighbor.key, 1 / p_);
}

}  // namespace medfast
