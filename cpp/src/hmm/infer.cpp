// Scores, posteriors and best paths under a fixed model.
#include "hmm/check.hpp"
#include "hmm/lattice.hpp"
#include "runtime/check.hpp"

namespace medfast {
namespace {

using namespace hmm;

class Inference {
 public:
  Inference(const HmmView& model, const Sequences& data, std::span<double> results,
            HmmArithmetic arithmetic, const Execution& execution)
      : data_(data),
        results_(results),
        arithmetic_(arithmetic),
        job_(execution),
        layout_(check_model(model)),
        tables_(model, data, layout_, job_) {
    check_sequences(data, layout_);
    require(results.size() == data.lengths.size(), "the output needs one number per sequence");
  }

  // Sets the log-likelihoods, and smooths unless `smoothing` is null.
  void sweep(const Smoothing* smoothing) {
    const auto sweep_whole = [&](Lattice& lattice, const Piece& sequence) {
      results_[sequence.index] = smoothing ? lattice.smooth(tables_, sequence, *smoothing)
                                           : lattice.score(tables_, sequence);
    };
    const bool is_scaled = arithmetic_ == HmmArithmetic::scaled;
    const Blocks blocks(data_, layout_, is_scaled ? Cut::into_windows : Cut::between_sequences);
    Seams seams(data_.n_steps());
    for_each(blocks, [&](Lattice& lattice, const Piece& piece) {
      if (piece.is_whole()) return sweep_whole(lattice, piece);
      if (seams.holds(piece)) seams.join(piece, lattice.sweep_window(tables_, piece, smoothing));
    });
    if (!blocks.has_windows()) return;

    for (std::size_t block = 0; block < blocks.size(); ++block) {
      blocks.for_each(block, [&](const Piece& piece) {
        if (piece.is_whole()) return;
        double& sum = results_[piece.index];
        sum = (piece.is_first() ? 0 : sum) + seams.log_likelihood(piece);
      });
    }
    if (seams.all_hold()) return;
    for_each({data_, layout_, Cut::between_sequences},
             [&](Lattice& lattice, const Piece& sequence) {
               if (sequence.n_steps >= kLongSequence && !seams.holds(sequence))
                 sweep_whole(lattice, sequence);
             });
  }

  // Windows would add in another order, and so settle ties between paths in another way.
  void decode(std::span<std::int64_t> states) {
    for_each({data_, layout_, Cut::between_sequences}, [&](Lattice& lattice,
                                                           const Piece& sequence) {
      results_[sequence.index] = lattice.viterbi(tables_, sequence, &states[sequence.first_step]);
    });
  }

 private:
  template <class Work>
  void for_each(const Blocks& blocks, Work&& work) {
    const int n_threads =
        job_.threads_for(static_cast<double>(data_.n_steps() * layout_.step_cost));
    const int n_inside = blocks.size() == 1 ? n_threads : 1;
    std::vector<std::optional<Lattice>> lattices(n_threads);
    job_.parallel_for(blocks.size(), n_threads, [&](std::size_t block, int thread) {
      auto& lattice = lattices[thread];
      if (!lattice) lattice.emplace(layout_, arithmetic_, job_, n_inside);
      blocks.for_each(block, [&](const Piece& piece) { work(*lattice, piece); });
      job_.advance(blocks.fraction(block));
    });
  }

  const Sequences& data_;
  const std::span<double> results_;
  const HmmArithmetic arithmetic_;
  Job job_;
  const Layout layout_;
  LazyTables tables_;
};

}  // namespace

void hmm_score(const HmmView& model, const Sequences& data, std::span<double> log_likelihoods,
               HmmArithmetic arithmetic, const Execution& execution) {
  Inference(model, data, log_likelihoods, arithmetic, execution).sweep(nullptr);
}

void hmm_posteriors(const HmmView& model, const Sequences& data, std::span<double> log_likelihoods,
                    MatrixView<double> posteriors, HmmArithmetic arithmetic,
                    const Execution& execution) {
  require(posteriors.n_rows == data.n_steps() && posteriors.n_columns == model.n_states(),
          "the posteriors need a row per step and a column per state");
  const Smoothing smoothing{.posteriors = posteriors.row(0)};
  Inference(model, data, log_likelihoods, arithmetic, execution).sweep(&smoothing);
}

void hmm_viterbi(const HmmView& model, const Sequences& data, std::span<double> log_probabilities,
                 std::span<std::int64_t> states, const Execution& execution) {
  require(states.size() == data.n_steps(), "the path needs one state per step");
  Inference(model, data, log_probabilities, HmmArithmetic::log, execution).decode(states);
}

}  // namespace medfast
