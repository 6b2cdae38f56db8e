// The loops on covariance matrices of kernels/hmm_densities.cpp, which alone includes this file.
//
// A Gaussian's log-density is a constant - |W g|^2 / 2, where g is the gap from the mean and W the
// inverse of the covariance's Cholesky factor.
//
// Where some values are missing, the marginal density of the others has the least |W g|^2 that any
// completion of g gives, and that completion is their conditional mean. So it is a least-squares
// problem on the missing columns of W. With those columns = Q R, the determinant gains det(R)^2
// and the conditional covariance is the inverse of R'R. This takes dimensions × missing^2
// operations, where a new Cholesky factor for each pattern of gaps would take dimensions^3.
#pragma once

#include "kernels/hmm_densities.hpp"
#include "kernels/simd.hpp"

namespace medfast::MEDFAST_ISA {
namespace {

using std::size_t;
constexpr size_t kLanes = Doubles::size;
constexpr double kHalfLogTwoPi = 0.91893853320467274178;

MEDFAST_INLINE void add(double* to, Doubles term) { (load(to) + term).store_aligned(to); }
MEDFAST_INLINE size_t lesser(size_t left, size_t right) { return left < right ? left : right; }
MEDFAST_INLINE bool is_missing(double value) { return value != value; }

// Sums over one step wait for each other, so this many steps or dimensions go side by side. The
// last is repeated to fill a group.
constexpr size_t kGroup = 4;

// One vector of states in a table of Gaussians with matrices.
struct Gaussians {
  Gaussians(const HmmTable& model, size_t at)
      : table(model.table + at), n_dimensions(model.n_dimensions), stride(model.stride) {}

  Doubles mean(size_t dimension) const { return load(table + dimension * stride); }
  Doubles whitener(size_t row, size_t column) const {
    return load(table + (n_dimensions + triangle(row) + column) * stride);
  }
  Doubles peak() const { return whitener(n_dimensions, 0); }
  Doubles base() const { return whitener(n_dimensions, 1); }

  size_t count_missing(const double* values) const {
    size_t count = 0;
    for (size_t at = 0; at < n_dimensions; ++at) count += is_missing(values[at]);
    return count;
  }

  const double* table;
  size_t n_dimensions, stride;
};

// The least-squares problem of one step, by modified Gram-Schmidt. Each missing column of W has a
// column of the identity below it, and the last column is W g above zeros. So the operations that
// leave Q and the residual above, leave the inverse of R and the missing gaps below.
class Completion {
 public:
  Completion(const Gaussians& model, const double* values, size_t n_missing, Doubles* scratch)
      : n_dimensions_(model.n_dimensions),
        n_missing_(n_missing),
        height_(n_dimensions_ + n_missing),
        columns_(scratch) {
    fill(model, values);
    for (size_t pivot = 0; pivot < n_missing; ++pivot) {
      Doubles* unit = column(pivot);
      const Doubles scale = 1.0 / xsimd::sqrt(dot(unit, unit));
      for (size_t row = 0; row < height_; ++row) unit[row] *= scale;
      for (size_t later = pivot + 1; later <= n_missing; ++later) {
        Doubles* other = column(later);
        const Doubles overlap = dot(unit, other);
        for (size_t row = 0; row < height_; ++row) {
          other[row] = xsimd::fnma(overlap, unit[row], other[row]);
        }
      }
    }
  }

  // To be added to the complete density's peak.
  Doubles log_density() const {
    Doubles sum = -0.5 * dot(column(n_missing_), column(n_missing_));
    for (size_t at = 0; at < n_missing_; ++at) sum += xsimd::log(below(at, at)) + kHalfLogTwoPi;
    return sum;
  }

  // These number the missing values among themselves.
  Doubles gap(size_t missing) const { return below(n_missing_, missing); }
  Doubles covariance(size_t later, size_t earlier) const {
    Doubles sum(0.0);
    for (size_t at = later; at < n_missing_; ++at) sum += below(at, later) * below(at, earlier);
    return sum;
  }

