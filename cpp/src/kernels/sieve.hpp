// Euclidean distances on the 7-bit grid of neighbors/sieve.hpp.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/neighbors.hpp"

namespace medfast {

// A coarse row is a series of chunks. A chunk is a pair of 16-bit biases and then up to 128 cells
// of a byte each. Blocks hold these 32-bit units as they hold the fine grid's pairs.
constexpr std::size_t kChunkColumns = 128;
// Added to each of a chunk's two sums, so that they have all 16 bits to grow in.
constexpr int kChunkBias = -32767;

struct SieveMap {
  // The corners of a box on the fine grid, padded with zeros by kSpareCells.
  const std::int16_t *low, *high;
  std::size_t width;  // fine cells in a row
  int step;           // fine cells to a coarse one
};

struct SieveQueries {
  std::size_t n_pairs;
  const std::int16_t* coarse;  // queries × 2 n_pairs
  const std::int32_t* limits;
};

struct SieveLeaf {
  const std::int16_t* blocks;
  std::size_t n_rows;
  const std::int32_t* indices;  // of its rows in `fine_rows`
  const std::int16_t* fine_rows;
};

// For each active query, its rows of a leaf that are within the fine limit.
struct Sifted {
  std::size_t counts[kScanQueries];  // given as zeros
  // A stretch of kScanRows for each.
  std::int32_t *scores, *indices;
};

struct SieveKernels {
  // Whether bytes multiply faster than 16-bit numbers here.
  bool pays;

  // Clamps a row to the box and writes it coarse, negated for a query. It may overwrite kSpareCells
  // beyond that. Returns the squared distance that rounding moved the row.
  std::int64_t (*coarsen)(const SieveMap& map, const std::int16_t* fine, bool query,
                          std::int16_t* coarse);

  // Fills `sifted`, and returns how many rows had to be scored on the fine grid.
  std::size_t (*sift)(const GridQueries& fine, const SieveQueries& coarse,
                      const std::int32_t* active, std::size_t n_active, const SieveLeaf& leaf,
                      Sifted& sifted);
};
MEDFAST_KERNEL_TABLE(SieveKernels, sieve_kernels)

}  // namespace medfast
