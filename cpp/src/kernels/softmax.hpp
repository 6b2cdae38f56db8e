#pragma once

#include <cstddef>

#include "runtime/isa.hpp"

namespace medfast {

struct SoftmaxKernels {
  // In place, on classes x stride scores with the rows along the vectors. The stride is padded to
  // whole vectors.
  void (*softmax)(double* scores, std::size_t n_classes, std::size_t stride, std::size_t n_rows,
                  bool as_logarithms);
};
MEDFAST_KERNEL_TABLE(SoftmaxKernels, softmax_kernels)

}  // namespace medfast
