// Hidden Markov models whose states emit symbols, counts, Gaussian vectors or mixtures of those.
//
// Every result is that of arithmetic on logarithms, however small a probability becomes. Matrices
// are row-major with a row per state. Invalid arguments throw std::invalid_argument.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "medfast/runtime.hpp"

namespace medfast {

enum class HmmFamily { categorical, multinomial, poisson, gaussian, mixture };

// For each Gaussian: a variance per dimension, one variance, or a matrix. A tied matrix serves all
// states or, in a mixture, all components of one state.
enum class HmmCovariance { diagonal, spherical, full, tied };

struct HmmShape {
  HmmFamily family;
  std::size_t n_states;
  std::size_t n_features;        // symbols or dimensions
  std::size_t n_components = 1;  // of each state's mixture
  HmmCovariance covariance = HmmCovariance::diagonal;

  bool operator==(const HmmShape&) const = default;

  bool is_mixture() const { return family == HmmFamily::mixture; }
  bool has_gaussians() const { return family == HmmFamily::gaussian || is_mixture(); }
  bool has_matrices() const {
    return covariance == HmmCovariance::full || covariance == HmmCovariance::tied;
  }
  std::size_t n_gaussians() const { return has_gaussians() ? n_states * n_components : 0; }
  // How many Gaussians in a row have the same covariance.
  std::size_t n_sharing() const {
    return covariance != HmmCovariance::tied ? 1 : is_mixture() ? n_components : n_states;
  }
  // The numbers that hold one covariance, and all of them.
  std::size_t covariance_size() const {
    if (has_matrices()) return n_features * n_features;
    return covariance == HmmCovariance::spherical ? 1 : n_features;
  }
  std::size_t n_variances() const { return n_gaussians() / n_sharing() * covariance_size(); }
};

// Set either `emission`, or `means` and `variances` and, for a mixture, `weights`.
template <class Numbers>
struct BasicHmm {
  Numbers start;
  Numbers transition;
  Numbers emission;   // states × symbols: probabilities, or Poisson rates
  Numbers means;      // states × components × dimensions
  Numbers variances;  // as `covariance` says
  Numbers weights{};  // states × components
  HmmCovariance covariance = HmmCovariance::diagonal;
  HmmFamily discrete_family = HmmFamily::categorical;  // what `emission` describes
  std::int32_t n_trials = 1;                           // in each multinomial step that is sampled

  HmmFamily family() const {
    if (means.empty()) return discrete_family;
    return weights.empty() ? HmmFamily::gaussian : HmmFamily::mixture;
  }
  bool categorical() const { return family() == HmmFamily::categorical; }
  std::size_t n_states() const { return start.size(); }
  // The number of symbols or of dimensions.
  std::size_t n_features() const {
    return (means.empty() ? emission : means).size() / (weights.empty() ? start : weights).size();
  }
  HmmShape shape() const {
    return {family(), n_states(), n_features(), weights.empty() ? 1 : weights.size() / n_states(),
            covariance};
  }

  // The same model, with convert(numbers) in place of each parameter.
  template <class Convert>
  auto converted(Convert convert) const {
    return BasicHmm<decltype(convert(start))>{
        convert(start), convert(transition), convert(emission),
        convert(means), convert(variances),  convert(weights),
        covariance,     discrete_family,     n_trials};
  }
  template <class Other>
  operator BasicHmm<Other>() const {
    return converted([](const Numbers& values) { return Other(values.begin(), values.end()); });
  }
};
// A model that owns its numbers, and one that looks at another's. Each converts to the other.
using Hmm = BasicHmm<std::vector<double>>;
using HmmView = BasicHmm<std::span<const double>>;

// Sequences laid end to end. Set `symbols` for a categorical model, and `values` for any other.
struct Sequences {
  std::span<const std::int64_t> symbols;  // -1 where missing
  MatrixView<const double> values;        // steps × dimensions, NaN where missing
  std::span<const std::int64_t> lengths;

