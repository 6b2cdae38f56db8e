// Naive Bayes' loops. Prediction works on a tile of rows stored column by column, so that rows
// fill the lanes whatever the numbers of columns and classes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/isa.hpp"

namespace medfast {

constexpr std::size_t kBayesTileRows = 32;

// The log density log_height - ((x - mean) * sharpness)^2.
struct Bell {
  double mean, sharpness, log_height;
};

struct BayesKernels {
  // `moments` is classes x 4 x columns: the first value seen (NaN until then), and the count, sum
  // and sum of squares of the differences from it. Missing values are skipped. `weights` may be
  // null.
  void (*add_moments)(const double* rows, const std::int32_t* labels, const double* weights,
                      std::size_t n_rows, std::size_t n_columns, double* moments);
  // Adds to one class's scores the log density of one bell for each of the tile's first columns.
  void (*add_bells)(const double* tile, std::size_t n_rows, const Bell* bells,
                    std::size_t n_columns, double* scores);
  // Adds to one class's scores the log of a sum of bells on one column.
  void (*add_mixture)(const double* column, std::size_t n_rows, const Bell* bells,
                      std::size_t n_bells, double* scores);
  // Adds to classes x rows of log likelihoods, which it first makes finite.
  void (*add_priors)(double* scores, const double* log_priors, std::size_t n_classes);
};
MEDFAST_KERNEL_TABLE(BayesKernels, bayes_kernels)

}  // namespace medfast
