// Cox's proportional hazards, and Fine and Gray's where events compete, on the penalised solver.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "medfast/linear.hpp"

namespace medfast {

// How follow-up ended. A competing event rules the event out.
constexpr std::int32_t kCensored = 0, kEvent = 1, kCompeting = 2;

struct FollowUp {
  std::span<const double> times;
  std::span<const std::int32_t> status;
  // Each row's chance of not having been censored before its time. Only competing events need it.
  std::span<const double> uncensored = {};
};

// For each distinct time of an event, in rising order.
struct BaselineHazard {
  std::vector<double> times, log_cumulative_hazards;
};

struct CoxFit {
  // The score is the log of the hazard's ratio to the baseline, which is that of the mean row.
  PenalisedFit model;
  BaselineHazard baseline;
};

// Minimises minus the log partial likelihood, with Efron's ties, plus the options' penalty. That is
// chosen in folds, up to five by default, each scored by what its rows add to the partial
// likelihood (Verweij and van Houwelingen, 1993). `patients`, if not empty, keeps their rows in one
// fold.
CoxFit fit_cox(MatrixView<const double> rows, const FollowUp& follow_up,
               std::span<const std::int32_t> patients = {}, const LogisticOptions& options = {},
               const Execution& = {});

}  // namespace medfast
