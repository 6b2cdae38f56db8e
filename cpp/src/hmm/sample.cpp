// Drawing a sequence from a model.
#include <numeric>
#include <random>

#include "hmm/check.hpp"
#include "hmm/covariance.hpp"
#include "runtime/check.hpp"
#include "runtime/parallel.hpp"
#include "runtime/random.hpp"

namespace medfast {
namespace {

// Rows of probabilities to draw from.
class Distributions {
 public:
  Distributions(std::span<const double> rows, std::size_t width)
      : cumulative_(rows.begin(), rows.end()), width_(width) {
    for (auto row = cumulative_.begin(); row != cumulative_.end(); row += width) {
      std::partial_sum(row, row + width, row);
    }
  }

  std::size_t draw(std::size_t index, Random& random) const {
    const double* row = &cumulative_[index * width_];
    // In (0, the row's own sum], so an entry of zero is never drawn.
    const double point = (1 - random.uniform()) * row[width_ - 1];
    return std::lower_bound(row, row + width_, point) - row;
  }

 private:
  std::vector<double> cumulative_;
  std::size_t width_;
};

// Lets the standard library's distributions draw from a Random.
struct Bits {
  using result_type = std::uint64_t;
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return UINT64_MAX; }
  result_type operator()() { return random.bits(); }
  Random& random;
};

// Draws the steps of every family but the categorical.
class ValueSampler {
 public:
  ValueSampler(const HmmView& model, Random& random, CancellationPoll& poll)
      : model_(model),
        shape_(model.shape()),
        weights_(model.weights, shape_.n_components),
        random_(random),
        bits_{random} {
    for (std::size_t at = 0; shape_.has_matrices() && at < model.variances.size();
         at += shape_.covariance_size()) {
      factors_.emplace_back(shape_.n_features, poll).factor(&model.variances[at]);
    }
  }

  void draw(std::size_t state, double* values) {
    if (shape_.has_gaussians()) {
      const std::size_t component = shape_.is_mixture() ? weights_.draw(state, random_) : 0;
      return draw_gaussian(state * shape_.n_components + component, values);
    }
    const auto parameters = model_.emission.subspan(state * shape_.n_features, shape_.n_features);
    if (shape_.family == HmmFamily::multinomial) return draw_multinomial(parameters, values);
    std::ranges::transform(parameters, values, [&](double rate) {
      return rate > 0 ? static_cast<double>(std::poisson_distribution<std::int64_t>(rate)(bits_))
                      : 0;
    });
  }

 private:
  void draw_gaussian(std::size_t gaussian, double* values) {
    const std::size_t n_dimensions = shape_.n_features, first = gaussian * n_dimensions;
    std::generate_n(values, n_dimensions, [&] { return random_.normal(); });
    // Last row first, since each needs the standard normals of the rows before it.
    for (std::size_t row = n_dimensions; row-- > 0;) {
      double gap = 0;
      if (shape_.has_matrices()) {
        const hmm::CovarianceFactor& factor = factors_[gaussian / shape_.n_sharing()];
        for (std::size_t column = 0; column <= row; ++column)
          gap += factor.lower(row, column) * values[column];
      } else {
        gap = std::sqrt(model_.variances[hmm::variance_index(shape_, first + row)]) * values[row];
      }
      values[row] = model_.means[first + row] + gap;
    }
  }

  // Each category takes a binomial part of the trials that the later ones left.
  void draw_multinomial(std::span<const double> probabilities, double* counts) {
    std::partial_sum(probabilities.begin(), probabilities.end(), counts);
    std::int64_t n_left = model_.n_trials;
    for (std::size_t at = probabilities.size(); at-- > 0;) {
      const double chance = probabilities[at] > 0 ? probabilities[at] / counts[at] : 0;
      const std::int64_t count = std::binomial_distribution<std::int64_t>(n_left, chance)(bits_);
      counts[at] = static_cast<double>(count);
      n_left -= count;
    }
  }

  const HmmView& model_;
  const HmmShape shape_;
  const Distributions weights_;
  std::vector<hmm::CovarianceFactor> factors_;
  Random& random_;
  Bits bits_;
};

}  // namespace

void hmm_sample(const HmmView& model, std::optional<std::size_t> first_state, std::uint64_t seed,
                std::span<std::int64_t> states, std::span<std::int64_t> symbols,
                MatrixView<double> values, const Execution& execution) {
  const HmmShape shape = hmm::check_model(model);
  const std::size_t n_states = shape.n_states, n_features = shape.n_features;
  const bool categorical = model.categorical();
  require(first_state.value_or(0) < n_states, "the first state is not one of the model's");
  require(model.n_trials >= 0, "the number of trials must not be negative");
  require(categorical ? symbols.size() == states.size()
                      : values.n_rows == states.size() && values.n_columns == n_features,
          "the output needs one observation per state drawn");
  const Distributions start(model.start, n_states), transition(model.transition, n_states);
  const Distributions emission(model.emission.first(categorical ? model.emission.size() : 0),
                               n_features);
  Random random(seed);
  Job job(execution);
  CancellationPoll poll(job);
  ValueSampler sampler(model, random, poll);
  std::size_t state = first_state ? *first_state : start.draw(0, random);
  const std::size_t block_size = 1 + 65536 / (categorical ? 1 : n_features);
  job.parallel_blocks(states.size(), block_size, 1, [&](std::size_t begin, std::size_t end, int) {
    for (std::size_t step = begin; step < end; ++step) {
      states[step] = static_cast<std::int64_t>(state);
      if (categorical) {
        symbols[step] = static_cast<std::int64_t>(emission.draw(state, random));
      } else {
        sampler.draw(state, values.row(step));
      }
      state = transition.draw(state, random);
    }
    job.advance(static_cast<double>(end - begin) / static_cast<double>(states.size()));
  });
}

}  // namespace medfast
