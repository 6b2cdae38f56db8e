#include "kernels/neighbors.hpp"

#include "kernels/integer_tiles.hpp"

namespace medfast::MEDFAST_ISA {
namespace {

using std::int16_t, std::int32_t, std::size_t, std::uint32_t, std::uint64_t;

// A measure folds pairs of columns into a score: `add_gap` from their differences, and `add` from
// the two rows. Biased measures have a shorter `add` that leaves out each row's own terms. Their
// partial sums may wrap around; the score does not.

// |x - q|^2 = |x|^2 + |q|^2 - 2 x.q
struct Euclidean {
  static constexpr bool kBiased = true;
  Ints add_gap(Ints sum, Shorts gap) const { return sum + multiply_pairs(gap, gap); }
  Ints add(Ints sum, Shorts row, Shorts query) const { return sum + multiply_pairs(row, query); }
  Ints finish(Ints sum, Ints bias) const { return bias - (sum + sum); }
};

// |x - q| = x + q - 2 min(x, q)
struct Manhattan : Euclidean {
  Ints add_gap(Ints sum, Shorts gap) const {
    return sum + multiply_pairs(xsimd::abs(gap), Shorts(1));
  }
  Ints add(Ints sum, Shorts row, Shorts query) const {
    return sum + multiply_pairs(xsimd::min(row, query), Shorts(1));
  }
};

struct Chebyshev {
  static constexpr bool kBiased = false;
  Ints add_gap(Ints most, Shorts gap) const {
    return xsimd::bitwise_cast<int32_t>(
        xsimd::max(xsimd::bitwise_cast<int16_t>(most), xsimd::abs(gap)));
  }
  Ints finish(Ints most) const { return xsimd::max(most >> 16, most & 0xffff); }
};

// Horner's rule, from the highest power down.
MEDFAST_INLINE Floats polynomial(Floats x, float highest, auto... lower) {
  Floats sum(highest);
  ((sum = xsimd::fma(sum, x, Floats(lower))), ...);
  return sum;
}

template <bool kWhole>
struct Power {
  static constexpr bool kBiased = false;
  float p;
  int whole = static_cast<int>(p);

