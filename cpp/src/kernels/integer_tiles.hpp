// What the integer distance kernels share: the two multiplications that xsimd does not wrap, and
// the register tile.
#pragma once

#include <bit>
#include <cstring>

#include "kernels/neighbors.hpp"
#include "kernels/simd.hpp"

namespace medfast::MEDFAST_ISA {

using Shorts = xsimd::batch<std::int16_t>;
using Ints = xsimd::batch<std::int32_t>;

constexpr std::size_t kLanes = Ints::size;

// a[2i] b[2i] + a[2i + 1] b[2i + 1], in 32 bits.
MEDFAST_INLINE Ints multiply_pairs(Shorts a, Shorts b) {
#if XSIMD_WITH_AVX512BW
  return _mm512_madd_epi16(a, b);
#elif XSIMD_WITH_AVX2
  return _mm256_madd_epi16(a, b);
#elif XSIMD_WITH_SSE2
  return _mm_madd_epi16(a, b);
#else
  return vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b));
#endif
}

// The same for the bytes of each 16-bit lane, where those of `a` are from 0 to 127.
MEDFAST_INLINE Shorts multiply_byte_pairs(Shorts a, Shorts b) {
#if XSIMD_WITH_AVX512BW
  return _mm512_maddubs_epi16(a, b);
#elif XSIMD_WITH_AVX2
  return _mm256_maddubs_epi16(a, b);
#elif XSIMD_WITH_SSE2
  return (a & 0xff) * ((b << 8) >> 8) + (a >> 8) * (b >> 8);
#else
  const int8x16_t x = vreinterpretq_s8_s16(a), y = vreinterpretq_s8_s16(b);
  return vpaddq_s16(vmull_s8(vget_low_s8(x), vget_low_s8(y)), vmull_high_s8(x, y));
#endif
}

MEDFAST_INLINE Shorts broadcast_pair(const std::int16_t* pair) {
  std::int32_t bits;
  std::memcpy(&bits, pair, sizeof bits);
  return xsimd::bitwise_cast<std::int16_t>(Ints(bits));
}

// A tile is some queries by this many vectors of rows, so that each load serves several sums.
constexpr std::size_t kTileVectors = kLanes == kBlockRows ? 1 : 2;
constexpr std::size_t kTileRows = kTileVectors * kLanes;
constexpr std::size_t kPairStride = 2 * kBlockRows;

// Where a row's first pair stands, in blocks whose rows have n_pairs.
MEDFAST_INLINE const std::int16_t* row_in(const std::int16_t* blocks, std::size_t n_pairs,
                                          std::size_t row) {
  return blocks + row / kBlockRows * n_pairs * kPairStride + row % kBlockRows * 2;
}

// Folds pairs [begin, end) into the tile, by sum = add(sum, rows, query).
template <class Sum, std::size_t kQueries, class Add>
MEDFAST_INLINE void fold_tile(Sum (&sums)[kQueries][kTileVectors], const std::int16_t* rows,
                              const std::int16_t* const (&queries)[kQueries], std::size_t begin,
                              std::size_t end, Add add) {
  for (std::size_t pair = begin; pair < end; ++pair) {
    MEDFAST_UNROLL for (std::size_t q = 0; q < kQueries; ++q) {
      const Shorts query = broadcast_pair(queries[q] + 2 * pair);
      MEDFAST_UNROLL for (std::size_t v = 0; v < kTileVectors; ++v) {
        sums[q][v] = add(sums[q][v],
                         Shorts::load_aligned(rows + pair * kPairStride + v * Shorts::size), query);
      }
    }
  }
}

// Covers `count` queries with calls of tile<size>(first).
template <bool kSmallLoop, class Tile>
MEDFAST_INLINE void for_each_tile(std::size_t count, Tile tile) {
  std::size_t done = 0;
  if constexpr (kRegisters > 16 && kSmallLoop) {
    for (; done + 8 <= count; done += 8) tile.template operator()<8>(done);
  }
  for (; done + 4 <= count; done += 4) tile.template operator()<4>(done);
  for (; done < count; ++done) tile.template operator()<1>(done);
}

}  // namespace medfast::MEDFAST_ISA
