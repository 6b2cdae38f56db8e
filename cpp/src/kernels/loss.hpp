#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/isa.hpp"

namespace medfast {

// A run of rows. Nothing needs padding or alignment.
struct ScoredRows {
  std::size_t n_rows;
  const std::int32_t* labels;
  // Null means 1 for every row.
  const double* weights;
  // Score k of row i is scores[k * stride + i]. Outputs are laid out in the same way.
  const double* scores;
  std::size_t stride = 0;
};

struct LossKernels {
  double (*logistic_loss)(const ScoredRows& rows);
  void (*logistic_derivatives)(const ScoredRows& rows, double* gradients, double* hessians);
  void (*logistic_losses)(const ScoredRows& rows, double* losses, double* gradients);
  double (*softmax_loss)(const ScoredRows& rows, std::size_t n_classes);
  void (*softmax_derivatives)(const ScoredRows& rows, std::size_t n_classes, double* gradients,
                              double* hessians);
  void (*softmax_losses)(const ScoredRows& rows, std::size_t n_classes, double* losses,
                         double* gradients);
};
MEDFAST_KERNEL_TABLE(LossKernels, loss_kernels)

}  // namespace medfast
