// The expectation step of hmm/layered.cpp, with a sequence in each lane.
#pragma once

#include <cstddef>

#include "runtime/isa.hpp"

namespace medfast {

constexpr std::size_t kMaxLayerWidth = 3;

// One step's probabilities or expected counts.
template <class Number>
struct HmmLayer {
  // From each state of the step before. The first step has only row 0, the start.
  Number transition[kMaxLayerWidth][kMaxLayerWidth];
  // Each state's no and yes.
  Number emission[kMaxLayerWidth][2];
};

// Groups of n_lanes sequences. Lanes that only pad the last group have weight 0.
struct HmmAnswers {
  std::size_t n_groups, n_steps;
  // Groups x steps x lanes: 0 for no, 1 for yes, -1 if missing.
  const double* answers;
  // Groups x lanes.
  const double* weights;
};

struct HmmLayeredKernels {
  std::size_t n_lanes;
  // The doubles of aligned scratch space that each step needs.
  std::size_t scratch_per_step;
  // For one, two and three states a step. Adds to the counts, and returns the log-likelihood. No
  // probability may be below 1e-30.
  double (*expect[kMaxLayerWidth])(const HmmAnswers& data, const HmmLayer<double>* model,
                                   HmmLayer<double>* counts, double* scratch);
};
MEDFAST_KERNEL_TABLE(HmmLayeredKernels, hmm_layered_kernels)

}  // namespace medfast
