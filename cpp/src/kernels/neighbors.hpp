// Distances on the 16-bit grid of neighbors/grid.hpp.
//
// A score is an int32 that rises with the distance: the sum of |difference|^p itself for p = 1 and
// 2, the largest difference for p = infinity, and otherwise the bits of a float sum.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/isa.hpp"

namespace medfast {

// Rows are stored in blocks, as [pair of columns][row][2], so that one 32-bit lane is one row.
constexpr std::size_t kBlockRows = 16;
// How many queries one call of `scan` takes.
constexpr std::size_t kScanQueries = 32;
// The most rows that it takes.
constexpr std::size_t kScanRows = 384;
// An array of rows of cells ends in this many spare ones, since kernels use whole vectors.
constexpr std::size_t kSpareCells = 32;
// Differences are multiplied by this before a float power, which keeps powers up to 15 in range.
constexpr float kPowerScale = 0x1p-7f;

enum class ScoreKind { manhattan, euclidean, chebyshev, whole_power, real_power };

struct GridQueries {
  ScoreKind kind;
  float p;
  std::size_t n_pairs;
  const std::int16_t* cells;   // queries × 2 n_pairs
  const std::int32_t* biases;  // each query's own part of its scores
  const std::int32_t* limits;  // each query's highest score of interest
};

struct GridMap {
  const double* centre;
  std::size_t n_columns;
  double scale, half_width, radius;
};

struct NeighborKernels {
  // Writes a row's cells, and returns whether it had to be moved into the cube or the ball, as any
  // that is not finite has.
  bool (*snap)(const GridMap& map, const double* row, std::int16_t* cells);

  // The part of a score that depends on this row alone.
  std::int32_t (*bias)(ScoreKind kind, const std::int16_t* cells, std::size_t count);

  // Writes the corners of the box around some blocks, each to one row's position in a block.
  void (*enclose)(const std::int16_t* blocks, std::size_t n_blocks, std::size_t n_pairs,
                  std::int16_t* lower, std::int16_t* upper);

  // Writes, for each active query, the least score that a row in each of 16 boxes could have.
  // `boxes` is a block of lower corners and then a block of upper ones.
  void (*bound)(const GridQueries& queries, const std::int32_t* active, std::size_t n_active,
                const std::int16_t* boxes, std::int32_t* bounds);

  // Writes active queries × 16 n_blocks scores. Bit i of the result says that query active[i] has
  // one within its limit.
  std::uint32_t (*scan)(const GridQueries& queries, const std::int32_t* active,
                        std::size_t n_active, const std::int16_t* blocks,
                        const std::int32_t* biases, std::size_t n_blocks, std::int32_t* scores);

  // Merges scores into the k lowest so far, and returns the k-th. `lowest` starts as whole blocks
  // of INT32_MAX. `scores` may be read to the end of its last block.
  std::int32_t (*keep_lowest)(const std::int32_t* scores, std::size_t count, std::int32_t* lowest,
                              std::size_t k);

  // A bit for each of up to 64 scores that is at most `limit`.
  std::uint64_t (*at_most)(const std::int32_t* scores, std::size_t count, std::int32_t limit);
};
MEDFAST_KERNEL_TABLE(NeighborKernels, neighbor_kernels)

}  // namespace medfast
