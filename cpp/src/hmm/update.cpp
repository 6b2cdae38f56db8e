#include "hmm/update.hpp"

#include <cmath>

#include "hmm/check.hpp"

namespace medfast::hmm {

// Replaces each row by its normalised count(row, column). Zeros stay zero, and a row with nothing
// to count stays as it was, so every row still sums to 1.
template <class Count>
void Updater::update_distributions(std::vector<double>& probabilities, std::size_t width,
                                   const std::vector<double>& prior, Count&& count) {
  for (std::size_t row = 0; row * width < probabilities.size(); ++row) {
    poll_.spend(kOperationsPerEntry * width);
    double* values = &probabilities[row * width];
    const auto smoothed = [&](std::size_t column) {
      return values[column] == 0 ? 0 : at(prior, row * width + column) - 1 + count(row, column);
    };
    double total = 0;
    for (std::size_t column = 0; column < width; ++column) total += smoothed(column);
    if (total < kNegligibleCount) continue;
    for (std::size_t column = 0; column < width; ++column)
      values[column] = smoothed(column) / total;
  }
}

void Updater::update_rates(Hmm& model, const double* sums) {
  const std::size_t n_dimensions = layout_.n_features, stride = layout_.stride;
  for (std::size_t index = 0; index < model.emission.size(); ++index) {
    poll_.spend(kOperationsPerEntry);
    const double* own = sums + 2 * (index % n_dimensions) * stride + index / n_dimensions;
    const double count = own[0] + at(priors_.rate_weight, index);
    double& rate = model.emission[index];
    if (rate == 0 || count < kNegligibleCount) continue;
    rate = std::min((own[stride] + at(priors_.rate, index)) / count, kLargestCount);
  }
}

void Updater::update(Hmm& model, const Statistics& statistics) {
  const std::size_t stride = layout_.stride;
  const double* sums = statistics.emission;
  if (options_.update_start) {
    update_distributions(model.start, layout_.n_states, priors_.start,
                         [&](std::size_t, std::size_t state) { return statistics.start[state]; });
  }
  if (options_.update_transition) {
    update_distributions(model.transition, layout_.n_states, priors_.transition,
                         [&](std::size_t from, std::size_t to) {
                           return statistics.transition[from * stride + to];
                         });
  }
  if (options_.update_weights) {
    update_distributions(
        model.weights, layout_.n_components, priors_.weights,
        [&](std::size_t state, std::size_t component) {
          return sums[((component + 1) * layout_.n_component_rows - 1) * stride + state];
        });
  }
  if (layout_.has_gaussians()) {
    layout_.has_matrices() ? update_with_matrices(model, sums) : update_with_variances(model, sums);
  } else if (options_.update_emission && layout_.family == HmmFamily::poisson) {
    update_rates(model, sums);
  } else if (options_.update_emission) {
    const std::size_t rows_per_symbol = model.categorical() ? 1 : 2;
    update_distributions(model.emission, layout_.n_features, priors_.emission,
                         [&](std::size_t state, std::size_t symbol) {
                           return sums[(rows_per_symbol * symbol + 1) * stride + state];
                         });
  }
}

double Updater::log_prior(const Hmm& model) {
  double total = 0;
  const auto add_dirichlet = [&](const std::vector<double>& values,
                                 const std::vector<double>& prior) {
    for (std::size_t index = 0; index < values.size(); ++index) {
      poll_.spend(kOperationsPerEntry);
      const double extra = at(prior, index) - 1;
      if (extra > 0 && values[index] > 0) total += extra * std::log(values[index]);
    }
  };
  const auto add_gamma = [&](const std::vector<double>& rates) {
    for (std::size_t index = 0; index < rates.size(); ++index) {
      poll_.spend(kOperationsPerEntry);
      if (rates[index] == 0) continue;
      total += at(priors_.rate, index) * std::log(rates[index]) -
               at(priors_.rate_weight, index) * rates[index];
    }
  };
  if (options_.update_start) add_dirichlet(model.start, priors_.start);
  if (options_.update_transition) add_dirichlet(model.transition, priors_.transition);
  if (options_.update_weights) add_dirichlet(model.weights, priors_.weights);
  if (layout_.has_gaussians()) {
    if (!options_.update_means && !options_.update_variances) return total;
    total +=
        layout_.has_matrices() ? log_prior_with_matrices(model) : log_prior_with_variances(model);
  } else if (options_.update_emission) {
    layout_.family == HmmFamily::poisson ? add_gamma(model.emission)
                                         : add_dirichlet(model.emission, priors_.emission);
  }
  return total;
}

}  // namespace medfast::hmm
