#pragma once

#include <cstddef>

#include "runtime/isa.hpp"

namespace medfast {

// A panel holds this many rows, column by column, so that each row has a vector lane.
constexpr std::size_t kSvmPanel = 16;

// The variables of an SMO subproblem. Each array is aligned, and padded to whole panels.
struct SmoArrays {
  std::size_t size;
  double* gradient;
  const double* diagonal;
  // 0 where the variable can rise or fall, and infinity where its bound forbids that.
  const double* rise_barrier;
  const double* fall_barrier;
};

// The largest gradient that can rise, where it is, and the least that can fall.
struct SmoViolation {
  std::size_t riser;
  double highest;
  double lowest;
};

// Sums over some columns, for each centre and each row of a panel.
struct PairwiseSums {
  const double* panel;
  const double* const* centres;
  std::size_t n_centres, first_column, end_column, width;
  // At column 0 a sum starts from by_lane[lane] + by_centre[centre]. Later it goes on from `out`.
  const double *by_lane, *by_centre;
  // At centre * width + lane.
  double* out;
};

// `width` is the number of a panel's rows that are worked on: kSvmPanel or, for few rows, n_lanes.
struct SvmKernels {
  std::size_t n_lanes;
  void (*add_products)(const PairwiseSums& sums);
  void (*subtract_squared_differences)(const PairwiseSums& sums);
  double (*squared_length)(const double* row, std::size_t n_columns);
  // out[lane] = -|x|^2 / 2 for each row x of the panel.
  void (*panel_offsets)(const double* panel, std::size_t n_columns, double* out);
  // In place on whole vectors: exp(factor value) for values up to 0, and
  // (gamma value + coef0)^degree.
  void (*gaussian)(double* values, std::size_t count, double factor);
  void (*power)(double* values, std::size_t count, double gamma, double coef0, unsigned degree);
  // sums[lane] += the sum of weights[centre] * values[centre * width + lane].
  void (*add_weighted)(const double* values, const double* weights, std::size_t n_centres,
                       std::size_t width, double* sums);

  // gradient -= step * (riser_row - faller_row), and the violation that is left.
  SmoViolation (*take_step)(const SmoArrays& arrays, double step, const double* riser_row,
                            const double* faller_row);
  // The variable whose fall gains most beside the riser's rise, by the second-order model.
  std::size_t (*best_faller)(const SmoArrays& arrays, std::size_t riser, const double* riser_row,
                             double least_curvature);

  // out[lane] = x.(matrix x) / 2 - linear.x for each row x of the panel; the matrix is symmetric.
  void (*quadratic)(const double* panel, const double* matrix, std::size_t stride,
                    const double* linear, std::size_t size, double* out);
};
MEDFAST_KERNEL_TABLE(SvmKernels, svm_kernels)

}  // namespace medfast
