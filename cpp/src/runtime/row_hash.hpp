#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "runtime/buffer.hpp"
#include "runtime/parallel.hpp"
#include "runtime/random.hpp"

namespace medfast {

// The same for equal rows, on every platform.
inline std::uint64_t hash_row(std::span<const double> row) {
  std::uint64_t hash = 0, salt = 0;
  // Adding zero turns -0 into 0.
  for (const double value : row) {
    hash += mix_bits(std::bit_cast<std::uint64_t>(value + 0.0) + (salt += 0x9e3779b97f4a7c15));
  }
  return hash;
}

inline Buffer<std::uint64_t> hash_rows(MatrixView<const double> rows, Job& job) {
  Buffer<std::uint64_t> hashes(rows.n_rows);
  job.parallel_blocks(rows.n_rows, 1 + 8192 / rows.n_columns, job.threads_for(4.0 * rows.size()),
                      [&](auto row, auto end, int) {
                        for (; row < end; ++row)
                          hashes[row] = hash_row({rows.row(row), rows.n_columns});
                      });
  return hashes;
}

}  // namespace medfast
