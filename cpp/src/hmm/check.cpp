#include "hmm/check.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <string>

#include "kernels/hmm_densities.hpp"
#include "runtime/check.hpp"

namespace medfast::hmm {
namespace {

constexpr std::size_t kMaxStates = 2048;
constexpr std::size_t kMaxEmissionEntries = 50'000'000;
// With more, one step that lacks many values would keep Ctrl-C waiting.
constexpr std::size_t kMaxMatrixSize = 512;
// Loose enough for probabilities that were stored as float32.
constexpr double kSumTolerance = 1e-5;

[[noreturn]] void fail(const std::string& message) { throw std::invalid_argument(message); }

bool all_within(std::span<const double> values, double low, double high) {
  return std::ranges::all_of(values, [=](double value) { return value >= low && value <= high; });
}

void check_distributions(std::span<const double> values, std::size_t width, const char* name) {
  for (std::size_t row = 0; row * width < values.size(); ++row) {
    const double sum = hmm_kernels().total_probability(&values[row * width], width);
    if (std::isnan(sum)) fail(std::string(name) + " must not be negative or NaN");
    if (std::abs(sum - 1) > kSumTolerance) {
      const auto which =
          width == values.size() ? "they sum" : "row " + std::to_string(row) + " sums";
      fail(std::string(name) + " must sum to 1, but " + which + " to " + std::to_string(sum));
    }
  }
}

void check_symbols(std::span<const std::int64_t> symbols, std::size_t n_symbols) {
  // The sign bit of one term or the other is set outside [-1, n_symbols). This form vectorises.
  const auto outside = [=](std::uint64_t symbol) {
    return (symbol + 1) | (n_symbols - 1 - symbol);
  };
  std::uint64_t seen = 0;
  for (const std::int64_t symbol : symbols) seen |= outside(symbol);
  if (seen >> 63 == 0) return;
  const auto symbol = *std::ranges::find_if(symbols, [&](auto s) { return outside(s) >> 63; });
  fail("symbol " + std::to_string(symbol) + " is outside the alphabet, which runs from 0 to " +
       std::to_string(n_symbols - 1) + " (-1 means missing); n_features sets its size");
}

void check_values(MatrixView<const double> values) {
  // Compared as bits, to vectorise: too large is above the limit and at most infinity, so not NaN.
  constexpr auto kLimit = std::bit_cast<std::uint64_t>(kLargestValue);
  constexpr auto kInfinity = std::bit_cast<std::uint64_t>(std::numeric_limits<double>::infinity());
  std::uint64_t seen = 0;
  for (const double value : values.values()) {
    const auto size = std::bit_cast<std::uint64_t>(std::abs(value));
    seen |= (kLimit - size) & ~(kInfinity - size);
  }
  require(seen >> 63 == 0, "an observation is infinite or beyond 1e100; use NaN for a missing one");
}

// Whether each matrix is finite and symmetric, with no negative number on its diagonal.
bool are_symmetric(std::span<const double> matrices, std::size_t size) {
  if (!all_finite(matrices)) return false;
  for (std::size_t first = 0; first < matrices.size(); first += size * size) {
    const auto entry = [&](auto row, auto column) { return matrices[first + row * size + column]; };
    for (std::size_t row = 0; row < size; ++row) {
      if (entry(row, row) < 0) return false;
      for (std::size_t column = 0; column < row; ++column) {
        const double gap = std::abs(entry(row, column) - entry(column, row));
        if (gap == 0) continue;
        if (gap > kSumTolerance * std::sqrt(entry(row, row)) * std::sqrt(entry(column, column)))
          return false;
      }
    }
  }
  return true;
}

}  // namespace

void check_shape(const HmmShape& shape) {
  const auto [family, n_states, n_features, n_components, covariance] = shape;
  require(n_states >= 1 && n_states <= kMaxStates, "a model must have from 1 to 2048 states");
  require(n_components >= 1 && n_components <= (shape.is_mixture() ? kMaxStates : 1),
          "a mixture must have from 1 to 2048 components, and any other model one");
  require(n_features >= 1 && n_features <= kMaxEmissionEntries / (n_states * n_components),
          "states times symbols (or dimensions) must be from 1 to 50 million; number the symbols "
          "0, 1, 2 and so on");
  require(shape.has_gaussians() || covariance == HmmCovariance::diagonal,
          "only Gaussians have a kind of covariance");
  require(!shape.has_matrices() ||
              (n_features <= kMaxMatrixSize &&
               shape.n_gaussians() * shape.covariance_size() <= kMaxEmissionEntries),
          "covariance matrices may have at most 512 dimensions, and 50 million entries over all "
          "states; use diagonal covariances");
}

HmmShape check_model(const HmmView& model) {
  const std::size_t n_states = model.n_states();
  const HmmShape shape = n_states ? model.shape() : HmmShape{model.family(), 0, 0};
  check_shape(shape);
  require(model.transition.size() == n_states * n_states &&
              model.emission.size() == (shape.has_gaussians() ? 0 : n_states * shape.n_features) &&
              model.means.size() == shape.n_gaussians() * shape.n_features &&
              model.variances.size() == shape.n_variances() &&
              model.weights.size() == (shape.is_mixture() ? shape.n_gaussians() : 0),
          "the model's parameters must each have a row per state");
  check_distributions(model.start, n_states, "the start probabilities (startprob_)");
  check_distributions(model.transition, n_states, "transition probabilities (transmat_)");
  check_distributions(model.weights, shape.n_components, "a mixture's weights (weights_)");
  if (shape.family == HmmFamily::poisson) {
    require(all_within(model.emission, 0, kLargestCount),
            "the rates (lambdas_) must be from 0 to 1e15");
  } else {
    check_distributions(model.emission, shape.n_features, "emission probabilities (emissionprob_)");
  }
  require(all_within(model.means, -kLargestValue, kLargestValue),
          "the means (means_) must be numbers of size at most 1e100");
  if (shape.has_matrices()) {
    require(are_symmetric(model.variances, shape.n_features),
            "the covariance matrices (covars_) must be finite, symmetric and positive definite");
  } else {
    require(all_within(model.variances, kLeastVariance, std::numeric_limits<double>::max()),
            "the variances (covars_) must be positive and finite");
  }
  return shape;
}

void check_sequences(const Sequences& data, const HmmShape& shape) {
  const bool categorical = shape.family == HmmFamily::categorical;
  const std::size_t n_steps = data.n_steps();
  require(n_steps > 0, "there are no observations");
  require(data.symbols.empty() != categorical, "the model emits another kind of observation");
  double total = 0;  // exact up to 2^53, and cannot wrap round
  for (const std::int64_t length : data.lengths) {
    require(length > 0, "lengths must be positive: a sequence needs at least one step");
    total += static_cast<double>(length);
  }
  if (total != static_cast<double>(n_steps)) {
    fail("lengths sum to " + std::to_string(static_cast<std::int64_t>(std::min(total, 9e18))) +
         ", but there are " + std::to_string(n_steps) + " observations");
  }
  if (categorical) return check_symbols(data.symbols, shape.n_features);
  if (data.values.n_columns != shape.n_features) {
    fail("the observations have " + std::to_string(data.values.n_columns) +
         " dimensions, but the model has " + std::to_string(shape.n_features));
  }
  if (shape.has_gaussians()) return check_values(data.values);
  require(hmm_density_kernels().are_counts(data.values.row(0), data.values.size(), kLargestCount),
          "counts must be integers from 0 to 1e15; use NaN for a missing one");
}

void check_options(const HmmFitOptions& options, const HmmView& model, const Sequences& data) {
  const auto check = [](const std::vector<double>& prior, std::size_t size, double low,
                        const char* message) {
    require(prior.size() == 1 || prior.size() == size, "a prior must have its parameter's shape");
    require(all_within(prior, low, kLargestValue * kLargestValue), message);
  };
  const HmmPriors& priors = options.priors;
  // Below 1 the objective has no maximum.
  const char* const concentration = "a prior on probabilities must be finite and at least 1";
  check(priors.start, model.start.size(), 1, concentration);
  check(priors.transition, model.transition.size(), 1, concentration);
  check(priors.emission, model.emission.size(), 1, concentration);
  check(priors.weights, model.weights.size(), 1, concentration);
  check(priors.mean, model.means.size(), -kLargestValue, "the prior means must be finite");

  const HmmShape shape = model.shape();
  const char* const weight = "prior weights, rates and variances must be finite, not negative";
  check(priors.rate, model.emission.size(), 0, weight);
  check(priors.rate_weight, model.emission.size(), 0, weight);
  check(priors.mean_weight, model.means.size(), 0, weight);
  const std::size_t n_sharing_weight = shape.has_matrices() ? shape.covariance_size() : 1;
  check(priors.variance_weight, model.variances.size() / n_sharing_weight,
        shape.is_mixture() ? -kLargestValue : 0, weight);
  const bool are_matrices = shape.has_matrices() && priors.variance.size() > 1;
  check(priors.variance, model.variances.size(), are_matrices ? -HUGE_VAL : 0, weight);
  require(!are_matrices || are_symmetric(priors.variance, shape.n_features),
          "a prior on covariance matrices must be symmetric, and not negative on its diagonal");
  for (std::size_t at = 0; shape.has_matrices() && at < priors.mean_weight.size(); ++at) {
    require(priors.mean_weight[at] == priors.mean_weight[at - at % shape.n_features],
            "with covariance matrices, a prior mean's weight must be the same in all dimensions");
  }
  require(options.repeats.empty() || (options.repeats.size() == data.lengths.size() &&
                                      std::ranges::min(options.repeats) > 0),
          "repeats must hold a positive count for each sequence");
  const auto weights = options.sequence_weights;
  require(weights.empty() ||
              (weights.size() == data.lengths.size() &&
               all_within(weights, std::numeric_limits<double>::denorm_min(), kLargestCount)),
          "repeats must hold a positive count or weight for each sequence, of at most 1e15");
}

void check_possible(double log_probability, std::size_t sequence) {
  if (log_probability > -HUGE_VAL) return;
  fail("sequence " + std::to_string(sequence) +
       " has probability zero: no path through the model emits it. If it holds a symbol or a "
       "transition that training never saw, fit with a prior above 1");
}

}  // namespace medfast::hmm
