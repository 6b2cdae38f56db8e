// The loops of a hidden Markov model. States lie along the vector lanes: a row holds one number per
// state and is padded to `stride`, and a matrix has `stride` such rows.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/isa.hpp"

namespace medfast {

// What "plus" and "times" mean: + and × on scaled probabilities, or on logarithms log-sum-exp and
// +, or max and +.
enum Semiring { scaled_sum, log_sum, log_max };

// A scaled forward value below this may have lost digits to underflow, and is replaced.
constexpr double kHmmUnderflow = 0x1p-960;
// While every state is predicted with at least this much, those replacements are below rounding:
// an error of kHmmUnderflow grows by at most 1 / kHmmSafe in rescaling, and 960 - 2 * 440 > 53.
constexpr double kHmmSafe = 0x1p-440;
// A scaled row is multiplied by 2 to this power whenever all of it fits below 1 afterwards.
constexpr int kHmmRescaleBits = 64;

// One sweep along a sequence, carried from each run of steps to the next.
struct HmmSweep {
  std::size_t n_states;
  std::size_t stride;
  const double* matrix;              // transitions; transposed for a backward sweep
  const double* initial;             // what reaches the sweep's first step
  const double* previous = nullptr;  // the row that the last step passed on
  double replacement = 0;            // for forward values below kHmmUnderflow
  // The true forward values are the stored ones × exp(shift) / 2^(kHmmRescaleBits × n_rescales).
  double shift = 0;
  std::int64_t n_rescales = 0;
  bool safe = true;   // in the sense of kHmmSafe
  bool dead = false;  // a whole row was zero, and the sweep stopped
};

// Emission parameters as rows. A diagonal Gaussian has three for each dimension: the means,
// -1 / (2 variance), and the log-density at the mean. Every table ends with a base row, which is
// added to each log-density: 0 or a mixture's log-weight for states, and -infinity for padding.
struct HmmTable {
  const double* table;
  std::size_t n_dimensions;
  std::size_t stride;
};

struct HmmLoops {
  // Turns emission rows into `gains`, the factors that were applied, and writes the `lattice`.
  void (*forward[3])(HmmSweep&, std::size_t n_steps, double* gains, double* lattice);
  // Last step first: multiplies `gains` by the backward values and writes the `posteriors`.
  void (*backward[2])(HmmSweep&, std::size_t n_steps, double* gains, const double* lattice,
                      double* posteriors);
  // Adds the expected transitions from each `lattice` row to its row of backward `gains`.
  void (*count_transitions[2])(const double* matrix, std::size_t n_states, std::size_t stride,
                               std::size_t n_steps, const double* lattice, const double* gains,
                               double* counts);
  // Given states[n_steps], writes each earlier state of the best path. A tie goes to the last.
  void (*trace_back)(const HmmSweep&, const double* transposed, std::size_t n_steps,
                     const double* lattice, std::int64_t* states);

  // Copies row symbol + 1 of `table` for each symbol; adds each posterior to that row of `counts`.
  void (*look_up)(const double* table, std::size_t stride, const std::int64_t* symbols,
                  std::size_t n_steps, double* rows);
  void (*count_symbols)(const double* posteriors, std::size_t stride, const std::int64_t* symbols,
                        std::size_t n_steps, double* counts);

  void (*log_densities)(const HmmTable&, const double* values, std::size_t n_steps, double* rows);
  // Replaces each row by exp(row - its maximum), and returns the sum of the maxima.
  double (*exponentiate)(double* rows, std::size_t stride, std::size_t n_steps);
  // Per dimension, adds to three rows the posteriors × (value - mean) to the powers 0, 1 and 2.
  void (*add_moments)(const HmmTable&, const double* values, std::size_t n_steps,
                      const double* posteriors, double* moments);
};

struct HmmKernels {
  std::size_t n_lanes;
  // For a stride of one vector, of two, and of any multiple of four.
  HmmLoops one, two, many;
  // The sum of some probabilities; NaN if one is negative.
  double (*total_probability)(const double* values, std::size_t count);
};
MEDFAST_KERNEL_TABLE(HmmKernels, hmm_kernels)

}  // namespace medfast
