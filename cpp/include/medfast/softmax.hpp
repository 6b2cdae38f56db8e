// Scores as probabilities.
#pragma once

#include "medfast/runtime.hpp"

namespace medfast {

// Writes exp(scores), with each row scaled to sum to 1. The two may be the same matrix.
void softmax(MatrixView<const double> scores, MatrixView<double> probabilities,
             const Execution& = {});

}  // namespace medfast