  MEDFAST_INLINE Ints add_gap(Ints sum, Shorts gap) const {
    const Ints both = xsimd::bitwise_cast<int32_t>(xsimd::abs(gap));
    const Floats first = xsimd::to_float(both & 0xffff) * kPowerScale;
    const Floats second = xsimd::to_float(both >> 16) * kPowerScale;
    Floats a = first * first * first, b = second * second * second;
    if constexpr (kWhole) {
      for (int done = 3; done < whole; ++done) a *= first, b *= second;
    } else {
      a = raise(first), b = raise(second);
    }
    return xsimd::bitwise_cast<int32_t>(xsimd::bitwise_cast<float>(sum) + (a + b));
  }
  // 2^(p log2 gap) by Chebyshev interpolants, several times quicker than a full-precision pow. The
  // logarithm is off by under 2e-5 and the power by 4e-6 of itself, within the grid's slack.
  MEDFAST_INLINE Floats raise(Floats gap) const {
    const Ints bits = xsimd::bitwise_cast<int32_t>(gap);
    const Floats mantissa = xsimd::to_float(bits & 0x7fffff) * 0x1p-23f;
    const Floats exponent = p * (xsimd::to_float((bits >> 23) - 127) +
                                 polynomial(mantissa, 0.043004958f, -0.1874886f, 0.4094703f,
                                            -0.70648645f, 1.4414924f, 1.6514671e-05f));
    const Ints nearest = xsimd::nearbyint_as_int(exponent);
    const Floats rest = polynomial(exponent - xsimd::to_float(nearest), 0.0096663685f, 0.055921976f,
                                   0.24022349f, 0.69312105f, 1.0f);
    const Ints power = xsimd::bitwise_cast<int32_t>(rest) + (nearest << 23);
    return xsimd::bitwise_cast<float>(xsimd::select(bits == 0, bits, power));
  }
  Ints finish(Ints sum) const { return sum; }
};

template <class Use>
MEDFAST_INLINE auto with_measure(const GridQueries& queries, Use use) {
  switch (queries.kind) {
    case ScoreKind::manhattan:
      return use(Manhattan{});
    case ScoreKind::euclidean:
      return use(Euclidean{});
    case ScoreKind::chebyshev:
      return use(Chebyshev{});
    case ScoreKind::whole_power:
      return use(Power<true>{queries.p});
    default:
      return use(Power<false>{queries.p});
  }
}

template <size_t kQueries, class Measure>
uint32_t scan_tile(Measure measure, const GridQueries& queries, const int32_t* active,
                   const int16_t* blocks, const int32_t* biases, size_t n_blocks, int32_t* scores) {
  const size_t n_pairs = queries.n_pairs, n_rows = n_blocks * kBlockRows;
  const int16_t* cells[kQueries];
  Ints lowest[kQueries];
  for (size_t q = 0; q < kQueries; ++q) {
    cells[q] = queries.cells + active[q] * 2 * n_pairs;
    lowest[q] = Ints(INT32_MAX);
  }
  for (size_t first = 0; first < n_rows; first += kTileRows) {
    Ints sums[kQueries][kTileVectors] = {};
    fold_tile(sums, row_in(blocks, n_pairs, first), cells, 0, n_pairs,
              [&](Ints sum, Shorts row, Shorts query) {
                if constexpr (Measure::kBiased) {
                  return measure.add(sum, row, query);
                } else {
                  return measure.add_gap(sum, row - query);
                }
              });
    MEDFAST_UNROLL for (size_t i = 0; i < kQueries * kTileVectors; ++i) {
      const size_t q = i / kTileVectors, v = i % kTileVectors, at = first + v * kLanes;
      Ints score;
      if constexpr (Measure::kBiased) {
        score =
            measure.finish(sums[q][v], Ints::load_aligned(biases + at) + queries.biases[active[q]]);
      } else {
        score = measure.finish(sums[q][v]);
      }
      score.store_aligned(scores + q * n_rows + at);
      lowest[q] = xsimd::min(lowest[q], score);
    }
  }
  uint32_t hits = 0;
  for (size_t q = 0; q < kQueries; ++q) {
    hits |= uint32_t{!xsimd::all(lowest[q] > Ints(queries.limits[active[q]]))} << q;
  }
  return hits;
}

uint32_t scan(const GridQueries& queries, const int32_t* active, size_t n_active,
              const int16_t* blocks, const int32_t* biases, size_t n_blocks, int32_t* scores) {
  return with_measure(queries, [&]<class Measure>(Measure measure) {
    uint32_t hits = 0;
    for_each_tile<Measure::kBiased>(n_active, [&]<size_t kQueries>(size_t first) {
      hits |= scan_tile<kQueries>(measure, queries, active + first, blocks, biases, n_blocks,
                                  scores + first * n_blocks * kBlockRows)
              << first;
    });
    return hits;
  });
}

void bound(const GridQueries& queries, const int32_t* active, size_t n_active, const int16_t* boxes,
           int32_t* bounds) {
  constexpr size_t kVectors = kBlockRows / kLanes;
  const size_t n_pairs = queries.n_pairs;
  with_measure(queries, [&](auto measure) {
    for (size_t q = 0; q < n_active; ++q, bounds += kBlockRows) {
      const int16_t* cells = queries.cells + active[q] * 2 * n_pairs;
      Ints sums[kVectors];
      for (Ints& sum : sums) sum = Ints(0);
      for (size_t pair = 0; pair < n_pairs; ++pair) {
        const Shorts query = broadcast_pair(cells + 2 * pair);
        MEDFAST_UNROLL for (size_t v = 0; v < kVectors; ++v) {
          const int16_t* low = boxes + pair * kPairStride + v * Shorts::size;
          const Shorts nearest = xsimd::min(xsimd::max(query, Shorts::load_aligned(low)),
                                            Shorts::load_aligned(low + n_pairs * kPairStride));
          sums[v] = measure.add_gap(sums[v], nearest - query);
        }
      }
      MEDFAST_UNROLL for (size_t v = 0; v < kVectors; ++v) {
        if constexpr (!decltype(measure)::kBiased) sums[v] = measure.finish(sums[v]);
        sums[v].store_aligned(bounds + v * kLanes);
      }
    }
  });
}

uint64_t at_most(const int32_t* scores, size_t count, int32_t limit) {
  uint64_t above = 0;
  for (size_t at = 0; at < count; at += kLanes) {
    above |= (Ints::load_unaligned(scores + at) > Ints(limit)).mask() << at;
  }
  return ~above & (~uint64_t{0} >> (64 - count));
}

// The sorted list runs down the vectors first and across the lanes second, so that the positions
// before those of one vector are simply the vector before.
int32_t keep_lowest(const int32_t* scores, size_t count, int32_t* lowest, size_t k) {
  const size_t n_vectors = (k + kLanes - 1) / kLanes;
  const int32_t* kth = lowest + (k - 1) % n_vectors * kLanes + (k - 1) / n_vectors;
  // Short steps at first, while the k-th lowest still falls quickly.
  size_t step = *kth == INT32_MAX ? 16 : 64;
  for (size_t first = 0; first < count; first += step, step = first < 64 ? first : 64) {
    const size_t size = count - first < step ? count - first : step;
    for (uint64_t bits = at_most(scores + first, size, *kth - 1); bits; bits &= bits - 1) {
      // An insertion without branches: each position takes the median of the new score, its own
      // value and the value before it.
      const Ints score(scores[first + std::countr_zero(bits)]);
      Ints before = xsimd::slide_left<4>(Ints::load_aligned(lowest + (n_vectors - 1) * kLanes));
      for (size_t v = 0; v < n_vectors; ++v) {
        const Ints own = Ints::load_aligned(lowest + v * kLanes);
        xsimd::min(own, xsimd::max(before, score)).store_aligned(lowest + v * kLanes);
        before = own;
      }
    }
  }
  return *kth;
}

void enclose(const int16_t* blocks, size_t n_blocks, size_t n_pairs, int16_t* lower,
             int16_t* upper) {
  for (size_t at = 0; at < n_pairs * kPairStride; at += kPairStride) {
    Shorts low(INT16_MAX), high(INT16_MIN);
    for (size_t block = 0; block < n_blocks; ++block) {
      for (size_t part = 0; part < kPairStride; part += Shorts::size) {
        const Shorts cells =
            Shorts::load_aligned(blocks + block * n_pairs * kPairStride + at + part);
        low = xsimd::min(low, cells), high = xsimd::max(high, cells);
      }
    }
    // 32-bit lanes are ordered by their upper halves.
    const Ints lows = xsimd::bitwise_cast<int32_t>(low), highs = xsimd::bitwise_cast<int32_t>(high);
    lower[at] = static_cast<int16_t>(xsimd::reduce_min(lows << 16) >> 16);
    upper[at] = static_cast<int16_t>(xsimd::reduce_max(highs << 16) >> 16);
    lower[at + 1] = static_cast<int16_t>(xsimd::reduce_min(lows) >> 16);
    upper[at + 1] = static_cast<int16_t>(xsimd::reduce_max(highs) >> 16);
  }
}

int32_t bias(ScoreKind kind, const int16_t* cells, size_t count) {
  int32_t sum = 0;
  if (kind == ScoreKind::euclidean) {
    for (size_t at = 0; at < count; ++at) sum += cells[at] * cells[at];
  } else {
    for (size_t at = 0; at < count; ++at) sum += cells[at];
  }
  return sum;
}

bool snap(const GridMap& map, const double* row, int16_t* cells) {
  constexpr size_t kWidth = Doubles::size;
  const size_t n_columns = map.n_columns;
  const double edge = map.half_width;
  Doubles squares(0.0);
  Doubles::batch_bool_type unmoved(true);
  const auto write_cells = [&](double shrink) {
    const auto cell = [&](Doubles value, Doubles centre) {
      const Doubles offset = (value - centre) * map.scale;
      const Doubles inside = xsimd::min(xsimd::max(offset, Doubles(-edge)), Doubles(edge));
      unmoved = unmoved & (inside == offset);
      return inside;
    };
    // Adding 1.5 * 2^52 leaves the nearest whole number in a double's lowest bits.
    const auto store = [&](Doubles inside, size_t at, size_t count) {
      alignas(64) std::int64_t whole[kWidth];
      xsimd::bitwise_cast<std::int64_t>(inside * shrink + 0x1.8p52).store_aligned(whole);
      for (size_t i = 0; i < count; ++i) cells[at + i] = static_cast<int16_t>(whole[i]);
    };
    size_t at = 0;
    for (; at + kWidth <= n_columns; at += kWidth) {
      const Doubles inside =
          cell(Doubles::load_unaligned(row + at), Doubles::load_unaligned(map.centre + at));
      squares = xsimd::fma(inside, inside, squares);
      store(inside, at, kWidth);
    }
    for (; at < n_columns; ++at) {
      const Doubles inside = cell(Doubles(row[at]), Doubles(map.centre[at]));
      squares = xsimd::fma(inside, inside * (1.0 / kWidth), squares);
      store(inside, at, 1);
    }
  };
  write_cells(1);
  if (n_columns % 2) cells[n_columns] = 0;
  const double squared_norm = xsimd::reduce_add(squares);
  if (squared_norm <= map.radius * map.radius) return !xsimd::all(unmoved);
  write_cells(map.radius / xsimd::sqrt(Doubles(squared_norm)).get(0));
  return true;
}

}  // namespace

constinit const NeighborKernels neighbor_kernels = {snap, bias,        enclose, bound,
                                                    scan, keep_lowest, at_most};

}  // namespace medfast::MEDFAST_ISA
