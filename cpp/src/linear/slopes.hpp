// The fit of a model with one slope for each column: logistic and Cox regression.
#pragma once

#include "linear/class_objective.hpp"

namespace medfast::linear {

// The slopes and intercepts are in the columns' own units.
PenalisedFit fit_slopes(MatrixView<const double> rows, const Sample& sample,
                        const LogisticOptions& options, const Execution& execution);

}  // namespace medfast::linear
