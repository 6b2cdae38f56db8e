// Hidden Markov models with categorical or diagonal Gaussian emissions.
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

// Set either `emission`, or `means` and `variances`.
template <class Numbers>
struct BasicHmm {
  Numbers start;
  Numbers transition;
  Numbers emission;  // states × symbols
  Numbers means;     // states × dimensions
  Numbers variances;

  std::size_t n_states() const { return start.size(); }
  bool categorical() const { return means.empty(); }
  // The number of symbols or of dimensions.
  std::size_t n_features() const { return (categorical() ? emission : means).size() / n_states(); }

  template <class Other>
  operator BasicHmm<Other>() const {
    const auto as = [](const Numbers& values) { return Other(values.begin(), values.end()); };
    return {as(start), as(transition), as(emission), as(means), as(variances)};
  }
};
// A model that owns its numbers, and one that looks at another's. Each converts to the other.
using Hmm = BasicHmm<std::vector<double>>;
using HmmView = BasicHmm<std::span<const double>>;

// Sequences laid end to end. Set `symbols` or `values`, to suit the model.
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
  std::vector<double> variance{0.01}, variance_weight{1};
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
};

struct HmmFit {
  Hmm model;
  // The log-likelihood plus the log prior, before each iteration's update.
  std::vector<double> history;
  bool converged = false;
};

// Random models to start hmm_fit from. For symbols, `n_features` is the size of the alphabet. For
// values, the means come from k-means and each variance is its column's plus `extra_variance`.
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
// the first. Row r counts repeats[r] times.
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

// Draws a sequence as long as `states`, into `symbols` or `values` as suits the model.
void hmm_sample(const HmmView& model, std::optional<std::size_t> first_state, std::uint64_t seed,
                std::span<std::int64_t> states, std::span<std::int64_t> symbols,
                MatrixView<double> values, const Execution& = {});

}  // namespace medfast
