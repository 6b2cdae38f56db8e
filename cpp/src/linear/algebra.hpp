// Vectors, square matrices and Cholesky's factorisation.
#pragma once

#include <span>
#include <vector>

#include "kernels/linear.hpp"
#include "kernels/network_products.hpp"
#include "runtime/buffer.hpp"
#include "runtime/parallel.hpp"

namespace medfast::linear {

using std::size_t;
using Vector = std::vector<double>;

// Lengths that kernels see are padded to this, the widest vector.
constexpr size_t kLanes = 8;

inline const ProductKernels<double>& products() { return network_product_kernels().doubles; }

inline double dot(std::span<const double> left, std::span<const double> right) {
  return linear_kernels().dot(left.data(), right.data(), left.size());
}

inline void add_scaled(double factor, std::span<const double> values, std::span<double> out) {
  linear_kernels().add_scaled(factor, values.data(), values.size(), out.data());
}

// An odd number of cache lines, so that the rows of a matrix do not compete for one cache set.
constexpr size_t padded_stride(size_t length) { return round_up(length, kLanes) | kLanes; }

struct SquareMatrix {
  size_t size = 0, stride = 0;
  Buffer<double> values;

  // Makes it a matrix of zeros.
  void reset(size_t new_size);
  double* operator[](size_t row) { return values.data() + row * stride; }
  const double* operator[](size_t row) const { return values.data() + row * stride; }
};

// A = U'U, for a symmetric A that may be singular: its diagonal is first raised by a part in 1e11,
// or by more if rounding demands it. A Newton step then stays finite along a flat direction.
class Cholesky {
 public:
  explicit Cholesky(Job& job) : job_(job) {}

  // Of the rows and columns `kept` of the matrix, with `diagonal` added. Reads its upper triangle.
  void factor(const SquareMatrix& matrix, std::span<const double> diagonal,
              std::span<const size_t> kept);
  void factor(const SquareMatrix& matrix, std::span<const double> diagonal);

  // Makes it the factor of the matrix without this row and column.
  void remove(size_t place);

  // Replaces b by the solution of A x = b, or of U x = b.
  void solve(std::span<double> b);
  void back_substitute(std::span<double> b) const;

  const SquareMatrix& upper() const { return upper_; }
  // The inverse of U', which is lower triangular. Its columns' inner products make A's inverse.
  void invert_lower(SquareMatrix& inverse);

 private:
  bool try_to_factor(double least_share);
  void eliminate(SquareMatrix& target, size_t first, size_t end, size_t first_pivot,
                 size_t first_column, size_t end_column);

  Job& job_;
  SquareMatrix upper_;
  Buffer<double> multipliers_, padded_;
};

}  // namespace medfast::linear
