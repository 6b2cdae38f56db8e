// Folds for choosing a penalty.
#pragma once

#include "linear/class_objective.hpp"

namespace medfast::linear {

// Each slot's fold, or -1, as the search gives or asks for them; empty if it does neither and
// leaving one out is affordable.
//
// Folds that are made here depend on no seed, order of rows or units: patients are sorted by class
// and by a fixed mixture of their columns, and dealt out in turn. The rows of a class that lies
// wholly in one fold are never left out, since nothing could be learnt of it. Of the default
// five folds, only as many are left out as it takes to score enough events.
std::vector<std::int32_t> choose_folds(const Problem& problem, const Penalty& penalty,
                                       const PenaltySearch& search, Job& job);

}  // namespace medfast::linear
