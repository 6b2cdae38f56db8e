// Baum-Welch for a chain whose states each serve one step of a sequence of yes-or-no answers.
//
// The general recursions would multiply by a transition matrix that is nearly all zeros: with w
// states a step and n steps, a step needs w^2 products and not (n w)^2. So few do not fill a
// vector, but all sequences have the same length, so the lanes take a sequence each. The starts and
// every update are those of hmm_fit on the full matrices.
#include <cmath>
#include <numeric>

#include "hmm/check.hpp"
#include "kernels/hmm_layered.hpp"
#include "medfast/hmm.hpp"
#include "runtime/buffer.hpp"
#include "runtime/check.hpp"
#include "runtime/parallel.hpp"

namespace medfast {
namespace {

using Layer = HmmLayer<double>;
using Layers = std::vector<Layer>;

// The steps, over all groups of sequences, between two looks for Ctrl-C.
constexpr std::size_t kStepsPerPoll = 1 << 16;

struct LayeredFit {
  Layers layers;
  std::vector<double> history;
  bool converged = false;
};

class LayeredTrainer {
 public:
  LayeredTrainer(MatrixView<const std::int64_t> symbols, std::span<const double> weights,
                 const LayeredHmmOptions& options, Job& job)
      : options_(options),
        job_(job),
        n_steps_(symbols.n_columns),
        weights_(round_up(symbols.n_rows, kernels_.n_lanes), 0),
        answers_(weights_.size() * n_steps_, -1) {
    const std::size_t n_lanes = kernels_.n_lanes;
    CancellationPoll poll(job);
    for (std::size_t row = 0; row < symbols.n_rows; ++row) {
      poll.spend(4 * n_steps_);
      weights_[row] = weights[row];
      double* lane = &answers_[row / n_lanes * n_steps_ * n_lanes + row % n_lanes];
      for (std::size_t step = 0; step < n_steps_; ++step) {
        const std::int64_t symbol = symbols.row(row)[step];
        require(symbol == -1 || (symbol >= 0 && static_cast<std::size_t>(symbol / 2) == step),
                "step i must be the symbol 2i or 2i + 1, or -1");
        lane[step * n_lanes] = symbol < 0 ? -1 : static_cast<double>(symbol % 2);
      }
    }
  }

  // Takes only the emissions from `start`.
  LayeredFit fit(const Hmm& start, std::size_t width) const {
    LayeredFit result{even_chain(start, width), {}, false};
    auto& [layers, history, converged] = result;
    Layers counts;
    Buffer<double> scratch(n_steps_ * kernels_.scratch_per_step);
    while (std::ssize(history) < options_.max_iterations && !converged) {
      const double objective = expect(layers, width, counts, scratch) + log_prior(layers, width);
      converged = !history.empty() && objective - history.back() < options_.tolerance;
      history.push_back(objective);
      maximise(counts, width, layers);
    }
    return result;
  }

  double bic(const Layers& layers, std::size_t width) const {
    Layers counts;
    Buffer<double> scratch(n_steps_ * kernels_.scratch_per_step);
    const std::size_t n_parameters = (width - 1) * (1 + width * (n_steps_ - 1)) + width * n_steps_;
    const double n_sequences = std::reduce(weights_.begin(), weights_.end());
    return static_cast<double>(n_parameters) * std::log(n_sequences + 1) -
           2 * expect(layers, width, counts, scratch);
  }

 private:
  static std::size_t n_origins(std::size_t step, std::size_t width) { return step ? width : 1; }

  Layers even_chain(const Hmm& start, std::size_t width) const {
    Layers layers(n_steps_);
    for (std::size_t step = 0; step < n_steps_; ++step) {
      for (std::size_t state = 0; state < width; ++state) {
        if (state < n_origins(step, width)) {
          std::fill_n(layers[step].transition[state], width, 1.0 / static_cast<double>(width));
        }
        const std::size_t own_symbols = (step * width + state) * 2 * n_steps_ + 2 * step;
        std::copy_n(&start.emission[own_symbols], 2, layers[step].emission[state]);
      }
    }
    return layers;
  }

  // Sets the expected counts, and returns the log-likelihood.
  double expect(const Layers& layers, std::size_t width, Layers& counts,
                Buffer<double>& scratch) const {
    counts.assign(n_steps_, {});
    double log_likelihood = 0;
    const std::size_t n_lanes = kernels_.n_lanes;
    job_.parallel_blocks(
        weights_.size() / n_lanes, kStepsPerPoll / n_steps_ + 1, 1,
        [&](std::size_t begin, std::size_t end, int) {
          const HmmAnswers data{end - begin, n_steps_, &answers_[begin * n_steps_ * n_lanes],
                                &weights_[begin * n_lanes]};
          log_likelihood +=
              kernels_.expect[width - 1](data, layers.data(), counts.data(), scratch.data());
        });
    return log_likelihood;
  }

