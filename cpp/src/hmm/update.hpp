// The maximisation step of Baum-Welch, and the priors' part of its objective.
#pragma once

#include "hmm/emissions.hpp"

namespace medfast::hmm {

// A variance is never divided by less, which keeps that of an almost unused state finite.
constexpr double kLeastCount = 1e-5;
// A smaller count is none at all. Near underflow the two arithmetics would lose different digits.
constexpr double kNegligibleCount = 1e-250;

inline double at(const std::vector<double>& prior, std::size_t index) {
  return prior[prior.size() == 1 ? 0 : index];
}

// Where each kind of expected count starts in one array of padded rows.
struct Statistics {
  static std::size_t size(const Layout& layout) {
    return round_up((2 + layout.stride + layout.n_emission_rows()) * layout.stride, 8);
  }
  Statistics(double* sums, const Layout& layout)
      : log_likelihood(*sums),
        start(sums + layout.stride),
        transition(start + layout.stride),
        emission(transition + layout.stride * layout.stride) {}

  double& log_likelihood;
  double *start, *transition, *emission;
};

class Updater {
 public:
  // `floors` holds each dimension's least variance.
  Updater(const Layout& layout, const HmmFitOptions& options, std::span<const double> floors,
          Job& job)
      : layout_(layout), options_(options), priors_(options.priors), floors_(floors), poll_(job) {}

  void update(Hmm& model, const Statistics& statistics);

  // Up to a constant, and over the parameters that are learnt.
  double log_prior(const Hmm& model);

 private:
  template <class Count>
  void update_distributions(std::vector<double>& probabilities, std::size_t width,
                            const std::vector<double>& prior, Count&& count);
  void update_rates(Hmm& model, const double* sums);

  // In gaussian_update.cpp.
  struct Scatter;
  void update_with_variances(Hmm& model, const double* moments);
  void update_with_matrices(Hmm& model, const double* moments);
  Scatter move_mean(Hmm& model, std::size_t index, double count, double sum, double squares) const;
  double new_variance(double old, const Scatter& scatter, std::size_t index) const;
  double extra_count(std::size_t covariance) const;
  double log_prior_with_variances(const Hmm& model);
  double log_prior_with_matrices(const Hmm& model);

  // A Gaussian's entry in the first row of its statistics.
  const double* moments_of(const double* moments, std::size_t gaussian) const {
    const std::size_t component = gaussian % layout_.n_components;
    return moments + component * layout_.n_component_rows * layout_.stride +
           gaussian / layout_.n_components;
  }

  const Layout& layout_;
  const HmmFitOptions& options_;
  const HmmPriors& priors_;
  const std::span<const double> floors_;
  CancellationPoll poll_;
};

}  // namespace medfast::hmm
