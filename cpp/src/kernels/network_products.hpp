// The weighted sums of a network's layers. Each result is summed in an order that does not depend
// on the number of rows, so cutting the work differently never changes it.
#pragma once

#include <cstddef>

#include "runtime/isa.hpp"

namespace medfast {

template <class T>
struct Strided {
  T* data = nullptr;
  std::size_t row_step = 0, column_step = 1;
};

// out = start + left * right, where left is n_rows x depth. `start` may be null, or `out` itself.
template <class T>
struct Product {
  std::size_t n_rows, n_columns, depth;
  Strided<const T> left, right, start;
  Strided<T> out;
};

template <class T>
struct ProductKernels {
  // Widths are padded to a multiple of this.
  std::size_t lanes;
  // n_columns is padded. Only `left` may have a column step.
  void (*multiply)(const Product<T>& product);
  // `right` is n_columns x depth. Only `start` and `out` may have column steps.
  void (*multiply_transposed)(const Product<T>& product);
};

struct NetworkProductKernels {
  ProductKernels<float> floats;
  ProductKernels<double> doubles;
};
MEDFAST_KERNEL_TABLE(NetworkProductKernels, network_product_kernels)

}  // namespace medfast
