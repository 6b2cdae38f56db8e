// The element-wise steps of a network. Every width and count of weights is padded to whole vectors.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/isa.hpp"

namespace medfast {

// A hidden layer's values for some rows. `outputs` is `width` wide, and so is `sums`, except that a
// rough layer's is twice that.
template <class T>
struct Neurons {
  std::size_t n_rows, width;
  T *sums, *outputs;
};

// What training multiplies neurons' outputs by: live[unit] * kept[offsets[row] + unit].
struct NeuronMask {
  const float *live, *kept;
  const std::uint32_t* offsets;
};

// The output neurons' sums, classes x stride, so that the rows lie along the vectors.
template <class T>
struct Scores {
  std::size_t n_rows, n_classes, stride;
  T* values;
};

// The gradient is scale * (gradients + others) + l2 * weights + l1 * sign(weights). `others` may be
// null.
struct Descent {
  std::size_t count;
  float *weights, *velocities, *squares;
  const float *gradients, *others;
  float scale, l2, l1, rate, momentum;
  // Adam's: `momentum` is then its beta_1, and `memory` its beta_2. The floor is added to each
  // squared gradient, and the offset to the root of their sum.
  float memory, floor, offset;
};

using Activate = void (*)(const Neurons<double>& neurons);
// Also replaces each sum by the derivative of its neuron's output.
using ActivateWithSlopes = void (*)(const Neurons<float>& neurons, const NeuronMask& mask);

struct NetworkNeuronKernels {
  // In the order of Activation.
  Activate activate[4];
  ActivateWithSlopes activate_with_slopes[4];
  // With the loss's derivatives in `outputs`, turns the slopes in `sums` into its derivatives. For
  // neurons of one sum and of two.
  void (*chain[2])(const Neurons<float>& neurons);
  void (*sigmoids)(const Scores<double>& scores);
  // In the order of NetworkLoss. Returns the rows' weighted loss, and replaces the scores by its
  // derivatives. Rows that only pad a vector must have weight 0.
  float (*loss[3])(const Scores<float>& scores, const float* labels, const float* weights,
                   bool complement);
  // The sum of l2 * w^2 / 2 + l1 * |w|. It is not finite if a weight is not.
  float (*penalty)(const float* weights, std::size_t count, float l2, float l1);
  // In the order of NetworkSolver.
  void (*descend[2])(const Descent& descent);
};
MEDFAST_KERNEL_TABLE(NetworkNeuronKernels, network_neuron_kernels)

}  // namespace medfast