  void maximise(const Layers& counts, std::size_t width, Layers& layers) const {
    const auto normalise = [&](const double* from, std::size_t size, double* to) {
      const double total =
          std::accumulate(from, from + size, options_.smoothing * static_cast<double>(size));
      for (std::size_t at = 0; at < size; ++at) to[at] = (from[at] + options_.smoothing) / total;
    };
    for (std::size_t step = 0; step < n_steps_; ++step) {
      for (std::size_t state = 0; state < width; ++state) {
        if (state < n_origins(step, width)) {
          normalise(counts[step].transition[state], width, layers[step].transition[state]);
        }
        normalise(counts[step].emission[state], 2, layers[step].emission[state]);
      }
    }
  }

  // Up to a constant.
  double log_prior(const Layers& layers, std::size_t width) const {
    double total = 0;
    for (std::size_t step = 0; step < n_steps_; ++step) {
      // One logarithm serves a step. Each of its at most six rows has an entry of a third or
      // more, which leaves nine factors of at least 1e-30.
      double product = 1;
      for (std::size_t state = 0; state < width; ++state) {
        product *= layers[step].emission[state][0] * layers[step].emission[state][1];
        if (state >= n_origins(step, width)) continue;
        for (std::size_t to = 0; to < width; ++to) product *= layers[step].transition[state][to];
      }
      total += std::log(product);
    }
    return options_.smoothing * total;
  }

  const HmmLayeredKernels& kernels_ = hmm_layered_kernels();
  const LayeredHmmOptions& options_;
  Job& job_;
  const std::size_t n_steps_;
  Buffer<double> weights_, answers_;
};

// The last step leads back to the first, evenly, so that every row sums to 1.
Hmm as_full_matrices(const Layers& layers, std::size_t width) {
  const std::size_t n_steps = layers.size(), n_states = n_steps * width;
  Hmm model;
  model.start.resize(n_states);
  model.transition.resize(n_states * n_states);
  model.emission.resize(n_states * 2 * n_steps);
  std::copy_n(layers[0].transition[0], width, model.start.begin());
  for (std::size_t state = 0; state < n_states; ++state) {
    const std::size_t step = state / width, own = state % width;
    std::copy_n(layers[step].emission[own], 2, &model.emission[(state * n_steps + step) * 2]);
    double* moves = &model.transition[state * n_states];
    if (step + 1 < n_steps) {
      std::copy_n(layers[step + 1].transition[own], width, moves + (step + 1) * width);
    } else {
      std::fill_n(moves, width, 1.0 / static_cast<double>(width));
    }
  }
  return model;
}

}  // namespace

HmmFit hmm_fit_layered(MatrixView<const std::int64_t> symbols,
                       std::span<const std::int32_t> repeats, const LayeredHmmOptions& options,
                       const Execution& execution) {
  return hmm_fit_layered(symbols, std::vector<double>(repeats.begin(), repeats.end()), options,
                         execution);
}

HmmFit hmm_fit_layered(MatrixView<const std::int64_t> symbols, std::span<const double> weights,
                       const LayeredHmmOptions& options, const Execution& execution) {
  require(symbols.size() > 0, "there must be at least one sequence and one step");
  const auto is_count = [](double weight) { return weight >= 0 && weight <= hmm::kLargestCount; };
  require(weights.size() == symbols.n_rows && std::ranges::all_of(weights, is_count),
          "each sequence needs a count that is not negative, and at most 1e15");
  require(options.smoothing >= 1e-12 && options.smoothing <= 1e300,
          "smoothing must be from 1e-12 to 1e300");
  require(options.max_iterations > 0 && options.n_starts > 0,
          "at least one start and one iteration are needed");
  Job job(execution);
  const LayeredTrainer trainer(symbols, weights, options, job);
  const std::size_t n_steps = symbols.n_columns;
  const std::vector<std::int64_t> lengths(symbols.n_rows, static_cast<std::int64_t>(n_steps));

  LayeredFit best;
  std::size_t best_width = 0;
  double best_bic = HUGE_VAL;
  for (std::size_t width = 1; width <= kMaxLayerWidth; ++width) {
    // With one state a step nothing is hidden, so every start ends in the same place.
    const auto starts = hmm_random_starts({symbols.values(), {}, lengths}, n_steps * width,
                                          2 * n_steps, 0, width == 1 ? 1 : options.n_starts,
                                          options.seed, {1, [&](double) { job.checkpoint(); }});
    std::vector<LayeredFit> fits(starts.size());
    const auto cost = static_cast<double>(symbols.size() * width * width * starts.size());
    job.parallel_for(
        starts.size(), job.threads_for(cost * options.max_iterations / 4),
        [&](std::size_t index, int) { fits[index] = trainer.fit(starts[index], width); });
    LayeredFit& fit =
        *std::ranges::max_element(fits, {}, [](const auto& one) { return one.history.back(); });
    const double bic = trainer.bic(fit.layers, width);
    if (bic >= best_bic) break;
    best = std::move(fit), best_width = width, best_bic = bic;
    job.advance(1.0 / kMaxLayerWidth);
  }
  return {as_full_matrices(best.layers, best_width), std::move(best.history), best.converged};
}

}  // namespace medfast
