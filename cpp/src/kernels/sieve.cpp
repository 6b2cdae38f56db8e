#include "kernels/sieve.hpp"

#include "kernels/integer_tiles.hpp"
#include "runtime/prefetch.hpp"

namespace medfast::MEDFAST_ISA {
namespace {

using std::int16_t, std::int32_t, std::size_t, std::uint16_t, std::uint64_t;

constexpr size_t kChunkPairs = 1 + kChunkColumns / 4;
constexpr size_t kScanWords = kScanRows / 64;

// value * factor / 2^16, for values from 0 and a factor below 2^16.
MEDFAST_INLINE Shorts multiply_high(Shorts values, int32_t factor) {
  const Ints pairs = xsimd::bitwise_cast<int32_t>(values);
  return xsimd::bitwise_cast<int16_t>((((pairs & 0xffff) * factor) >> 16) |
                                      (((pairs >> 16) * factor) & ~0xffff));
}

std::int64_t coarsen(const SieveMap& map, const int16_t* fine, bool query, int16_t* coarse) {
  const int16_t step = static_cast<int16_t>(map.step), half_step = step / 2, sign = query ? -1 : 1;
  // Any nearby cell will do, since the distance moved is measured.
  const int32_t inverse = 65535 / step;
  std::int64_t moved = 0;
  for (size_t first = 0; first < map.width; first += kChunkColumns, coarse += 2 * kChunkPairs) {
    const size_t count = map.width - first < kChunkColumns ? map.width - first : kChunkColumns;
    auto* bytes = reinterpret_cast<unsigned char*>(coarse + 2);
    Ints squares(0), gaps(0);
    for (size_t at = 0; at < count; at += Shorts::size) {
      const auto load = [&](const int16_t* row) {
        return Shorts::load_unaligned(row + first + at);
      };
      const Shorts offset =
          xsimd::min(xsimd::max(load(fine), load(map.low)), load(map.high)) - load(map.low);
      const Shorts cell = multiply_high(offset + half_step, inverse), gap = offset - cell * step;
      alignas(64) int16_t cells[Shorts::size];
      (cell * sign).store_aligned(cells);
      for (size_t i = 0; i < Shorts::size; ++i)
        bytes[at + i] = static_cast<unsigned char>(cells[i]);
      squares += multiply_pairs(cell, cell);
      gaps += multiply_pairs(gap, gap);
    }
    moved += xsimd::reduce_add(gaps);
    alignas(64) int32_t lanes[kLanes];
    squares.store_aligned(lanes);
    for (size_t lane = 2; lane < kLanes; ++lane) lanes[lane % 2] += lanes[lane];
    for (size_t half = 0; half < 2; ++half)
      coarse[half] = static_cast<int16_t>(lanes[half] / 2 + (query ? kChunkBias : 0));
  }
  return moved;
}

// Sets a bit for each row that is beyond a query's limit.
//
// Each 16-bit lane sums |x|^2 / 2 + |q|^2 / 2 - x.q over half of a chunk, which is at least -1 when
// the halves are rounded down. If that does not fit it wraps to something lower, which lets a far
// row through but never loses a near one.
template <size_t kQueries, bool kOneChunk>
void coarse_tile(const SieveQueries& queries, const int32_t* active, const SieveLeaf& leaf,
                 uint64_t (*beyond)[kScanWords]) {
  constexpr size_t kPerByte = kLanes < 8 ? 2 : 1;  // vectors whose bits make whole bytes
  const size_t n_pairs = queries.n_pairs, n_rows = leaf.n_rows;
  const int16_t* cells[kQueries];
  Ints limits[kQueries];
  for (size_t q = 0; q < kQueries; ++q) {
    cells[q] = queries.coarse + active[q] * 2 * n_pairs;
    limits[q] = Ints(queries.limits[active[q]]);
  }
  const int16_t* blocks = leaf.blocks;
  for (size_t first = 0; first < n_rows; first += kTileRows) {
    const int16_t* rows = row_in(blocks, n_pairs, first);
    Ints scores[kQueries][kTileVectors] = {};
    for (size_t chunk = 0; chunk < (kOneChunk ? 1 : n_pairs); chunk += kChunkPairs) {
      const size_t end = kOneChunk || n_pairs < chunk + kChunkPairs ? n_pairs : chunk + kChunkPairs;
      Shorts sums[kQueries][kTileVectors] = {};
      fold_tile(sums, rows, cells, chunk, chunk + 1,
                [](Shorts, Shorts row, Shorts query) { return row + query; });
      fold_tile(sums, rows, cells, chunk + 1, end, [](Shorts sum, Shorts row, Shorts query) {
        return sum + multiply_byte_pairs(row, query);
      });
      MEDFAST_UNROLL for (size_t i = 0; i < kQueries * kTileVectors; ++i) {
        const size_t q = i / kTileVectors, v = i % kTileVectors;
        scores[q][v] += multiply_pairs(sums[q][v], Shorts(1));
      }
    }
    MEDFAST_UNROLL for (size_t i = 0; i < kQueries * kTileVectors; i += kPerByte) {
      const size_t q = i / kTileVectors, v = i % kTileVectors;
      uint64_t bits = (scores[q][v] > limits[q]).mask();
      if constexpr (kPerByte == 2) bits |= (scores[q][v + 1] > limits[q]).mask() << kLanes;
      std::memcpy(reinterpret_cast<char*>(beyond[q]) + first / 8 + v * kLanes / 8, &bits,
                  kPerByte * kLanes / 8);
    }
  }
}

struct Passed {
  uint16_t slot, row;
};

// Lists the clear bits. Each round takes one from every word that has any left, so that no branch
// depends on them.
size_t list_passed(const uint64_t (*beyond)[kScanWords], size_t n_slots, size_t n_rows,
                   Passed* passed) {
  struct Word {
    uint64_t bits;
    Passed first;
  } words[kScanQueries * kScanWords];
  size_t n_words = 0, n_passed = 0;
  for (uint16_t first = 0; first < n_rows; first += 64) {
    const uint64_t in_leaf =
        n_rows - first < 64 ? (uint64_t{1} << (n_rows - first)) - 1 : ~uint64_t{0};
    for (uint16_t slot = 0; slot < n_slots; ++slot) {
      const uint64_t bits = ~beyond[slot][first / 64] & in_leaf;
      words[n_words] = {bits, {slot, first}};
      n_words += bits != 0;
    }
  }
  while (n_words > 0) {
    size_t n_left = 0;
    for (size_t i = 0; i < n_words; ++i) {
      const auto [bits, first] = words[i];
      passed[n_passed++] = {first.slot, static_cast<uint16_t>(first.row + std::countr_zero(bits))};
      words[n_left] = {bits & (bits - 1), first};
      n_left += (bits & (bits - 1)) != 0;
    }
    n_words = n_left;
  }
  return n_passed;
}

// `tail` keeps those cells of the last vector that belong to the row.
MEDFAST_INLINE int32_t fine_score(const int16_t* row, const int16_t* query, size_t last,
                                  Shorts tail) {
  const auto gap = [&](size_t at) {
    return Shorts::load_unaligned(row + at) - Shorts::load_unaligned(query + at);
  };
  Ints sum = multiply_pairs(gap(last) & tail, gap(last));
  for (size_t at = 0; at < last; at += Shorts::size) sum += multiply_pairs(gap(at), gap(at));
  return xsimd::reduce_add(sum);
}

size_t sift(const GridQueries& fine, const SieveQueries& coarse, const int32_t* active,
            size_t n_active, const SieveLeaf& leaf, Sifted& sifted) {
  uint64_t beyond[kScanQueries][kScanWords];
  for (size_t slot = 0; slot < n_active; ++slot) beyond[slot][(leaf.n_rows - 1) / 64] = 0;
  for_each_tile<true>(n_active, [&]<size_t kQueries>(size_t first) {
    const auto tile =
        coarse.n_pairs <= kChunkPairs ? coarse_tile<kQueries, true> : coarse_tile<kQueries, false>;
    tile(coarse, active + first, leaf, beyond + first);
  });
  Passed passed[kScanQueries * kScanRows];
  const size_t n_passed = list_passed(beyond, n_active, leaf.n_rows, passed);

  const size_t width = 2 * fine.n_pairs, last = (width - 1) / Shorts::size * Shorts::size;
  alignas(64) int16_t kept[Shorts::size];
  for (size_t at = 0; at < Shorts::size; ++at) kept[at] = last + at < width ? -1 : 0;
  const Shorts tail = Shorts::load_aligned(kept);
  const auto fine_row = [&](size_t i) {
    return leaf.fine_rows + leaf.indices[passed[i].row] * width;
  };
  for (size_t i = 0; i < n_passed; ++i) {
    for (size_t at = 0; at < width && at < 256; at += 32) prefetch(fine_row(i) + at);
    // Rows are not aligned, so the last vector reaches into one more line.
    prefetch(fine_row(i) + last + Shorts::size - 1);
  }
  for (size_t i = 0; i < n_passed; ++i) {
    const size_t slot = passed[i].slot, query = active[slot];
    const int32_t score = fine_score(fine_row(i), fine.cells + query * width, last, tail);
    const size_t next = slot * kScanRows + sifted.counts[slot];
    sifted.scores[next] = score;
    sifted.indices[next] = leaf.indices[passed[i].row];
    sifted.counts[slot] += score <= fine.limits[query];
  }
  return n_passed;
}

}  // namespace

constinit const SieveKernels sieve_kernels = {XSIMD_WITH_AVX2 || !XSIMD_WITH_SSE2, coarsen, sift};

}  // namespace medfast::MEDFAST_ISA
