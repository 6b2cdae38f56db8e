#include "kernels/distances.hpp"

#include "kernels/simd.hpp"

namespace medfast::MEDFAST_ISA {
namespace {

using std::size_t, std::uint32_t;

// A tile is some queries by this many vectors of rows, so that each load serves several sums.
constexpr size_t kTileVectors = 2, kTileRows = kTileVectors * Doubles::size;

// No multiply-add is fused here, since not every instruction set could do the same.
struct Cosine {
  static constexpr size_t kTileQueries = 4;
  using Sum = Doubles;
  size_t n_columns;

  MEDFAST_INLINE void add(Sum& sum, Doubles rows, Doubles query, size_t) const {
    sum += rows * query;
  }
  MEDFAST_INLINE Doubles key(Sum sum, const double* rows, const double* query) const {
    const Doubles squares = Doubles::load_aligned(rows + n_columns * kStripRows) * query[n_columns];
    return xsimd::clip(-sum * xsimd::abs(sum) / squares, Doubles(-1), Doubles(1));
  }
};

struct Gower {
  static constexpr size_t kTileQueries = kRegisters / 8;
  struct Sum {
    Doubles terms, count;
  };
  size_t n_columns;
  const double* weights;

  MEDFAST_INLINE void add(Sum& sum, Doubles rows, Doubles query, size_t column) const {
    const Doubles term = xsimd::abs(rows - query) * weights[column];
    const auto known = term == term;
    sum.terms = xsimd::select(known, sum.terms + xsimd::min(term, Doubles(1)), sum.terms);
    sum.count = xsimd::select(known, sum.count + 1, sum.count);
  }
  MEDFAST_INLINE Doubles key(Sum sum, const double*, const double*) const {
    return xsimd::select(sum.count > 0, sum.terms / sum.count, Doubles(1));
  }
};

template <size_t kQueries, class Measure>
DistanceHit* scan_queries(Measure measure, const DistanceScan& scan, size_t first_query,
                          DistanceHit* hits) {
  const size_t width = scan.width;
  const double* queries = scan.queries + first_query * width;
  for (size_t first = 0; first < scan.n_rows; first += kTileRows) {
    const double* rows = scan.strips + first / kStripRows * kStripRows * width + first % kStripRows;
    typename Measure::Sum sums[kQueries * kTileVectors] = {};
    for (size_t column = 0; column < measure.n_columns; ++column) {
      MEDFAST_UNROLL for (size_t i = 0; i < kQueries * kTileVectors; ++i) {
        const size_t q = i / kTileVectors, lane = i % kTileVectors * Doubles::size;
        measure.add(sums[i], Doubles::load_aligned(rows + column * kStripRows + lane),
                    Doubles(queries[q * width + column]), column);
      }
    }
    MEDFAST_UNROLL for (size_t i = 0; i < kQueries * kTileVectors; ++i) {
      const size_t q = i / kTileVectors, lane = i % kTileVectors * Doubles::size;
      const Doubles keys = measure.key(sums[i], rows + lane, queries + q * width);
      const double limit = scan.limits[first_query + q];
      if (xsimd::none(keys < limit)) continue;
      alignas(64) double stored[Doubles::size];
      keys.store_aligned(stored);
      for (size_t at = 0, row = first + lane; at < Doubles::size && row < scan.n_rows;
           ++at, ++row) {
        *hits = {stored[at], static_cast<uint32_t>(first_query + q), static_cast<uint32_t>(row)};
        hits += stored[at] < limit;
      }
    }
  }
  return hits;
}

template <class Measure>
size_t scan_all(Measure measure, const DistanceScan& scan) {
  DistanceHit* hits = scan.hits;
  size_t query = 0;
  for (; query + Measure::kTileQueries <= scan.n_queries; query += Measure::kTileQueries)
    hits = scan_queries<Measure::kTileQueries>(measure, scan, query, hits);
  for (; query < scan.n_queries; ++query) hits = scan_queries<1>(measure, scan, query, hits);
  return hits - scan.hits;
}

size_t cosine(const DistanceScan& scan) { return scan_all(Cosine{scan.width - 1}, scan); }

size_t gower(const DistanceScan& scan, const double* weights) {
  return scan_all(Gower{scan.width, weights}, scan);
}

}  // namespace

constinit const DistanceKernels distance_kernels = {cosine, gower};

}  // namespace medfast::MEDFAST_ISA
