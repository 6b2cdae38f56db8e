#include "kernels/network_products.hpp"

#include "kernels/simd.hpp"

namespace medfast::MEDFAST_ISA {
namespace {

using std::size_t;

template <int kValue>
struct Count {
  static constexpr int value = kValue;
};

// Covers [first, end) by calls of tile(Count<n>, position), each for n steps: n is kMost while
// that fits, then ever smaller.
template <int kMost, class Tile>
MEDFAST_INLINE void cover(size_t first, size_t end, size_t step, Tile tile) {
  for (; first + kMost * step <= end; first += kMost * step) tile(Count<kMost>{}, first);
  if constexpr (kMost > 1) cover<kMost == 6 ? 4 : kMost / 2>(first, end, step, tile);
}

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
void interpolate(const KnotRows<T>& rows, const T* table, const T* biases, T* out) {
  using Vector = xsimd::batch<T>;
  const size_t width = rows.width;
  cover<8>(0, width, Vector::size, [&](auto vectors, size_t unit) {
    constexpr int kVectors = decltype(vectors)::value;
    for (size_t row = 0; row < rows.n_rows; ++row) {
      const T* places = rows.places.data + row * rows.places.row_step;
      Vector sums[kVectors];
      MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[v] = Vector::load_unaligned(biases + unit + v * Vector::size);
      }
      for (size_t column = 0; column < rows.n_columns; ++column) {
        const int knot = static_cast<int>(places[column]);
        const Vector above(places[column] - static_cast<T>(knot)), below = T(1) - above;
        // A value at the last knot has no row above it.
        const size_t next = places[column] > static_cast<T>(knot) ? width : 0;
        const T* low = table + (rows.first_knot[column] + knot) * width + unit;
        MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) {
          const T* at = low + v * Vector::size;
          sums[v] = xsimd::fma(below, Vector::load_unaligned(at), sums[v]);
          sums[v] = xsimd::fma(above, Vector::load_unaligned(at + next), sums[v]);
        }
      }
      MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) {
        sums[v].store_unaligned(out + row * width + unit + v * Vector::size);
      }
    }
  });
}

MEDFAST_INLINE Floats load(const float* values) { return Floats::load_unaligned(values); }

// Here and in knot_gradient each sum waits for the last, so several vectors go side by side.
void tabulate(const KnotBasis& given, const float* weights, float* table) {
  cover<4>(0, given.width, Floats::size, [=](auto vectors, size_t unit) {
    constexpr int kVectors = decltype(vectors)::value;
    const KnotBasis basis = given;
    const auto at = [=](size_t knot, int v) {
      return knot * basis.width + unit + v * Floats::size;
    };
    Floats steps[kVectors], slopes[kVectors];
    MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) {
      steps[v] = 0.0f;
      slopes[v] = load(weights + at(0, v));
    }
    for (size_t knot = 1; knot < basis.n_knots; ++knot) {
      const Floats reached(basis.reached[knot]);
      MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) {
        steps[v] = xsimd::fnma(reached, load(weights + at(knot, v)), steps[v]);
      }
    }
    for (size_t knot = 0; knot < basis.n_knots; ++knot) {
      const Floats line(basis.line[knot]);
      MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) {
        if (knot > 0) steps[v] += load(weights + at(knot, v));
        xsimd::fma(slopes[v], line, steps[v] * basis.scale).store_unaligned(table + at(knot, v));
      }
    }
  });
}

void knot_gradient(const KnotBasis& given, Strided<const float> places, size_t n_rows,
                   const float* deltas, float* scratch, const float* start, float* gradient) {
  cover<4>(0, given.width, Floats::size, [=](auto vectors, size_t unit) {
    constexpr int kVectors = decltype(vectors)::value;
    const KnotBasis basis = given;
    const auto share = [=](size_t knot, int v) {
      return scratch + (knot * kVectors + v) * Floats::size;
    };
    const auto at = [=](size_t row, int v) { return row * basis.width + unit + v * Floats::size; };
    // First the gradient of the table, then `tabulate` in reverse.
    for (float* value = scratch; value < share(basis.n_knots + 1, 0); ++value) *value = 0;
    for (size_t row = 0; row < n_rows; ++row) {
      const float place = places.data[row * places.row_step];
      const int knot = static_cast<int>(place);
      const Floats above(place - static_cast<float>(knot)), below = 1.0f - above;
      MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Floats delta = load(deltas + at(row, v));
        xsimd::fma(below, delta, load(share(knot, v))).store_unaligned(share(knot, v));
        xsimd::fma(above, delta, load(share(knot + 1, v))).store_unaligned(share(knot + 1, v));
      }
    }
    const auto write = [=](size_t where, Floats value) {
      (start ? value + load(start + where) : value).store_unaligned(gradient + where);
    };
    Floats totals[kVectors], slopes[kVectors], beyond[kVectors];
    MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) totals[v] = slopes[v] = beyond[v] = 0.0f;
    for (size_t knot = 0; knot < basis.n_knots; ++knot) {
      const Floats line(basis.line[knot]);
      MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) {
        totals[v] += load(share(knot, v));
        slopes[v] = xsimd::fma(load(share(knot, v)), line, slopes[v]);
      }
    }
    MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) write(at(0, v), slopes[v]);
    for (size_t knot = basis.n_knots - 1; knot > 0; --knot) {
      const Floats reached(basis.reached[knot]);
      MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) {
        beyond[v] += load(share(knot, v));
        write(at(knot, v), basis.scale * xsimd::fnma(totals[v], reached, beyond[v]));
      }
    }
  });
}

template <class T>
constexpr ProductKernels<T> kProducts = {xsimd::batch<T>::size, multiply<T>, multiply_transposed<T>,
                                         interpolate<T>};

}  // namespace

constinit const NetworkProductKernels network_product_kernels = {
    kProducts<float>, kProducts<double>, tabulate, knot_gradient};

}  // namespace medfast::MEDFAST_ISA
