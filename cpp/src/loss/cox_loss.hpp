// Minus the logarithm of Cox's partial likelihood, with Efron's ties and Fine and Gray's risk sets.
//
// A row's hazard is in proportion to r = exp(score). Take a time with d events, whose r add up to
// T, and let R be the sum over all rows that are still at risk. Efron lets the tied rows leave
// evenly, so that the time adds the sum over l < d of log(R - T l / d), less its events' scores.
//
// A row with a competing event can never have the event. It stays in the later risk sets, weighted
// by its chance of still being uncensored, so that the scores describe the cumulative incidence.
//
// With the rows in order of time all these sums are running sums, and the loss and its gradient
// take O(n). For scores X b, the Hessian is X' diag(expected) X - M' diag(mean weights) M, where M
// has the means of X over the risk sets: one row for each event time, and one more where events
// tie.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "medfast/cox.hpp"

namespace medfast {

// The rows by rising time, and at one time the events first.
std::vector<std::int32_t> order_by_time(const FollowUp& follow_up);

class CoxLoss {
 public:
  // Of the rows in `order`, which is all or part of `order_by_time`. Arrays that are passed later
  // have a value for every row, and those of other rows are neither read nor written.
  CoxLoss(const FollowUp& follow_up, std::vector<std::int32_t> order);

  // The loss at these scores, to which all that follows refers.
  double evaluate(const double* scores);

  // Each row's expected number of events. Less its actual number, that is the loss's gradient.
  void expected_events(double* expected) const;

  // The weights of the rows of M.
  const std::vector<double>& mean_weights() const { return mean_weights_; }
  // Writes the column of M for a column of X.
  void risk_set_means(const double* column, double* means, std::vector<double>& scratch) const;

  // The cumulative hazard of a row whose score is zero.
  BaselineHazard baseline() const;

 private:
  struct EventTime {
    double time, uncensored;
    // Its events' places in the order. Its risk set starts with them.
    std::size_t first, n_events;
    // R, and the sums over l of 1 / (R - T l / d) and of l / d times that.
    double at_risk = 0, hazard = 0, spared_hazard = 0;
    // How much of the tied rows' sum a mean over the risk set leaves out.
    double tied_share = 0;
  };

  // From a value for each place in the order, to a sum for each event time.
  void sum_risk_sets(const double* values, double* sums) const;

  std::vector<std::int32_t> order_;
  std::vector<EventTime> event_times_;
  // By place: one over the chance of being uncensored at a competing event, or 0. Empty if none.
  std::vector<double> lingering_;
  // By place: exp(score - top_).
  std::vector<double> ratios_;
  std::vector<double> mean_weights_, sums_;
  double top_ = 0;
};

}  // namespace medfast
