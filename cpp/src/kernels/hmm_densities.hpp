// The emission loops of counts, of Gaussians with covariance matrices, and of mixtures. Rows are
// those of kernels/hmm.hpp, and a NaN among the values is a missing one.
#pragma once

#include "kernels/hmm.hpp"

namespace medfast {

// Stands for log(0) in a table of counts, so that a count of 0 times it is 0.
constexpr double kHmmLogOfZero = -1e300;
// The steps whose products are summed in registers.
constexpr std::size_t kHmmMomentSteps = 32;
// A strip holds this many points, column by column.
constexpr std::size_t kHmmStrip = 16;

// Where row `index` starts in a lower triangle that is stored row by row.
static constexpr std::size_t triangle(std::size_t index) { return index * (index + 1) / 2; }

// The vectors of aligned scratch space that the loops on covariance matrices need.
static constexpr std::size_t hmm_matrix_scratch(std::size_t n_dimensions) {
  return (kHmmMomentSteps + 2 * n_dimensions + 1) * (n_dimensions + 4);
}

struct HmmDensityKernels {
  // Whether each value is missing, or whole and from 0 to `largest`, which is below 2^52.
  bool (*are_counts)(const double* values, std::size_t size, double largest);
  // The table has two rows for each dimension, a slope and an offset, then the base row. A count
  // adds slope × count + offset to the log-density.
  void (*count_densities)(const HmmTable&, const double* values, std::size_t n_steps, double* rows);
  // Per dimension, adds to two rows the posteriors, and the posteriors × count.
  void (*add_counts)(const HmmTable&, const double* values, std::size_t n_steps,
                     const double* posteriors, double* sums);

  // The table has the means, the lower triangle of the inverse of the Cholesky factor, the
  // log-density at the mean, and the base row.
  void (*matrix_densities)(const HmmTable&, const double* values, std::size_t n_steps, double* rows,
                           double* scratch);
  // With g = (1, value - mean), adds the lower triangle of posterior × the expectation of g g'.
  void (*add_matrix_moments)(const HmmTable&, const double* values, std::size_t n_steps,
                             const double* posteriors, double* moments, double* scratch);

  // `terms` holds `size` log-densities for one component after another. Writes their log-sum-exp.
  void (*mix)(double* terms, std::size_t n_components, std::size_t size, double* rows);
  // Replaces each of the `terms` by its component's part of the state's posterior.
  void (*apportion)(double* terms, std::size_t n_components, std::size_t size,
                    const double* posteriors);
  void (*add_rows)(const double* rows, std::size_t stride, std::size_t n_steps, double* sum);

  // For the k-means of a start: from a centre to the points of whole, aligned strips.
  void (*squared_distances)(const double* strips, std::size_t n_points, std::size_t n_columns,
                            const double* centre, double* distances);
};
MEDFAST_KERNEL_TABLE(HmmDensityKernels, hmm_density_kernels)

}  // namespace medfast
