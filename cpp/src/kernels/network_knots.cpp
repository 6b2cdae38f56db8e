#include "kernels/network_knots.hpp"

#include "kernels/tiles.hpp"

namespace medfast::MEDFAST_ISA {
namespace {

using std::size_t;

// A value at its column's last knot gives no weight to the next row, so that may be another
// column's. Only at the end of the table must it count from the row before.
template <class T>
void locate(const T* positions, const std::int32_t* first_knots, const KnotCells<T>& given) {
  const KnotCells<T> cells = given;
  const auto width = static_cast<std::int32_t>(cells.width);
  const auto last_gap = static_cast<std::int32_t>(cells.n_knots > 1 ? cells.n_knots - 2 : 0);
  for (size_t row = 0; row < cells.n_rows; ++row, positions += cells.stride) {
    std::int32_t* __restrict offsets = cells.offsets + row * cells.stride;
    T* __restrict above = cells.above + row * cells.stride;
    for (size_t column = 0; column < cells.stride; ++column) {
      const std::int32_t first = first_knots[column];
      const std::int32_t knot = first + static_cast<std::int32_t>(positions[column]);
      const std::int32_t gap = knot < last_gap ? knot : last_gap;
      above[column] = positions[column] - static_cast<T>(gap - first);
      offsets[column] = gap * width;
    }
  }
}

template <class T>
void interpolate(const KnotCells<T>& given, const T* table, const T* biases, T* out) {
  using Vector = xsimd::batch<T>;
  cover<kRegisters / 4>(0, given.width, Vector::size, [=](auto vectors, size_t unit) {
    constexpr int kVectors = decltype(vectors)::value;
    const KnotCells<T> cells = given;
    const T *lower = table + unit, *upper = lower + (cells.n_knots > 1 ? cells.width : 0);
    for (size_t row = 0; row < cells.n_rows; ++row) {
      // Summed apart, which halves the chain of dependent steps.
      Vector from_lower[kVectors], from_upper[kVectors];
      MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) {
        from_lower[v] = load(biases + unit + v * Vector::size);
        from_upper[v] = T(0);
      }
      for (size_t cell = row * cells.stride, end = cell + cells.n_columns; cell < end; ++cell) {
        const Vector above(cells.above[cell]), below = T(1) - above;
        MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) {
          const size_t at = cells.offsets[cell] + v * Vector::size;
          from_lower[v] = xsimd::fma(below, load(lower + at), from_lower[v]);
          from_upper[v] = xsimd::fma(above, load(upper + at), from_upper[v]);
        }
      }
      MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) {
        T* sums = out + row * cells.width + unit + v * Vector::size;
        (from_lower[v] + from_upper[v]).store_unaligned(sums);
      }
    }
  });
}

// Row by row. Down a column with few knots, each addition would wait for the store of the last.
void scatter(const KnotCells<float>& given, const float* deltas, float* gradient) {
  cover<4>(0, given.width, Floats::size, [=](auto vectors, size_t unit) {
    constexpr int kVectors = decltype(vectors)::value;
    const KnotCells<float> cells = given;
    float *lower = gradient + unit, *upper = lower + (cells.n_knots > 1 ? cells.width : 0);
    for (size_t row = 0; row < cells.n_rows; ++row) {
      Floats delta[kVectors];
      MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) {
        delta[v] = load(deltas + row * cells.width + unit + v * Floats::size);
      }
      for (size_t cell = row * cells.stride, end = cell + cells.n_columns; cell < end; ++cell) {
        const Floats above(cells.above[cell]), below = 1.0f - above;
        const size_t offset = cells.offsets[cell];
        MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) {
          const size_t at = offset + v * Floats::size;
          xsimd::fma(below, delta[v], load(lower + at)).store_unaligned(lower + at);
        }
        // Stores limit this loop, and the values of a discrete column all lie on knots.
        if (cells.above[cell] == 0) continue;
        MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) {
          const size_t at = offset + v * Floats::size;
          xsimd::fma(above, delta[v], load(upper + at)).store_unaligned(upper + at);
        }
      }
    }
  });
}

// Here and in untabulate each sum waits for the last, so several vectors go side by side.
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

void untabulate(const KnotBasis& given, float* gradient) {
  cover<4>(0, given.width, Floats::size, [=](auto vectors, size_t unit) {
    constexpr int kVectors = decltype(vectors)::value;
    const KnotBasis basis = given;
    const auto at = [=](size_t knot, int v) {
      return gradient + knot * basis.width + unit + v * Floats::size;
    };
    Floats totals[kVectors], slopes[kVectors], beyond[kVectors];
    MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) totals[v] = slopes[v] = beyond[v] = 0.0f;
    for (size_t knot = 0; knot < basis.n_knots; ++knot) {
      const Floats line(basis.line[knot]);
      MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) {
        totals[v] += load(at(knot, v));
        slopes[v] = xsimd::fma(load(at(knot, v)), line, slopes[v]);
      }
    }
    for (size_t knot = basis.n_knots - 1; knot > 0; --knot) {
      const Floats reached(basis.reached[knot]);
      MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) {
        beyond[v] += load(at(knot, v));
        (basis.scale * xsimd::fnma(totals[v], reached, beyond[v])).store_unaligned(at(knot, v));
      }
    }
    MEDFAST_UNROLL for (int v = 0; v < kVectors; ++v) slopes[v].store_unaligned(at(0, v));
  });
}

}  // namespace

constinit const NetworkKnotKernels network_knot_kernels = {{locate<float>, interpolate<float>},
                                                           {locate<double>, interpolate<double>},
                                                           tabulate,
                                                           scatter,
                                                           untabulate};

}  // namespace medfast::MEDFAST_ISA