 private:
  Doubles* column(size_t index) const { return columns_ + index * height_; }
  Doubles below(size_t index, size_t row) const { return column(index)[n_dimensions_ + row]; }

  Doubles dot(const Doubles* left, const Doubles* right) const {
    Doubles sum(0.0);
    for (size_t row = 0; row < n_dimensions_; ++row) sum = xsimd::fma(left[row], right[row], sum);
    return sum;
  }

  void fill(const Gaussians& model, const double* values) {
    for (size_t at = 0; at < (n_missing_ + 1) * height_; ++at) columns_[at] = 0.0;
    for (size_t dimension = 0, n_seen = 0; dimension < n_dimensions_; ++dimension) {
      const bool missing = is_missing(values[dimension]);
      Doubles* target = column(missing ? n_seen : n_missing_);
      const Doubles factor = missing ? Doubles(1.0) : values[dimension] - model.mean(dimension);
      for (size_t row = dimension; row < n_dimensions_; ++row) {
        target[row] = xsimd::fma(factor, model.whitener(row, dimension), target[row]);
      }
      if (missing) target[n_dimensions_ + n_seen++] = 1.0;
    }
  }

  const size_t n_dimensions_, n_missing_, height_;
  Doubles* const columns_;
};

// Adds to `squares` those of kRows entries of W g, for a group of steps.
template <size_t kRows>
MEDFAST_INLINE void add_squares(const Gaussians& model, size_t first_row, const Doubles* gaps,
                                Doubles (&squares)[kGroup]) {
  Doubles sums[kRows * kGroup];
  MEDFAST_UNROLL for (Doubles& sum : sums) sum = 0.0;
  const auto add_column = [&](size_t column, size_t n_rows_above) {
    MEDFAST_UNROLL for (size_t i = n_rows_above * kGroup; i < kRows * kGroup; ++i) {
      sums[i] = xsimd::fma(model.whitener(first_row + i / kGroup, column),
                           gaps[column * kGroup + i % kGroup], sums[i]);
    }
  };
  for (size_t column = 0; column < first_row; ++column) add_column(column, 0);
  MEDFAST_UNROLL for (size_t row = 0; row < kRows; ++row) add_column(first_row + row, row);
  MEDFAST_UNROLL for (size_t i = 0; i < kRows * kGroup; ++i) {
    squares[i % kGroup] = xsimd::fma(sums[i], sums[i], squares[i % kGroup]);
  }
}

void matrix_densities(const HmmTable& table, const double* values, size_t n_steps, double* rows,
                      double* scratch) {
  constexpr size_t kRows = kRegisters == 32 ? 3 : 2;
  const size_t n_dimensions = table.n_dimensions, stride = table.stride;
  auto* const gaps = reinterpret_cast<Doubles*>(scratch);
  for (size_t at = 0; at < stride; at += kLanes) {
    const Gaussians model(table, at);
    const Doubles base = model.base(), peak = model.peak() + base;
    for (size_t first = 0; first < n_steps; first += kGroup) {
      size_t steps[kGroup];
      MEDFAST_UNROLL for (size_t k = 0; k < kGroup; ++k) steps[k] = lesser(first + k, n_steps - 1);
      for (size_t dimension = 0; dimension < n_dimensions; ++dimension) {
        const Doubles mean = model.mean(dimension);
        MEDFAST_UNROLL for (size_t k = 0; k < kGroup; ++k) {
          gaps[dimension * kGroup + k] = values[steps[k] * n_dimensions + dimension] - mean;
        }
      }
      Doubles squares[kGroup] = {0.0, 0.0, 0.0, 0.0};
      size_t row = 0;
      for (; row + kRows <= n_dimensions; row += kRows)
        add_squares<kRows>(model, row, gaps, squares);
      for (; row < n_dimensions; ++row) add_squares<1>(model, row, gaps, squares);
      MEDFAST_UNROLL for (size_t k = 0; k < kGroup; ++k) {
        xsimd::fma(squares[k], Doubles(-0.5), peak).store_aligned(rows + steps[k] * stride + at);
      }
    }
    // A missing value has left NaN in every lane.
    for (size_t step = 0; step < n_steps; ++step) {
      double* row = rows + step * stride + at;
      if (!is_missing(*row)) continue;
      const double* own = values + step * n_dimensions;
      const size_t n_missing = model.count_missing(own);
      const Doubles density = n_missing == n_dimensions
                                  ? base
                                  : peak + Completion(model, own, n_missing, gaps).log_density();
      density.store_aligned(row);
    }
  }
}

// Puts the conditional means into `gaps`, and adds the conditional covariance to the moments.
void complete(const Gaussians& model, const double* values, size_t n_missing, Doubles weight,
              Doubles* gaps, double* moments, Doubles* scratch) {
  const Completion completion(model, values, n_missing, scratch);
  for (size_t row = 0, later = 0; row < model.n_dimensions; ++row) {
    if (!is_missing(values[row])) continue;
    gaps[row] = completion.gap(later);
    for (size_t column = 0, earlier = 0; column <= row; ++column) {
      if (!is_missing(values[column])) continue;
      add(moments + (triangle(row + 1) + column + 1) * model.stride,
          weight * completion.covariance(later, earlier++));
    }
    ++later;
  }
}

// Adds the lower triangle of weight × g g' over some steps, whose g lie `width` apart.
void add_products(const Doubles* gaps, const Doubles* weights, size_t n_steps, size_t size,
                  size_t width, double* moments, size_t stride) {
  constexpr size_t kColumns = kRegisters == 32 ? 4 : 2, kTile = kGroup * kColumns;
  for (size_t top = 0; top < size; top += kGroup) {
    for (size_t left = 0; left < top + kGroup; left += kColumns) {
      Doubles sums[kTile];
      MEDFAST_UNROLL for (Doubles& sum : sums) sum = 0.0;
      for (size_t step = 0; step < n_steps; ++step) {
        const Doubles* own = gaps + step * width;
        MEDFAST_UNROLL for (size_t i = 0; i < kTile; ++i) {
          sums[i] = xsimd::fma(weights[step] * own[top + i / kColumns], own[left + i % kColumns],
                               sums[i]);
        }
      }
      MEDFAST_UNROLL for (size_t i = 0; i < kTile; ++i) {
        const size_t row = top + i / kColumns, column = left + i % kColumns;
        if (row < size && column <= row) add(moments + (triangle(row) + column) * stride, sums[i]);
      }
    }
  }
}

void add_matrix_moments(const HmmTable& table, const double* values, size_t n_steps,
                        const double* posteriors, double* moments, double* scratch) {
  const size_t n_dimensions = table.n_dimensions, stride = table.stride;
  const size_t width = (n_dimensions + kGroup) / kGroup * kGroup;
  auto* const gaps = reinterpret_cast<Doubles*>(scratch);
  for (size_t at = 0; at < stride; at += kLanes) {
    const Gaussians model(table, at);
    for (size_t step = 0; step < n_steps;) {
      Doubles weights[kHmmMomentSteps];
      size_t n_held = 0;
      for (; step < n_steps && n_held < kHmmMomentSteps; ++step) {
        const double* own = values + step * n_dimensions;
        Doubles* gap = gaps + n_held * width;
        size_t n_missing = 0;
        MEDFAST_UNROLL for (size_t k = 1; k < kGroup; ++k) gap[width - k] = 0.0;
        gap[0] = 1.0;
        for (size_t dimension = 0; dimension < n_dimensions; ++dimension) {
          n_missing += is_missing(own[dimension]);
          gap[dimension + 1] = own[dimension] - model.mean(dimension);
        }
        if (n_missing == n_dimensions) continue;
        const Doubles weight = weights[n_held++] = load(posteriors + step * stride + at);
        if (n_missing == 0) continue;
        complete(model, own, n_missing, weight, gap + 1, moments + at,
                 gaps + kHmmMomentSteps * width);
      }
      add_products(gaps, weights, n_held, n_dimensions + 1, width, moments + at, stride);
    }
  }
}

}  // namespace
}  // namespace medfast::MEDFAST_ISA
