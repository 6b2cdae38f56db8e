// Baum-Welch (Rabiner, 1989), with priors: expected counts under the model, then the model that
// those counts make most probable.
#include <cmath>
#include <numeric>

#include "hmm/check.hpp"
#include "hmm/lattice.hpp"
#include "runtime/check.hpp"

namespace medfast {
namespace {

using namespace hmm;

// A variance is never divided by less, which keeps that of an almost unused state finite.
constexpr double kLeastCount = 1e-5;
// A smaller count is none at all. Near underflow the two arithmetics would lose different digits.
constexpr double kNegligibleCount = 1e-250;
// The first touch of a large model's memory takes too long for Ctrl-C, so it is made in pieces.
constexpr std::size_t kPiece = 1 << 20;

double at(const std::vector<double>& prior, std::size_t index) {
  return prior[prior.size() == 1 ? 0 : index];
}

// Where each kind of expected count starts in one array of padded rows.
struct Counts {
  static std::size_t size(const Layout& layout) {
    return round_up((2 + layout.stride + layout.n_emission_rows) * layout.stride, 8);
  }
  Counts(double* sums, const Layout& layout)
      : log_likelihood(*sums),
        start(sums + layout.stride),
        transition(start + layout.stride),
        emission(transition + layout.stride * layout.stride) {}

