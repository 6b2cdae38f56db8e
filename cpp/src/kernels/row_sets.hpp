// Sets of rows as the bits of a word, for kernels.
#pragma once

#include "kernels/descent.hpp"
#include "kernels/simd.hpp"

namespace medfast::MEDFAST_ISA {

// The rows of an aligned column of kSetRows values that pass a test.
template <class Test>
MEDFAST_INLINE std::uint64_t rows_where(const double* column, Test test) {
  std::uint64_t rows = 0;
  MEDFAST_UNROLL
  for (std::size_t first = 0; first < kSetRows; first += Doubles::size) {
    rows |= test(Doubles::load_aligned(column + first)).mask() << first;
  }
  return rows;
}

}  // namespace medfast::MEDFAST_ISA
