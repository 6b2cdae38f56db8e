// The vector loops of the penalised solver. Its matrix products are those of network_products.hpp.
#pragma once

#include <cstddef>

#include "runtime/isa.hpp"

namespace medfast {

// Minimise gradient . d + d . hessian . d / 2 + the penalty at point + d, for a step d.
struct PenalisedQuadratic {
  std::size_t size, stride;
  const double *hessian, *ridge, *lasso;
};

// The values of `count` functions at each of some knots, `width` apart: whole vectors.
struct FunctionTable {
  const double* values;
  std::size_t count, width;
};

constexpr std::size_t kGramBand = 6;

struct LinearKernels {
  double (*dot)(const double* left, const double* right, std::size_t length);
  // out += factor * values.
  void (*add_scaled)(double factor, const double* values, std::size_t length, double* out);
  // Each of `count` arrays, `stride` apart, times the factors. Lengths are whole vectors.
  void (*multiply_each)(const double* arrays, std::size_t count, std::size_t stride,
                        const double* factors, std::size_t length, double* out);
  // out[i] = the sum over c < count of left[c][i] * right[c][i]. Lengths are whole vectors.
  void (*lane_dots)(const double* left, const double* right, std::size_t count, std::size_t length,
                    double* out);
  // Adds X' diag(weights) X to the upper triangle of count x count sums, for `count` columns that
  // are `stride` apart. Lengths are whole vectors, and the scratch holds kGramBand columns.
  void (*add_gram)(const double* columns, std::size_t count, std::size_t stride,
                   const double* weights, std::size_t length, double* scratch, double* sums);
  // Replaces each value by its position among two or more rising knots: 2.5 is halfway from knot 2
  // to knot 3. It is level beyond the ends, and n_knots for NaN. Lengths are whole vectors.
  void (*locate)(const double* knots, std::size_t n_knots, std::size_t length, double* values);
  // Writes each function, `stride` apart, at such positions. Lengths are whole vectors.
  void (*interpolate)(FunctionTable table, const double* positions, std::size_t length, double* out,
                      std::size_t stride);
  // Stretches each column's range to hold the row's value.
  void (*widen)(const double* row, std::size_t n_columns, double* lows, double* highs);
  // With z = (value - centre) * scale, adds weight * z to each column's sum, and weight * z^2 to
  // the n_columns sums after those.
  void (*add_moments)(const double* row, std::size_t n_columns, const double* centres,
                      const double* scales, double weight, double* sums);
  // One round of coordinate descent, which moves the point and keeps the quadratic's gradient up
  // to date. Returns the sum of curvature * move^2.
  double (*sweep)(const PenalisedQuadratic& quadratic, double* point, double* gradient);
};
MEDFAST_KERNEL_TABLE(LinearKernels, linear_kernels)

}  // namespace medfast