  double& log_likelihood;
  double *start, *transition, *emission;
};

// Replaces each row by its normalised count(row, column). Zeros stay zero, and a row with nothing
// to count stays as it was, so every row still sums to 1.
template <class Count>
void update_distributions(std::vector<double>& probabilities, std::size_t width,
                          const std::vector<double>& prior, CancellationPoll& poll, Count&& count) {
  for (std::size_t row = 0; row * width < probabilities.size(); ++row) {
    poll.spend(kOperationsPerEntry * width);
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

// The moments are taken about the old mean, so a large offset in the data costs no digits.
void update_gaussians(Hmm& model, const double* moments, std::size_t stride,
                      const HmmFitOptions& options, CancellationPoll& poll) {
  const HmmPriors& priors = options.priors;
  const std::size_t n_dimensions = model.n_features();
  for (std::size_t index = 0; index < model.means.size(); ++index) {
    poll.spend(kOperationsPerEntry);
    const double* moment = moments + 3 * (index % n_dimensions) * stride + index / n_dimensions;
    const double pull = at(priors.mean_weight, index);
    const double prior_gap = at(priors.mean, index) - model.means[index];
    const double count = moment[0] + pull, sum = moment[stride] + pull * prior_gap;
    const double squares = moment[2 * stride] + pull * prior_gap * prior_gap;
    const double move = options.update_means && count >= kNegligibleCount ? sum / count : 0;
    model.means[index] += move;

    const double weight = moment[0] + std::max(at(priors.variance_weight, index) - 1, 0.0);
    if (!options.update_variances || weight < kNegligibleCount) continue;
    const double scatter = std::max(squares - move * sum, 0.0) + at(priors.variance, index);
    double& variance = model.variances[index];
    // Under the floor, the best variance lies beyond what is computed, so a move must be towards
    // it.
    variance = weight >= kLeastCount
                   ? scatter / weight
                   : std::clamp(variance, scatter / kLeastCount, scatter / weight);
    variance = std::max(variance, kLeastVariance);
  }
}

void update(Hmm& model, const Counts& counts, std::size_t stride, const HmmFitOptions& options,
            CancellationPoll& poll) {
  const HmmPriors& priors = options.priors;
  if (options.update_start) {
    update_distributions(model.start, model.n_states(), priors.start, poll,
                         [&](std::size_t, std::size_t state) { return counts.start[state]; });
  }
  if (options.update_transition) {
    update_distributions(
        model.transition, model.n_states(), priors.transition, poll,
        [&](std::size_t from, std::size_t to) { return counts.transition[from * stride + to]; });
  }
  if (!model.categorical()) {
    update_gaussians(model, counts.emission, stride, options, poll);
  } else if (options.update_emission) {
    update_distributions(model.emission, model.n_features(), priors.emission, poll,
                         [&](std::size_t state, std::size_t symbol) {
                           return counts.emission[(symbol + 1) * stride + state];
                         });
  }
}

// Up to a constant, and over the parameters that are learnt.
double log_prior(const Hmm& model, const HmmFitOptions& options, CancellationPoll& poll) {
  const HmmPriors& priors = options.priors;
  double total = 0;
  const auto add = [&](const std::vector<double>& values, const std::vector<double>& prior) {
    for (std::size_t index = 0; index < values.size(); ++index) {
      poll.spend(kOperationsPerEntry);
      const double extra = at(prior, index) - 1;
      if (extra > 0 && values[index] > 0) total += extra * std::log(values[index]);
    }
  };
  if (options.update_start) add(model.start, priors.start);
  if (options.update_transition) add(model.transition, priors.transition);
  if (options.update_emission) add(model.emission, priors.emission);
  for (std::size_t index = 0; index < model.means.size(); ++index) {
    poll.spend(kOperationsPerEntry);
    const double variance = model.variances[index];
    const double gap = model.means[index] - at(priors.mean, index);
    if (options.update_means || options.update_variances) {
      total -= 0.5 * at(priors.mean_weight, index) * gap * gap / variance;
    }
    if (options.update_variances) {
      const double weight = std::max(at(priors.variance_weight, index) - 1, 0.0);
      total -= 0.5 * (at(priors.variance, index) / variance + weight * std::log(variance));
    }
  }
  return total;
}

// Whether a state that can be entered has next to no expected visits, or exits.
bool has_faint_state(const Hmm& model, const Counts& counts, std::size_t stride,
                     const HmmPriors& priors) {
  const std::size_t n_states = model.n_states();
  for (std::size_t state = 0; state < n_states; ++state) {
    double visits = counts.start[state], ways_in = model.start[state], exits = 0;
    for (std::size_t other = 0; other < n_states; ++other) {
      visits += counts.transition[other * stride + state];
      exits += counts.transition[state * stride + other] +
               (at(priors.transition, state * n_states + other) - 1);
      if (other != state) ways_in += model.transition[other * n_states + state];
    }
    if (ways_in > 0 && std::min(visits, exits) < kLeastCount) return true;
  }
  return false;
}

class Trainer {
 public:
  Trainer(const Sequences& data, const HmmFitOptions& options, const Layout& layout,
          const Blocks& blocks, Job& job, int n_threads)
      : data_(data),
        options_(options),
        layout_(layout),
        blocks_(blocks),
        job_(job),
        poll_(job),
        lattices_(n_threads, Lattice(layout, options.arithmetic, job)),
        sums_(blocks.size() * Counts::size(layout)) {}

  // `fraction` is this start's part of the whole job.
  HmmFit fit(const HmmView& start, double fraction) {
    HmmFit result{{copy(start.start), copy(start.transition), copy(start.emission),
                   copy(start.means), copy(start.variances)},
                  {},
                  false};
    auto& history = result.history;
    while (std::ssize(history) < options_.max_iterations && !result.converged) {
      const Counts counts =
          expect(result.model, options_.arithmetic, fraction / options_.max_iterations);
      // Paths too faint for the likelihood still decide the update of a state that is as faint.
      if (std::ranges::any_of(lattices_, &Lattice::dropped_paths) &&
          has_faint_state(result.model, counts, layout_.stride, options_.priors)) {
        expect(result.model, HmmArithmetic::log, 0);
      }
      const double objective = counts.log_likelihood + log_prior(result.model, options_, poll_);
      result.converged = !history.empty() && objective - history.back() < options_.tolerance;
      history.push_back(objective);
      update(result.model, counts, layout_.stride, options_, poll_);
    }
    return result;
  }

 private:
  std::vector<double> copy(std::span<const double> values) {
    std::vector<double> copied;
    copied.reserve(values.size());
    job_.parallel_blocks(values.size(), kPiece, 1, [&](auto begin, auto end, int) {
      copied.insert(copied.end(), values.begin() + begin, values.begin() + end);
    });
    return copied;
  }

  // Overwrites the counts that it returned before.
  Counts expect(const Hmm& model, HmmArithmetic arithmetic, double fraction) {
    for (Lattice& lattice : lattices_) lattice.reset(arithmetic);
    LazyTables tables(model, data_, layout_, job_);
    const std::size_t n_sums = Counts::size(layout_);
    const auto n_threads = static_cast<int>(lattices_.size());
    job_.parallel_for(blocks_.size(), n_threads, [&](std::size_t block, int thread) {
      job_.parallel_blocks(n_sums, kPiece, 1, [&](auto begin, auto end, int) {
        std::fill_n(&sums_[block * n_sums + begin], end - begin, 0.0);
      });
      const Counts counts(&sums_[block * n_sums], layout_);
      blocks_.for_each(block, [&](Sequence one) { add(one, lattices_[thread], tables, counts); });
      job_.advance(fraction * blocks_.fraction(block));
    });
    for (std::size_t block = 1; block < blocks_.size(); ++block) {
      poll_.spend(n_sums);
      add_to(sums_.data(), &sums_[block * n_sums], n_sums);
    }
    return {sums_.data(), layout_};
  }

  void add(Sequence sequence, Lattice& lattice, LazyTables& lazy, const Counts& counts) const {
    const double weight = options_.repeats.empty() ? 1 : options_.repeats[sequence.index];
    const auto visit = [&](const Tables& tables, std::size_t first_step, std::size_t n_steps,
                           const double* posteriors) {
      tables.count_emissions(first_step, n_steps, posteriors, counts.emission);
      if (first_step == sequence.first_step) add_to(counts.start, posteriors, layout_.n_states);
    };
    counts.log_likelihood +=
        weight * lattice.smooth(lazy, sequence, weight, counts.transition, visit);
  }

  static void add_to(double* sums, const double* terms, std::size_t count) {
    std::transform(sums, sums + count, terms, sums, std::plus());
  }

  const Sequences& data_;
  const HmmFitOptions& options_;
  const Layout& layout_;
  const Blocks& blocks_;
  Job& job_;
  CancellationPoll poll_;
  std::vector<Lattice> lattices_;
  Buffer<double> sums_;
};

}  // namespace

HmmFit hmm_fit(std::span<const Hmm> starts, const Sequences& data, const HmmFitOptions& options,
               const Execution& execution) {
  return hmm_fit(std::vector<HmmView>(starts.begin(), starts.end()), data, options, execution);
}

HmmFit hmm_fit(std::span<const HmmView> starts, const Sequences& data, const HmmFitOptions& options,
               const Execution& execution) {
  require(!starts.empty(), "at least one start is needed");
  Job job(execution);
  const HmmView& first = starts.front();
  for (const HmmView& start : starts) {
    job.checkpoint();
    check_model(start);
    require(start.n_states() == first.n_states() && start.means.size() == first.means.size() &&
                start.emission.size() == first.emission.size(),
            "all starts must have the same shape");
  }
  check_sequences(data, first.categorical(), first.n_features());
  check_options(options, first, data);

  const Layout layout(first);
  const Blocks blocks(data, layout, Counts::size(layout));
  const double iteration_cost = 3.0 * static_cast<double>(data.n_steps() * layout.step_cost);
  // Threads take whole starts if that keeps as many busy, since they then never wait for another.
  const int inside = std::min(job.threads_for(iteration_cost), static_cast<int>(blocks.size()));
  const auto n_starts = static_cast<double>(starts.size());
  const auto across = static_cast<int>(std::min<double>(
      job.threads_for(iteration_cost * options.max_iterations * n_starts), n_starts));
  const bool by_start = across >= inside;

  std::vector<HmmFit> fits(starts.size());
  job.parallel_for(starts.size(), by_start ? across : 1, [&](std::size_t index, int) {
    Trainer trainer(data, options, layout, blocks, job, by_start ? 1 : inside);
    fits[index] = trainer.fit(starts[index], 1 / n_starts);
  });
  const auto objective = [](const HmmFit& fit) {
    return fit.history.empty() ? 0 : fit.history.back();
  };
  return std::move(*std::ranges::max_element(fits, {}, objective));
}

}  // namespace medfast
