// The first layer of a net whose columns have knots. network/knots.hpp explains the encoding.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/isa.hpp"

namespace medfast {

// Where a chunk's values lie in the first layer's table, which has a row of `width` sums per knot.
// A value stands for the table's row at its offset and, with the weight `above`, the next one.
template <class T>
struct KnotCells {
  // Both arrays are n_rows x stride, which is n_columns padded to whole vectors.
  std::size_t n_rows, n_columns, stride, width;
  // The table's rows.
  std::size_t n_knots;
  std::int32_t* offsets;
  T* above;
};

// How one column's trained weights w make its table:
// table[k] = line[k] * w[0] + scale * sum over j > 0 of ((j <= k) - reached[j]) * w[j].
struct KnotBasis {
  std::size_t n_knots, width;
  const float *line, *reached;
  float scale;
};

template <class T>
struct InterpolationKernels {
  // Fills the cells from positions among each column's knots: 2.25 is a quarter of the way from
  // knot 2 to knot 3. The positions and `first_knots` are padded as the cells are.
  void (*locate)(const T* positions, const std::int32_t* first_knots, const KnotCells<T>& cells);
  // Each row of sums = biases + the table's rows, interpolated.
  void (*interpolate)(const KnotCells<T>& cells, const T* table, const T* biases, T* sums);
};

struct NetworkKnotKernels {
  InterpolationKernels<float> floats;
  InterpolationKernels<double> doubles;
  void (*tabulate)(const KnotBasis& basis, const float* weights, float* table);
  // `interpolate` in reverse: adds each row's deltas to the table's gradient.
  void (*scatter)(const KnotCells<float>& cells, const float* deltas, float* gradient);
  // `tabulate` in reverse: turns the gradient of a column's table into that of its weights.
  void (*untabulate)(const KnotBasis& basis, float* gradient);
};
MEDFAST_KERNEL_TABLE(NetworkKnotKernels, network_knot_kernels)

}  // namespace medfast
