#include "kernels/linear.hpp"

#include "kernels/simd.hpp"

namespace medfast::MEDFAST_ISA {
namespace {

using std::size_t;

constexpr size_t kLanes = Doubles::size;

double dot(const double* left, const double* right, size_t length) {
  Doubles even(0.0), odd(0.0);
  size_t at = 0;
  for (; at + 2 * kLanes <= length; at += 2 * kLanes) {
    even = xsimd::fma(load(left + at), load(right + at), even);
    odd = xsimd::fma(load(left + at + kLanes), load(right + at + kLanes), odd);
  }
  if (at + kLanes <= length) {
    even = xsimd::fma(load(left + at), load(right + at), even);
    at += kLanes;
  }
  double total = xsimd::reduce_add(even + odd);
  for (; at < length; ++at) total += left[at] * right[at];
  return total;
}

MEDFAST_INLINE void add_scaled(double factor, const double* values, size_t length, double* out) {
  size_t at = 0;
  for (; at + kLanes <= length; at += kLanes) {
    xsimd::fma(Doubles(factor), load(values + at), load(out + at)).store_unaligned(out + at);
  }
  for (; at < length; ++at) out[at] += factor * values[at];
}

void multiply_each(const double* arrays, size_t count, size_t stride, const double* factors,
                   size_t length, double* out) {
  for (size_t index = 0; index < count; ++index, arrays += stride, out += stride) {
    for (size_t at = 0; at < length; at += kLanes) {
      (load(arrays + at) * load(factors + at)).store_unaligned(out + at);
    }
  }
}

void lane_dots(const double* left, const double* right, size_t count, size_t length, double* out) {
  for (size_t at = 0; at < length; at += kLanes) Doubles(0.0).store_unaligned(out + at);
  for (size_t index = 0; index < count; ++index, left += length, right += length) {
    for (size_t at = 0; at < length; at += kLanes) {
      xsimd::fma(load(left + at), load(right + at), load(out + at)).store_unaligned(out + at);
    }
  }
}

// A band of weighted columns stays in the fastest cache while the others pass, a few at a time.
constexpr size_t kBand = kRegisters == 32 ? kGramBand : 3, kPassing = 4;

// The inner products of the band with the passing columns. Whole vectors of them are summed at
// once.
MEDFAST_INLINE void gram_tile(const double* band, size_t stride,
                              const double* const (&passing)[kPassing], size_t length,
                              double (&products)[kBand * kPassing]) {
  Doubles sums[kBand * kPassing];
  MEDFAST_UNROLL for (Doubles& sum : sums) sum = 0.0;
  for (size_t at = 0; at < length; at += kLanes) {
    Doubles weighted[kBand];
    MEDFAST_UNROLL for (size_t b = 0; b < kBand; ++b) weighted[b] = load(band + b * stride + at);
    MEDFAST_UNROLL for (size_t p = 0; p < kPassing; ++p) {
      const Doubles values = load(passing[p] + at);
      MEDFAST_UNROLL for (size_t b = 0; b < kBand; ++b) {
        sums[b * kPassing + p] = xsimd::fma(values, weighted[b], sums[b * kPassing + p]);
      }
    }
  }
  MEDFAST_UNROLL for (size_t first = 0; first < kBand * kPassing; first += kLanes) {
    xsimd::haddp(sums + first).store_unaligned(products + first);
  }
}

void add_gram(const double* columns, size_t count, size_t stride, const double* weights,
              size_t length, double* scratch, double* sums) {
  // A tile that overhangs the edge reads the last column again.
  const auto column = [=](size_t j) { return columns + (j < count ? j : count - 1) * stride; };
  for (size_t i = 0; i < count; i += kBand) {
    for (size_t b = 0; b < kBand; ++b) {
      multiply_each(column(i + b), 1, 0, weights, length, scratch + b * stride);
    }
    for (size_t j = i; j < count; j += kPassing) {
      const double* const passing[] = {column(j), column(j + 1), column(j + 2), column(j + 3)};
      double products[kBand * kPassing];
      gram_tile(scratch, stride, passing, length, products);
      for (size_t b = 0; b < kBand && i + b < count; ++b) {
        double* out = sums + (i + b) * count + j;
        if (j + kPassing <= count) {
          MEDFAST_UNROLL for (size_t p = 0; p < kPassing; ++p) out[p] += products[b * kPassing + p];
        } else {
          for (size_t p = 0; j + p < count; ++p) out[p] += products[b * kPassing + p];
        }
      }
    }
  }
}

// There are so few knots that trying each is quicker than a search.
void locate(const double* knots, size_t n_knots, size_t length, double* values) {
  for (size_t at = 0; at < length; at += kLanes) {
    const Doubles value = load(values + at);
    Doubles index(0.0), low(knots[0]), high(knots[1]);
    for (size_t knot = 1; knot + 1 < n_knots; ++knot) {
      const auto is_reached = value >= knots[knot];
      index = xsimd::incr_if(index, is_reached);
      low = xsimd::select(is_reached, Doubles(knots[knot]), low);
      high = xsimd::select(is_reached, Doubles(knots[knot + 1]), high);
    }
    // Halves do not overflow, but they may underflow.
    const Doubles scale = xsimd::select(high - low < 1e300, Doubles(1.0), Doubles(0.5));
    const Doubles inside = xsimd::clip(value, low, high);
    const Doubles share = (scale * inside - scale * low) / (scale * high - scale * low);
    const Doubles missing(static_cast<double>(n_knots));
    xsimd::select(xsimd::isnan(value), missing, index + share).store_unaligned(values + at);
  }
}

// Lanes from two vectors in turn, starting at this one of each.
template <size_t kFirst>
struct Interleaved {
  static constexpr size_t get(size_t lane, size_t size) {
    return kFirst + lane / 2 + lane % 2 * size;
  }
};

// For AVX-512, xsimd's own goes through memory a value at a time.
MEDFAST_INLINE void transpose(Doubles (&square)[kLanes]) {
  constexpr size_t kHalf = kLanes / 2;
  constexpr auto kLow = xsimd::make_batch_constant<std::uint64_t, Interleaved<0>>();
  constexpr auto kHigh = xsimd::make_batch_constant<std::uint64_t, Interleaved<kHalf>>();
  MEDFAST_UNROLL for (size_t round = 1; round < kLanes; round *= 2) {
    Doubles mixed[kLanes];
    MEDFAST_UNROLL for (size_t i = 0; i < kHalf; ++i) {
      mixed[2 * i] = xsimd::shuffle(square[i], square[i + kHalf], kLow);
      mixed[2 * i + 1] = xsimd::shuffle(square[i], square[i + kHalf], kHigh);
    }
    MEDFAST_UNROLL for (size_t i = 0; i < kLanes; ++i) square[i] = mixed[i];
  }
}

// A point's functions are neighbours in the table, so vectors run along them and need no gather.
void interpolate(FunctionTable table, const double* positions, size_t length, double* out,
                 size_t stride) {
  for (size_t first = 0; first < table.count; first += kLanes) {
    for (size_t at = 0; at < length; at += kLanes) {
      Doubles square[kLanes];
      MEDFAST_UNROLL for (size_t i = 0; i < kLanes; ++i) {
        const auto knot = static_cast<std::ptrdiff_t>(positions[at + i]);
        const double* below = table.values + knot * table.width + first;
        const Doubles rise = load(below + table.width) - load(below);
        square[i] = xsimd::fma(Doubles(positions[at + i] - knot), rise, load(below));
      }
      transpose(square);
      MEDFAST_UNROLL for (size_t i = 0; i < kLanes; ++i) {
        if (first + i < table.count) square[i].store_unaligned(out + (first + i) * stride + at);
      }
    }
  }
}

// The compiler vectorises these two.
void widen(const double* __restrict row, size_t n_columns, double* __restrict lows,
           double* __restrict highs) {
  for (size_t j = 0; j < n_columns; ++j) {
    lows[j] = row[j] < lows[j] ? row[j] : lows[j];
    highs[j] = row[j] > highs[j] ? row[j] : highs[j];
  }
}

void add_moments(const double* row, size_t n_columns, const double* centres, const double* scales,
                 double weight, double* __restrict sums) {
  for (size_t j = 0; j < n_columns; ++j) {
    const double z = (row[j] - centres[j]) * scales[j];
    sums[j] += weight * z;
    sums[n_columns + j] += weight * z * z;
  }
}

double sweep(const PenalisedQuadratic& quadratic, double* point, double* gradient) {
  const auto [size, stride, hessian, ridge, lasso] = quadratic;
  double gain = 0;
  for (size_t j = 0; j < size; ++j) {
    const double* row = hessian + j * stride;
    const double pull = row[j] * point[j] - gradient[j], curvature = row[j] + ridge[j];
    const double excess = pull > lasso[j]    ? pull - lasso[j]
                          : pull < -lasso[j] ? pull + lasso[j]
                                             : 0;
    if ((excess == 0 && point[j] == 0) || !(curvature > 0)) continue;
    const double moved = excess / curvature, move = moved - point[j];
    point[j] = moved;
    add_scaled(move, row, stride, gradient);
    gain += curvature * move * move;
  }
  return gain;
}

}  // namespace

constinit const LinearKernels linear_kernels = {dot,         add_scaled, multiply_each, lane_dots,
                                                add_gram,    locate,     interpolate,   widen,
                                                add_moments, sweep};

}  // namespace medfast::MEDFAST_ISA
