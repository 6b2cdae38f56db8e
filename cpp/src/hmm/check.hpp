// Checks on the arguments of the public HMM functions.
#pragma once

#include "medfast/hmm.hpp"

namespace medfast::hmm {

// With values, means and variances inside these bounds, no sum of squares overflows.
constexpr double kLargestValue = 1e100;
constexpr double kLeastVariance = 1e-300;
// Counts and rates up to this are whole numbers in a double, with room to be added.
constexpr double kLargestCount = 1e15;

void check_shape(const HmmShape& shape);
// Returns its shape. That a matrix is positive definite is checked when it is factored.
HmmShape check_model(const HmmView& model);
void check_sequences(const Sequences& data, const HmmShape& shape);
void check_options(const HmmFitOptions& options, const HmmView& model, const Sequences& data);

// Throws if the log-probability of the sequence with this index is -infinity.
void check_possible(double log_probability, std::size_t sequence);

}  // namespace medfast::hmm
