// The float64 keys of neighbors/full_scan.hpp, from some queries to a stretch of rows.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/isa.hpp"

namespace medfast {

// Rows are stored in whole strips, as [column][row].
constexpr std::size_t kStripRows = 16;

struct DistanceHit {
  double key;
  std::uint32_t query, row;
};

struct DistanceScan {
  std::size_t width;  // values in a row
  const double* strips;
  std::size_t n_rows;
  const double* queries;
  const double* limits;
  std::size_t n_queries;
  // Receives the pairs whose key is below the query's limit, each query's in the order of the rows.
  DistanceHit* hits;
};

// Each returns the number of hits.
struct DistanceKernels {
  // A row's last value is the sum of the others' squares.
  std::size_t (*cosine)(const DistanceScan& scan);
  // The mean of min(1, |difference| × weight) over the columns that both rows have, or else 1.
  std::size_t (*gower)(const DistanceScan& scan, const double* weights);
};
MEDFAST_KERNEL_TABLE(DistanceKernels, distance_kernels)

}  // namespace medfast
