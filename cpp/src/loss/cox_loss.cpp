#include "loss/cox_loss.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace medfast {
namespace {

// No score counts as further below the top, so that a risk set's sum and its inverse stay finite.
constexpr double kLowestScore = -600;

double sum_of(const double* values, std::size_t count) {
  return std::accumulate(values, values + count, 0.0);
}

}  // namespace

std::vector<std::int32_t> order_by_time(const FollowUp& follow_up) {
  // The second key puts events first, and ends in the row so that no two keys are equal.
  constexpr std::uint32_t kNoEvent = 1u << 31;
  std::vector<std::pair<double, std::uint32_t>> keys(follow_up.times.size());
  for (std::uint32_t row = 0; row < keys.size(); ++row) {
    keys[row] = {follow_up.times[row], follow_up.status[row] == kEvent ? row : row | kNoEvent};
  }
  std::ranges::sort(keys);
  std::vector<std::int32_t> order(keys.size());
  std::ranges::transform(keys, order.begin(), [](auto key) { return key.second & ~kNoEvent; });
  return order;
}

CoxLoss::CoxLoss(const FollowUp& follow_up, std::vector<std::int32_t> order)
    : order_(std::move(order)), ratios_(order_.size()) {
  std::size_t n_tied_times = 0;
  for (std::size_t place = 0; place < order_.size(); ++place) {
    const std::size_t row = order_[place];
    const double uncensored = follow_up.uncensored.empty() ? 1 : follow_up.uncensored[row];
    if (follow_up.status[row] == kCompeting) {
      lingering_.resize(order_.size());
      lingering_[place] = 1 / uncensored;
    } else if (follow_up.status[row] == kEvent) {
      if (event_times_.empty() || event_times_.back().time != follow_up.times[row]) {
        event_times_.push_back({follow_up.times[row], uncensored, place, 0});
      }
      n_tied_times += ++event_times_.back().n_events == 2;
    }
  }
  sums_.resize(event_times_.size());
  mean_weights_.resize(event_times_.size() + n_tied_times);
}

void CoxLoss::sum_risk_sets(const double* values, double* sums) const {
  double followed = 0;
  for (std::size_t k = event_times_.size(), place = order_.size(); k-- > 0;) {
    while (place > event_times_[k].first) followed += values[--place];
    sums[k] = followed;
  }
  if (lingering_.empty()) return;
  double competed = 0;
  for (std::size_t k = 0, place = 0; k < event_times_.size(); ++k) {
    for (; place < event_times_[k].first; ++place) competed += lingering_[place] * values[place];
    sums[k] += event_times_[k].uncensored * competed;
  }
}

double CoxLoss::evaluate(const double* scores) {
  top_ = -INFINITY;
  for (const auto row : order_) top_ = std::max(top_, scores[row]);
  for (std::size_t place = 0; place < order_.size(); ++place) {
    ratios_[place] = std::exp(std::max(scores[order_[place]] - top_, kLowestScore));
  }
  sum_risk_sets(ratios_.data(), sums_.data());

  double loss = 0;
  for (std::size_t k = 0, tied_row = event_times_.size(); k < event_times_.size(); ++k) {
    EventTime& at = event_times_[k];
    const double tied = sum_of(&ratios_[at.first], at.n_events);
    at.at_risk = sums_[k];
    at.hazard = at.spared_hazard = 0;
    // The sums over l of (R / remaining)^2, times 1, l / d and its square.
    double moments[3] = {};
    for (std::size_t l = 0; l < at.n_events; ++l) {
      const double gone = static_cast<double>(l) / at.n_events;
      const double inverse = 1 / (at.at_risk - gone * tied);
      loss -= std::log(ratios_[at.first + l] * inverse);
      at.hazard += inverse;
      at.spared_hazard += gone * inverse;
      const double square = (at.at_risk * inverse) * (at.at_risk * inverse);
      moments[0] += square, moments[1] += gone * square, moments[2] += gone * gone * square;
    }
    // Completing the square turns the d outer products of a tied time into two.
    at.tied_share = moments[1] / moments[0];
    mean_weights_[k] = moments[0];
    if (at.n_events > 1) mean_weights_[tied_row++] = moments[2] - at.tied_share * moments[1];
  }
  return loss;
}

void CoxLoss::expected_events(double* expected) const {
  double hazard = 0;
  for (std::size_t place = 0, k = 0; place < order_.size(); ++place) {
    if (k < event_times_.size() && event_times_[k].first == place)
      hazard += event_times_[k++].hazard;
    const bool is_event = k > 0 && place < event_times_[k - 1].first + event_times_[k - 1].n_events;
    const double spared = is_event ? event_times_[k - 1].spared_hazard : 0;
    expected[order_[place]] = ratios_[place] * (hazard - spared);
  }
  double later_hazard = 0;
  for (std::size_t place = lingering_.size(), k = event_times_.size(); place-- > 0;) {
    expected[order_[place]] += ratios_[place] * lingering_[place] * later_hazard;
    if (k > 0 && event_times_[k - 1].first == place) {
      --k;
      later_hazard += event_times_[k].uncensored * event_times_[k].hazard;
    }
  }
}

void CoxLoss::risk_set_means(const double* column, double* means,
                             std::vector<double>& scratch) const {
  scratch.resize(order_.size());
  for (std::size_t place = 0; place < order_.size(); ++place) {
    scratch[place] = ratios_[place] * column[order_[place]];
  }
  sum_risk_sets(scratch.data(), means);
  for (std::size_t k = 0, tied_row = event_times_.size(); k < event_times_.size(); ++k) {
    const EventTime& at = event_times_[k];
    if (at.n_events > 1) {
      const double tied = sum_of(&scratch[at.first], at.n_events);
      means[k] -= at.tied_share * tied;
      means[tied_row++] = tied / at.at_risk;
    }
    means[k] /= at.at_risk;
  }
}

BaselineHazard CoxLoss::baseline() const {
  BaselineHazard baseline;
  double hazard = 0;
  for (const EventTime& at : event_times_) {
    baseline.times.push_back(at.time);
    baseline.log_cumulative_hazards.push_back(std::log(hazard += at.hazard) - top_);
  }
  return baseline;
}

}  // namespace medfast
