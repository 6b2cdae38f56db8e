// Baum-Welch (Rabiner, 1989), with priors: expected counts under the model, then the model that
// those counts make most probable.
#include "hmm/check.hpp"
#include "hmm/column_moments.hpp"
#include "hmm/lattice.hpp"
#include "hmm/update.hpp"
#include "runtime/check.hpp"

namespace medfast {
namespace {

using namespace hmm;

// The first touch of a large model's memory takes too long for Ctrl-C, so it is made in portions.
constexpr std::size_t kPortion = 1 << 20;

// Whether a state that can be entered has next to no expected visits, or exits.
bool has_faint_state(const Hmm& model, const Statistics& counts, std::size_t stride,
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

// What the fits from all starts share.
struct Problem {
  const Sequences& data;
  const HmmFitOptions& options;
  const Layout& layout;
  const Blocks& blocks;
  std::span<const double> variance_floors;
};

class Trainer : Problem {
 public:
  Trainer(const Problem& problem, Job& job, int n_threads)
      : Problem(problem),
        job_(job),
        poll_(job),
        updater_(layout, options, variance_floors, job),
        lattices_(n_threads, Lattice(layout, options.arithmetic, job,
                                     data.lengths.size() == 1 ? n_threads : 1)) {}

  // `fraction` is this start's part of the whole job.
  HmmFit fit(const HmmView& start, double fraction) {
    HmmFit result{start.converted([&](auto values) { return copy(values); }), {}, false};
    auto& history = result.history;
    while (std::ssize(history) < options.max_iterations && !result.converged) {
      expect(result.model, options.arithmetic, fraction / options.max_iterations);
      // Paths too faint for the likelihood still decide the update of a state that is as faint.
      if (std::ranges::any_of(lattices_, &Lattice::dropped_paths) &&
          has_faint_state(result.model, statistics(0), layout.stride, options.priors)) {
        expect(result.model, HmmArithmetic::log, 0);
      }
      const double objective = statistics(0).log_likelihood + updater_.log_prior(result.model);
      result.converged = !history.empty() && objective - history.back() < options.tolerance;
      history.push_back(objective);
      updater_.update(result.model, statistics(0));
    }
    return result;
  }

 private:
  std::vector<double> copy(std::span<const double> values) {
    std::vector<double> copied;
    copied.reserve(values.size());
    job_.parallel_blocks(values.size(), kPortion, 1, [&](auto begin, auto end, int) {
      copied.insert(copied.end(), values.begin() + begin, values.begin() + end);
    });
    return copied;
  }

  Statistics statistics(std::size_t block) { return {&sums_[block * n_sums_], layout}; }

  // Leaves the sums over all blocks in the statistics of the first.
  void expect(const Hmm& model, HmmArithmetic arithmetic, double fraction) {
    LazyTables tables(model, data, layout, job_);
    if (!uncut_ && sweep(tables, blocks, arithmetic, fraction)) return;
    // A chain that did not forget will hardly do so in later iterations.
    if (!uncut_) uncut_.emplace(data, layout, Cut::between_sequences, n_sums_), fraction = 0;
    sweep(tables, *uncut_, arithmetic, fraction);
  }

  // Returns whether all seams held.
  bool sweep(LazyTables& tables, const Blocks& pieces, HmmArithmetic arithmetic, double fraction) {
    if (pieces.has_windows() && arithmetic == HmmArithmetic::log) return false;
    for (Lattice& lattice : lattices_) lattice.reset(arithmetic);
    reserve(sums_, pieces.size() * n_sums_);
    Seams seams(data.n_steps());
    const auto n_threads = static_cast<int>(lattices_.size());
    job_.parallel_for(pieces.size(), n_threads, [&](std::size_t block, int thread) {
      job_.parallel_blocks(n_sums_, kPortion, 1, [&](auto begin, auto end, int) {
        std::fill_n(&sums_[block * n_sums_ + begin], end - begin, 0.0);
      });
      const Statistics sums = statistics(block);
      pieces.for_each(
          block, [&](const Piece& piece) { add(piece, lattices_[thread], tables, seams, sums); });
      job_.advance(fraction * pieces.fraction(block));
    });
    for (std::size_t block = 1; block < pieces.size(); ++block) {
      poll_.spend(n_sums_);
      double* total = sums_.data();
      std::transform(total, total + n_sums_, total + block * n_sums_, total, std::plus());
    }
    return seams.all_hold();
  }

  void add(const Piece& piece, Lattice& lattice, LazyTables& tables, Seams& seams,
           const Statistics& sums) const {
    double weight = options.repeats.empty() ? 1 : options.repeats[piece.index];
    if (!options.sequence_weights.empty()) weight *= options.sequence_weights[piece.index];
    const Smoothing smoothing{weight, sums.start, sums.transition, sums.emission};
    if (piece.is_whole()) {
      sums.log_likelihood += weight * lattice.smooth(tables, piece, smoothing);
    } else if (seams.holds(piece)) {
      seams.join(piece, lattice.sweep_window(tables, piece, &smoothing));
      sums.log_likelihood += weight * seams.log_likelihood(piece);
    }
  }

  const std::size_t n_sums_ = Statistics::size(layout);
  Job& job_;
  CancellationPoll poll_;
  Updater updater_;
  std::vector<Lattice> lattices_;
  std::optional<Blocks> uncut_;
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
  const Layout layout(check_model(starts.front()));
  for (const HmmView& start : starts.subspan(1)) {
    job.checkpoint();
    require(check_model(start) == starts.front().shape(), "all starts must have the same shape");
  }
  check_sequences(data, layout);
  check_options(options, starts.front(), data);

  const bool is_scaled = options.arithmetic == HmmArithmetic::scaled;
  const Blocks blocks(data, layout, is_scaled ? Cut::into_windows : Cut::between_sequences,
                      Statistics::size(layout));
  // Elsewhere the default prior keeps a variance from collapsing.
  const bool needs_floors = layout.is_mixture() || layout.has_matrices();
  const auto floors =
      needs_floors ? ColumnMoments(data.values, job).floors() : std::vector<double>();
  const double iteration_cost = 3.0 * static_cast<double>(data.n_steps() * layout.step_cost);
  // A long sequence that is alone shares out its emissions even if it is one block.
  const bool is_one_long = data.lengths.size() == 1 && data.n_steps() >= kLongSequence;
  const int n_useful = job.threads_for(iteration_cost);
  const int inside = is_one_long ? n_useful : std::min(n_useful, static_cast<int>(blocks.size()));
  // Threads take whole starts if that keeps as many busy, since they then never wait for another.
  const auto n_starts = static_cast<double>(starts.size());
  const auto across = static_cast<int>(std::min<double>(
      job.threads_for(iteration_cost * options.max_iterations * n_starts), n_starts));
  const bool by_start = across >= inside;

  std::vector<HmmFit> fits(starts.size());
  job.parallel_for(starts.size(), by_start ? across : 1, [&](std::size_t index, int) {
    Trainer trainer({data, options, layout, blocks, floors}, job, by_start ? 1 : inside);
    fits[index] = trainer.fit(starts[index], 1 / n_starts);
  });
  const auto objective = [](const HmmFit& fit) {
    return fit.history.empty() ? 0 : fit.history.back();
  };
  return std::move(*std::ranges::max_element(fits, {}, objective));
}

}  // namespace medfast