  std::size_t n_steps() const { return symbols.empty() ? values.n_rows : symbols.size(); }
};

// `scaled` multiplies scaled probabilities, and repeats in logarithms any sequence for which
// underflow might matter. `log` is slower and uses logarithms throughout. The answers are the same.
enum class HmmArithmetic { scaled, log };

// Each prior holds one number for all entries of its parameter, or a number for each.
struct HmmPriors {
  // Dirichlet concentrations, at least 1: a count of prior - 1 is added to every non-zero entry.
  std::vector<double> start{1}, transition{1}, emission{1};
  // mean = (mean_weight * prior mean + sum) / (mean_weight + count)
  std::vector<double> mean{0}, mean_weight{0};
  // variance = (prior variance + squares about the mean) / (max(variance_weight - 1, 0) + count)
  // A matrix has one variance_weight, and its Gaussians one mean_weight for all dimensions. A
  // spherical variance counts each dimension. In a mixture the squares are about the old mean, and
  // variance_weight - 1 may be negative.
  std::vector<double> variance{0.01}, variance_weight{1};
  // The Dirichlet concentrations of a mixture's weights.
  std::vector<double> weights{1};
  // Poisson rate = (rate + sum) / (rate_weight + count)
  std::vector<double> rate{0}, rate_weight{0};
};

struct HmmFitOptions {
  int max_iterations = 10;
  // The fit has converged once an iteration raises the objective by less than this.
  double tolerance = 0.01;
  bool update_start = true, update_transition = true, update_emission = true;
  bool update_means = true, update_variances = true;
  HmmPriors priors;
  // How many times each sequence counts. Empty means once.
  std::span<const std::int32_t> repeats;
  HmmArithmetic arithmetic = HmmArithmetic::scaled;
  bool update_weights = true;
  // A real factor on each sequence's count, above 0 and at most 1e15. Empty means 1.
  std::span<const double> sequence_weights{};
};

struct HmmFit {
  Hmm model;
  // The log-likelihood plus the log prior, before each iteration's update.
  std::vector<double> history;
  bool converged = false;
};

// Random models to start hmm_fit from. Means, rates and a multinomial's probabilities come from
// k-means, and each covariance is that of all steps, with `extra_variance` on its diagonal.
std::vector<Hmm> hmm_random_starts(const Sequences& data, const HmmShape& shape,
                                   double extra_variance, std::size_t n_starts, std::uint64_t seed,
                                   const Execution& = {});
// Categorical models for symbols, and Gaussian ones with diagonal covariance for values.
std::vector<Hmm> hmm_random_starts(const Sequences& data, std::size_t n_states,
                                   std::size_t n_features, double extra_variance,
                                   std::size_t n_starts, std::uint64_t seed, const Execution& = {});

// Runs Baum-Welch from each start and returns the fit with the highest objective.
HmmFit hmm_fit(std::span<const Hmm> starts, const Sequences& data, const HmmFitOptions& = {},
               const Execution& = {});
HmmFit hmm_fit(std::span<const HmmView> starts, const Sequences& data, const HmmFitOptions& = {},
               const Execution& = {});

struct LayeredHmmOptions {
  // A count added to each start, transition and symbol that is possible. At least 1e-12.
  double smoothing = 0.1;
  int max_iterations = 100;
  double tolerance = 0.01;
  std::size_t n_starts = 3;
  std::uint64_t seed = 0;
};

// Baum-Welch for sequences of one length, a row each, whose step i is the symbol 2i or 2i + 1, or
// -1. Each step has states of its own, one to three as BIC chooses, and the last step leads back to
// the first. Row r counts weights[r] times, from 0 to 1e15, or repeats[r] times.
HmmFit hmm_fit_layered(MatrixView<const std::int64_t> symbols, std::span<const double> weights,
                       const LayeredHmmOptions& = {}, const Execution& = {});
HmmFit hmm_fit_layered(MatrixView<const std::int64_t> symbols,
                       std::span<const std::int32_t> repeats, const LayeredHmmOptions& = {},
                       const Execution& = {});

// Writes each sequence's log-likelihood, which is -infinity if the model cannot produce it.
void hmm_score(const HmmView& model, const Sequences& data, std::span<double> log_likelihoods,
               HmmArithmetic = HmmArithmetic::scaled, const Execution& = {});

// Also writes each state's probability at each step (steps × states). This function, hmm_viterbi
// and hmm_fit throw on a sequence that the model cannot produce.
void hmm_posteriors(const HmmView& model, const Sequences& data, std::span<double> log_likelihoods,
                    MatrixView<double> posteriors, HmmArithmetic = HmmArithmetic::scaled,
                    const Execution& = {});

// Writes each sequence's most probable path, a state per step, and that path's log-probability.
void hmm_viterbi(const HmmView& model, const Sequences& data, std::span<double> log_probabilities,
                 std::span<std::int64_t> states, const Execution& = {});

// Draws a sequence as long as `states`, into `symbols` or `values` as suits the model. Counts
// come from the standard library's distributions, so theirs depend on that library as on the seed.
void hmm_sample(const HmmView& model, std::optional<std::size_t> first_state, std::uint64_t seed,
                std::span<std::int64_t> states, std::span<std::int64_t> symbols,
                MatrixView<double> values, const Execution& = {});

}  // namespace medfast
