// Scores as probabilities, and the scores of a logistic regression.
#pragma once

#include "medfast/runtime.hpp"

namespace medfast {

// Writes exp(scores), with each row scaled to sum to 1. The two may be the same matrix.
void softmax(MatrixView<const double> scores, MatrixView<double> probabilities,
             const Execution& = {});

// Writes rows * weights + biases, where the weights are classes x columns. Unlike a BLAS product, a
// row's scores do not depend on its batch. A higher score also has a higher softmax.
void linear_scores(MatrixView<const double> rows, MatrixView<const double> weights,
                   std::span<const double> biases, MatrixView<double> scores,
                   const Execution& = {});

}  // namespace medfast
