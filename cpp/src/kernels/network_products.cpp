#include "kernels/network_products.hpp"

#include "kernels/tiles.hpp"

namespace medfast::MEDFAST_ISA {
namespace {

using std::size_t;

template <int kRows, int kVectors, class T>
MEDFAST_INLINE void multiply_tile(const Product<T>& product, size_t row, size_t column) {
  using Vector = xsimd::batch<T>;
  const auto [n_rows, n_columns, depth, left, right, start, out] = product;
  Vector sums[kRows][kVectors];
  MEDFAST_UNROLL for (int r = 0; r < kRows; ++r) {
    MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) {
      const size_t at = (row + r) * start.row_step + column + v * Vector::size;
      sums[r][v] = start.data ? Vector::load_unaligned(start.data + at) : Vector(T(0));
    }
  }
  const T *factors = left.data + row * left.row_step, *terms = right.data + column;
  for (size_t k = 0; k < depth; ++k, factors += left.column_step, terms += right.row_step) {
    Vector loaded[kVectors];
    MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) {
      loaded[v] = Vector::load_unaligned(terms + v * Vector::size);
    }
    MEDFAST_UNROLL for (int r = 0; r < kRows; ++r) {
      const Vector factor(factors[r * left.row_step]);
      MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = xsimd::fma(factor, loaded[v], sums[r][v]);
      }
    }
  }
  MEDFAST_UNROLL for (int r = 0; r < kRows; ++r) {
    MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) {
      sums[r][v].store_unaligned(out.data + (row + r) * out.row_step + column + v * Vector::size);
    }
  }
}

// A slice of `right` this deep stays in cache while all the rows pass over it.
constexpr size_t kDepth = 256;

// Covers the columns from `column` on with the widest tiles that fit.
template <int kRows, int kVectors, class T>
MEDFAST_INLINE void multiply_band(const Product<T>& product, size_t row, size_t column) {
  constexpr size_t kWidth = kVectors * xsimd::batch<T>::size;
  for (; column + kWidth <= product.n_columns; column += kWidth) {
    multiply_tile<kRows, kVectors>(product, row, column);
  }
  if constexpr (kVectors > 1) multiply_band<kRows, kVectors / 2>(product, row, column);
}

template <class T>
void multiply_slice(const Product<T>& given) {
  cover<6>(0, given.n_rows, 1, [&](auto rows, size_t row) {
    constexpr int kRows = decltype(rows)::value;
    constexpr int kVectors = kRows == 1 ? 8 : kRows > 2 && kRegisters == 16 ? 2 : 4;
    const Product<T> product = given;  // a copy, which the stores cannot alias
    multiply_band<kRows, kVectors>(product, row, 0);
  });
}

// For a slice beyond the fastest cache. Each strip of it is copied into one piece, which fits.
template <class T>
void multiply_by_strips(const Product<T>& product) {
  using Vector = xsimd::batch<T>;
  constexpr size_t kWidth = (kRegisters == 16 ? 2 : 4) * Vector::size;
  alignas(64) T packed[kDepth * kWidth];
  Product<T> strip = product;
  strip.right = {packed, kWidth, 1};
  for (size_t column = 0; column < product.n_columns; column += kWidth) {
    strip.n_columns = product.n_columns - column < kWidth ? product.n_columns - column : kWidth;
    for (size_t k = 0; k < product.depth; ++k) {
      const T* terms = product.right.data + k * product.right.row_step + column;
      MEDFAST_UNROLL for (size_t at = 0; at < kWidth; at += Vector::size) {
        if (at < strip.n_columns)
          Vector::load_unaligned(terms + at).store_aligned(packed + k * kWidth + at);
      }
    }
    if (product.start.data) strip.start.data = product.start.data + column;
    strip.out.data = product.out.data + column;
    multiply_slice(strip);
  }
}

template <class T>
void multiply(const Product<T>& whole) {
  Product<T> product = whole;
  for (size_t done = 0; done < whole.depth; done += kDepth) {
    product.depth = whole.depth - done < kDepth ? whole.depth - done : kDepth;
    product.left.data = whole.left.data + done * whole.left.column_step;
    product.right.data = whole.right.data + done * whole.right.row_step;
    const bool is_large = product.depth * product.right.row_step * sizeof(T) > 48 * 1024;
    (is_large && product.n_rows >= 36 ? multiply_by_strips<T> : multiply_slice<T>)(product);
    product.start = {whole.out.data, whole.out.row_step, 1};
  }
}

template <int kRows, int kColumns, class T>
MEDFAST_INLINE void dot_tile(const Product<T>& product, size_t row, size_t column) {
  using Vector = xsimd::batch<T>;
  const auto [n_rows, n_columns, depth, left, right, start, out] = product;
  Vector sums[kRows * kColumns];
  MEDFAST_UNROLL for (Vector& sum : sums) sum = T(0);
  const size_t whole = depth - depth % Vector::size;
  for (size_t k = 0; k < whole; k += Vector::size) {
    Vector loaded[kColumns];
    MEDFAST_UNROLL for (int c = 0; c < kColumns; ++c) {
      loaded[c] = Vector::load_unaligned(right.data + (column + c) * right.row_step + k);
    }
    MEDFAST_UNROLL for (int r = 0; r < kRows; ++r) {
      const Vector factor = Vector::load_unaligned(left.data + (row + r) * left.row_step + k);
      MEDFAST_UNROLL for (int c = 0; c < kColumns; ++c) {
        sums[r * kColumns + c] = xsimd::fma(factor, loaded[c], sums[r * kColumns + c]);
      }
    }
  }
  MEDFAST_UNROLL for (int index = 0; index < kRows * kColumns; ++index) {
    const size_t r = row + index / kColumns, c = column + index % kColumns;
    T first = start.data ? start.data[r * start.row_step + c * start.column_step] : T(0);
    for (size_t k = whole; k < depth; ++k)
      first += left.data[r * left.row_step + k] * right.data[c * right.row_step + k];
    out.data[r * out.row_step + c * out.column_step] = first + xsimd::reduce_add(sums[index]);
  }
}

template <class T>
void multiply_transposed(const Product<T>& product) {
  cover<3>(0, product.n_columns, 1, [&](auto columns, size_t column) {
    cover<4>(0, product.n_rows, 1, [&](auto rows, size_t row) {
      dot_tile<decltype(rows)::value, decltype(columns)::value>(product, row, column);
    });
  });
}

template <class T>
constexpr ProductKernels<T> kProducts = {xsimd::batch<T>::size, multiply<T>,
                                         multiply_transposed<T>};

}  // namespace

constinit const NetworkProductKernels network_product_kernels = {kProducts<float>,
                                                                 kProducts<double>};

}  // namespace medfast::MEDFAST_ISA
