// New means and covariances. The moments are taken about the old mean, so a large offset in the
// data costs no digits.
//
// The best covariance is the scatter about the new mean, over its count. Two cases propose another.
// A mixture takes the data's scatter about the old mean, as hmmlearn does. And where the points of
// a state lie in a plane, the best matrix is singular and gets a ridge. A proposal is declined if,
// with the new mean, it fits worse than the old Gaussian did. So the objective still never falls.
#include <cmath>

#include "hmm/check.hpp"
#include "hmm/covariance.hpp"
#include "hmm/update.hpp"
#include "kernels/hmm_densities.hpp"

namespace medfast::hmm {
namespace {

// Deviances that differ by less for each observation are equal.
constexpr double kSameDeviance = 1e-12;

}  // namespace

// Sums of squares, with the priors' parts.
struct Updater::Scatter {
  double count = 0, about_old_mean = 0, about_new_mean = 0, proposed = 0;
};

double Updater::extra_count(std::size_t covariance) const {
  const double extra = at(priors_.variance_weight, covariance) - 1;
  return layout_.is_mixture() ? extra : std::max(extra, 0.0);
}

Updater::Scatter Updater::move_mean(Hmm& model, std::size_t index, double count, double sum,
                                    double squares) const {
  const double pull = at(priors_.mean_weight, index);
  const double prior_gap = at(priors_.mean, index) - model.means[index];
  const double pulled_count = count + pull, pulled_sum = sum + pull * prior_gap;
  const double move =
      options_.update_means && pulled_count >= kNegligibleCount ? pulled_sum / pulled_count : 0;
  model.means[index] += move;
  const double before = squares + pull * prior_gap * prior_gap;
  const double after = std::max(before - move * pulled_sum, 0.0);
  const double gap_left = prior_gap - move;
  return {count, before, after,
          layout_.is_mixture() ? squares + pull * gap_left * gap_left : after};
}

double Updater::new_variance(double old, const Scatter& scatter, std::size_t index) const {
  if (scatter.count < kNegligibleCount) return old;
  const double variance = scatter.proposed / scatter.count;
  const bool is_spherical = layout_.covariance == HmmCovariance::spherical;
  if (layout_.is_mixture()) {
    const double floor = is_spherical ? std::ranges::min(floors_) : floors_[index % floors_.size()];
    const double proposal = std::max(variance, floor);
    const auto deviance = [&](double value, double squares) {
      return std::log(value) + squares / scatter.count / value;
    };
    const double before = deviance(old, scatter.about_old_mean);
    return deviance(proposal, scatter.about_new_mean) <= before + kSameDeviance ? proposal : old;
  }
  // Under the least count, the best variance lies beyond what is computed, so a move must be
  // towards it.
  const double least = kLeastCount * static_cast<double>(is_spherical ? layout_.n_features : 1);
  return std::max(
      scatter.count >= least ? variance : std::clamp(old, scatter.proposed / least, variance),
      kLeastVariance);
}

void Updater::update_with_variances(Hmm& model, const double* moments) {
  const std::size_t n_dimensions = layout_.n_features, stride = layout_.stride;
  const std::size_t n_pooled = n_dimensions / layout_.covariance_size();
  for (std::size_t index = 0; index < model.variances.size(); ++index) {
    poll_.spend(kOperationsPerEntry * n_pooled);
    const double prior = at(priors_.variance, index);
    Scatter total{extra_count(index), prior, prior, prior};
    for (std::size_t mean = index * n_pooled; mean < (index + 1) * n_pooled; ++mean) {
      const double* own =
          moments_of(moments, mean / n_dimensions) + 3 * (mean % n_dimensions) * stride;
      const Scatter part = move_mean(model, mean, own[0], own[stride], own[2 * stride]);
      total.count += part.count;
      total.about_old_mean += part.about_old_mean;
      total.about_new_mean += part.about_new_mean;
      total.proposed += part.proposed;
    }
    double& variance = model.variances[index];
    if (options_.update_variances) variance = new_variance(variance, total, index);
  }
}

void Updater::update_with_matrices(Hmm& model, const double* moments) {
  const std::size_t n_dimensions = layout_.n_features, size = layout_.covariance_size();
  // The three sums of a Scatter.
  std::vector<double> before(size), after(size), proposal(size);
  std::vector<double> moves(n_dimensions), prior_gaps(n_dimensions);

  // Moves a Gaussian's mean, adds to the lower triangles of the sums, and returns its count.
  const auto add = [&](std::size_t gaussian) {
    poll_.spend(kOperationsPerEntry * size);
    const double* own = moments_of(moments, gaussian);
    const auto moment = [&](std::size_t row, std::size_t column) {
      return own[(triangle(row) + column) * layout_.stride];
    };
    const double count = moment(0, 0), pull = at(priors_.mean_weight, gaussian * n_dimensions);
    for (std::size_t row = 0; row < n_dimensions; ++row) {
      const std::size_t index = gaussian * n_dimensions + row;
      const double old_mean = model.means[index];
      move_mean(model, index, count, moment(row + 1, 0), 0);
      moves[row] = model.means[index] - old_mean;
      prior_gaps[row] = at(priors_.mean, index) - old_mean;
      for (std::size_t column = 0; column <= row; ++column) {
        const std::size_t entry = row * n_dimensions + column;
        const double products = moment(row + 1, column + 1);
        const double moved = products - moves[row] * moment(column + 1, 0) -
                             moves[column] * (moment(row + 1, 0) - count * moves[row]);
        const double pulled =
            pull * (prior_gaps[row] - moves[row]) * (prior_gaps[column] - moves[column]);
        before[entry] += products + pull * prior_gaps[row] * prior_gaps[column];
        after[entry] += moved + pulled;
        proposal[entry] += (layout_.is_mixture() ? products : moved) + pulled;
      }
    }
    return count;
  };

  CovarianceFactor factor(n_dimensions, poll_);
  for (std::size_t matrix = 0; matrix * size < model.variances.size(); ++matrix) {
    for (std::size_t entry = 0; entry < size; ++entry) {
      before[entry] = after[entry] = proposal[entry] = at(priors_.variance, matrix * size + entry);
    }
    double count = extra_count(matrix);
    for (std::size_t own = 0; own < layout_.n_sharing(); ++own) {
      count += add(matrix * layout_.n_sharing() + own);
    }
    if (!options_.update_variances || count < kNegligibleCount) continue;
    for (auto* sums : {&before, &after, &proposal}) {
      for (std::size_t row = 0; row < n_dimensions; ++row) {
        for (std::size_t column = 0; column <= row; ++column) {
          double& entry = (*sums)[row * n_dimensions + column];
          (*sums)[column * n_dimensions + row] = entry /= count;
        }
      }
    }

    double* old = &model.variances[matrix * size];
    const bool is_regular = factor.factor_if_regular(proposal.data(), floors_);
    if (!is_regular) {
      add_ridge(proposal, floors_);
      if (!factor.factor_if_regular(proposal.data(), floors_)) continue;
    }
    if (!is_regular || layout_.is_mixture()) {
      const double deviance = factor.deviance(after.data(), 1);
      factor.factor(old);
      if (!(deviance <= factor.deviance(before.data(), 1) + kSameDeviance)) continue;
    }
    std::ranges::copy(proposal, old);
  }
}

double Updater::log_prior_with_variances(const Hmm& model) {
  double deviance = 0;
  for (std::size_t index = 0; index < model.means.size(); ++index) {
    poll_.spend(kOperationsPerEntry);
    const double gap = model.means[index] - at(priors_.mean, index);
    deviance += at(priors_.mean_weight, index) * gap * gap /
                model.variances[variance_index(layout_, index)];
  }
  for (std::size_t index = 0; index < model.variances.size() && options_.update_variances;
       ++index) {
    poll_.spend(kOperationsPerEntry);
    const double variance = model.variances[index];
    deviance += at(priors_.variance, index) / variance + extra_count(index) * std::log(variance);
  }
  return -0.5 * deviance;
}

double Updater::log_prior_with_matrices(const Hmm& model) {
  const std::size_t n_dimensions = layout_.n_features, size = layout_.covariance_size();
  CovarianceFactor factor(n_dimensions, poll_);
  std::vector<double> scatter(size);
  double deviance = 0;
  for (std::size_t matrix = 0; matrix * size < model.variances.size(); ++matrix) {
    factor.factor(&model.variances[matrix * size]);
    if (options_.update_variances) {
      for (std::size_t entry = 0; entry < size; ++entry) {
        scatter[entry] = at(priors_.variance, matrix * size + entry);
      }
      deviance += factor.deviance(scatter.data(), extra_count(matrix));
    }
    for (std::size_t own = 0; own < layout_.n_sharing(); ++own) {
      const std::size_t first = (matrix * layout_.n_sharing() + own) * n_dimensions;
      const double pull = at(priors_.mean_weight, first);
      for (std::size_t row = 0; row < n_dimensions && pull > 0; ++row) {
        poll_.spend(4 * row);
        double whitened = 0;
        for (std::size_t index = first; index <= first + row; ++index) {
          whitened +=
              factor.inverse(row, index - first) * (model.means[index] - at(priors_.mean, index));
        }
        deviance += pull * whitened * whitened;
      }
    }
  }
  return -0.5 * deviance;
}

}  // namespace medfast::hmm
