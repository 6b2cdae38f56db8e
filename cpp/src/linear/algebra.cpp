#include "linear/algebra.hpp"

#include <cmath>
#include <numeric>

#include "runtime/check.hpp"

namespace medfast::linear {
namespace {

// Rows are eliminated this many at a time, so that most of the work is a matrix product.
constexpr size_t kPanel = 12;
constexpr double kDamping = 1e-11;

constexpr size_t round_down(size_t index) { return index / kLanes * kLanes; }

}  // namespace

void SquareMatrix::reset(size_t new_size) {
  size = new_size;
  stride = padded_stride(size);
  values.resize(size * stride);
  std::ranges::fill(values, 0.0);
}

// Takes from each row i in [first, end) of the target the sum of U[k][i] * its row k, over the
// pivots k in [first_pivot, first).
void Cholesky::eliminate(SquareMatrix& target, size_t first, size_t end, size_t first_pivot,
                         size_t first_column, size_t end_column) {
  const size_t depth = first - first_pivot, n_rows = end - first;
  if (depth == 0) return;
  if (depth > 256) job_.checkpoint();
  for (size_t k = 0; k < depth; ++k) {
    const double* pivot_row = upper_[first_pivot + k] + first;
    for (size_t row = 0; row < n_rows; ++row) multipliers_[k * n_rows + row] = -pivot_row[row];
  }
  double* out = target[first] + first_column;
  products().multiply({n_rows,
                       round_up(end_column, kLanes) - first_column,
                       depth,
                       {multipliers_.data(), 1, n_rows},
                       {target[first_pivot] + first_column, target.stride},
                       {out, target.stride},
                       {out, target.stride}});
}

bool Cholesky::try_to_factor(double least_share) {
  const size_t size = upper_.size;
  for (size_t row = 0; row < size; ++row) padded_[row] = least_share * upper_[row][row];
  for (size_t first = 0; first < size; first += kPanel) {
    const size_t end = std::min(first + kPanel, size);
    eliminate(upper_, first, end, 0, round_down(first), size);
    for (size_t row = first; row < end; ++row) {
      eliminate(upper_, row, row + 1, first, round_down(row), size);
      double* values = upper_[row];
      if (!(values[row] > padded_[row])) return false;
      const double scale = 1 / std::sqrt(values[row]);
      std::fill(values + round_down(first), values + row, 0.0);
      for (size_t column = row; column < size; ++column) values[column] *= scale;
    }
  }
  return true;
}

void Cholesky::factor(const SquareMatrix& matrix, std::span<const double> diagonal,
                      std::span<const size_t> kept) {
  const size_t size = kept.size();
  multipliers_.resize(size * kPanel);
  padded_.resize(padded_stride(size));
  for (double damping = kDamping; damping < 1e3; damping *= 100) {
    upper_.reset(size);
    for (size_t row = 0; row < size; ++row) {
      const double* source = matrix[kept[row]];
      double* values = upper_[row];
      for (size_t column = row; column < size; ++column) values[column] = source[kept[column]];
      const double pivot = (values[row] + diagonal[kept[row]]) * (1 + damping);
      values[row] = pivot > 0 ? pivot : 1;  // a column of zeros
    }
    if (try_to_factor(damping / (1 + damping) / 4)) return;
  }
  throw std::invalid_argument("the values, the weights or the penalty are too large to fit");
}

void Cholesky::factor(const SquareMatrix& matrix, std::span<const double> diagonal) {
  std::vector<size_t> all(matrix.size);
  std::iota(all.begin(), all.end(), size_t{0});
  factor(matrix, diagonal, all);
}

// Without the column, U has one diagonal too many, which Givens rotations take away.
void Cholesky::remove(size_t place) {
  const size_t size = --upper_.size;
  for (size_t row = 0; row <= size; ++row) {
    double* values = upper_[row];
    const size_t first = std::max(place + 1, row);
    *std::copy(values + first, values + size + 1, values + first - 1) = 0;
  }
  for (size_t row = place; row < size; ++row) {
    double *above = upper_[row], *below = upper_[row + 1];
    const double length = std::hypot(above[row], below[row]);
    const double cosine = above[row] / length, sine = below[row] / length;
    for (size_t column = row; column < size; ++column) {
      const double rotated = cosine * above[column] + sine * below[column];
      below[column] = cosine * below[column] - sine * above[column];
      above[column] = rotated;
    }
    below[row] = 0;
  }
}

void Cholesky::solve(std::span<double> b) {
  const auto& kernels = linear_kernels();
  const size_t size = upper_.size, width = round_up(size, kLanes);
  std::fill(std::ranges::copy(b, padded_.begin()).out, padded_.end(), 0.0);
  for (size_t row = 0; row < size; ++row) {
    b[row] = padded_[row] / upper_[row][row];
    const size_t first = round_down(row);
    kernels.add_scaled(-b[row], upper_[row] + first, width - first, &padded_[first]);
  }
  back_substitute(b);
}

void Cholesky::back_substitute(std::span<double> b) const {
  const auto& kernels = linear_kernels();
  for (size_t row = upper_.size; row-- > 0;) {
    const double* values = upper_[row] + row;
    b[row] =
        (b[row] - kernels.dot(values + 1, b.data() + row + 1, upper_.size - row - 1)) / *values;
  }
}

void Cholesky::invert_lower(SquareMatrix& inverse) {
  constexpr size_t kBand = 128;  // of columns, above which the zeros are skipped
  const size_t size = upper_.size;
  inverse.reset(size);
  for (size_t first = 0; first < size; first += kPanel) {
    const size_t end = std::min(first + kPanel, size);
    for (size_t column = 0; column < first; column += kBand) {
      eliminate(inverse, first, end, column, column, std::min(column + kBand, first));
    }
    for (size_t row = first; row < end; ++row) {
      eliminate(inverse, row, row + 1, first, 0, row);
      double* values = inverse[row];
      const double scale = 1 / upper_[row][row];
      values[row] = 1;
      for (size_t column = 0; column <= row; ++column) values[column] *= scale;
    }
  }
}

}  // namespace medfast::linear
