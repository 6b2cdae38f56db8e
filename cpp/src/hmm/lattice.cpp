#include "hmm/lattice.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include "hmm/check.hpp"

namespace medfast::hmm {
namespace {

constexpr double kLogRescale = kHmmRescaleBits * std::numbers::ln2;
// Bounds on a log-likelihood that are closer than this differ only by rounding.
constexpr double kBoundsAgree = 1e-12;
// Operations between two looks for Ctrl-C.
constexpr std::size_t kCheckpointCost = 1 << 20;

}  // namespace

Lattice::Lattice(const Layout& layout, HmmArithmetic arithmetic, Job& job, int n_threads)
    : layout_(layout),
      arithmetic_(arithmetic),
      job_(job),
      n_threads_(n_threads),
      poll_(job),
      run_length_(std::clamp<std::size_t>(kCheckpointCost / layout.step_cost, 2,
                                          std::max<std::size_t>(1024 / layout.stride, 32))),
      run_(run_length_ * layout.stride),
      run_gains_(run_length_ * layout.stride),
      edge_(layout.stride) {}

void Lattice::use(LazyTables& tables, Semiring ring) {
  ring_ = ring;
  tables_ = &tables[ring];
}

// The total probability in a row. A row of logarithms has its maximum at 0.
double Lattice::row_sum(const double* row) const {
  if (ring_ == scaled_sum) return std::accumulate(row, row + layout_.n_states, 0.0);
  return std::accumulate(row, row + layout_.n_states, 0.0,
                         [](double sum, double value) { return sum + std::exp(value); });
}

void Lattice::append_normalised(const double* row, std::vector<double>& to) const {
  const double sum = row_sum(row);
  for (std::size_t state = 0; state < layout_.n_states; ++state) to.push_back(row[state] / sum);
}

double Lattice::log_mass(const HmmSweep& sweep, std::int64_t n_rescales_left_out) const {
  return std::log(row_sum(sweep.previous)) -
         kLogRescale * static_cast<double>(sweep.n_rescales - n_rescales_left_out);
}

HmmSweep Lattice::start_forward(std::size_t n_steps, Keep keep) {
  if (keep != Keep::nothing) reserve(lattice_, n_steps * layout_.stride);
  if (keep == Keep::lattice_and_gains) reserve(gains_, n_steps * layout_.stride);
  return {layout_.n_states, layout_.stride, tables_->transition.data(), tables_->start.data()};
}

// Returns the shift of each run, so that they are added in the same order as by one thread.
std::vector<double> Lattice::emit_in_parallel(Run run, double* rows) {
  std::vector<double> shifts((run.n_steps + run_length_ - 1) / run_length_);
  std::vector<Buffer<double>> scratches(n_threads_);
  const std::size_t runs_per_task = kCheckpointCost / (run_length_ * layout_.step_cost) + 1;
  job_.parallel_blocks(
      shifts.size(), runs_per_task, n_threads_, [&](auto first, auto last, int thread) {
        for (std::size_t index = first; index < last; ++index) {
          const std::size_t begin = index * run_length_;
          shifts[index] =
              tables_->emit({run.first_step + begin, std::min(run_length_, run.n_steps - begin)},
                            rows + begin * layout_.stride, scratches[thread]);
        }
      });
  return shifts;
}

void Lattice::advance(HmmSweep& sweep, Run run, Keep keep, std::size_t first_row) {
  const std::size_t stride = layout_.stride;
  // Viterbi keeps no gains, so emissions that are computed ahead lie where its lattice will.
  Buffer<double>& kept_gains = keep == Keep::lattice ? lattice_ : gains_;
  std::vector<double> shifts;
  if (run.n_steps >= kLongSequence && keep != Keep::nothing && n_threads_ > 1 &&
      layout_.family != HmmFamily::categorical) {
    shifts = emit_in_parallel(run, &kept_gains[first_row * stride]);
  }
  const bool keeps_gains = keep == Keep::lattice_and_gains || !shifts.empty();
  for (std::size_t begin = 0; begin < run.n_steps && !sweep.dead; begin += run_length_) {
    const std::size_t n_steps = std::min(run_length_, run.n_steps - begin);
    const std::size_t at = (first_row + begin) * stride;
    double* gains = keeps_gains ? &kept_gains[at] : run_gains_.data();
    double* rows = keep == Keep::nothing ? run_.data() : &lattice_[at];
    sweep.shift += shifts.empty()
                       ? tables_->emit({run.first_step + begin, n_steps}, gains, scratch_)
                       : shifts[begin / run_length_];
    layout_.loops->forward[ring_](sweep, n_steps, gains, rows);
    poll_.spend(n_steps * layout_.step_cost);
  }
}

HmmSweep Lattice::sweep_forward(Run sequence, Keep keep, double replacement) {
  HmmSweep sweep = start_forward(sequence.n_steps, keep);
  sweep.replacement = replacement;
  advance(sweep, sequence, keep);
  return sweep;
}

double Lattice::forward(LazyTables& tables, Run sequence, Keep keep) {
  if (arithmetic_ == HmmArithmetic::scaled) {
    use(tables, scaled_sum);
    if (const HmmSweep lower = sweep_forward(sequence, keep); !lower.dead) {
      const double mass = log_mass(lower, lower.n_rescales);
      const auto gap = [&] {
        const HmmSweep upper = sweep_forward(sequence, Keep::nothing, kHmmUnderflow);
        return log_mass(upper, lower.n_rescales) - mass;
      };
      if (std::isfinite(mass) && (lower.safe || gap() < kBoundsAgree)) {
        dropped_paths_ |= !lower.safe;
        return mass - kLogRescale * static_cast<double>(lower.n_rescales) + lower.shift;
      }
    }
  }
  use(tables, log_sum);
  const HmmSweep sweep = sweep_forward(sequence, keep);
  return sweep.dead ? -HUGE_VAL : log_mass(sweep) + sweep.shift;
}

HmmSweep Lattice::start_backward(std::size_t n_rows, double weight) {
  const double value = weight / row_sum(&lattice_[(n_rows - 1) * layout_.stride]);
  std::ranges::fill(edge_, ring_ == scaled_sum ? value : std::log(value));
  return {layout_.n_states, layout_.stride, tables_->transposed.data(), edge_.data()};
}

// Takes the backward sweep over at most one run of rows, and leaves their posteriors in `run_`.
void Lattice::retreat(HmmSweep& sweep, std::size_t begin, std::size_t end) {
  const std::size_t at = begin * layout_.stride;
  layout_.loops->backward[ring_](sweep, end - begin, &gains_[at], &lattice_[at], run_.data());
  poll_.spend((end - begin) * layout_.step_cost);
}

void Lattice::backward(HmmSweep& sweep, const Piece& piece, const Smoothing& smoothing) {
  const std::size_t n_states = layout_.n_states, stride = layout_.stride;
  const std::size_t n_moves = piece.n_steps - piece.is_last();
  for (std::size_t end = piece.n_steps; end > 0;) {
    const std::size_t begin = end - std::min(end, run_length_);
    const Run run{piece.first_step + begin, end - begin};
    retreat(sweep, begin, end);
    if (smoothing.transitions) {
      layout_.loops->count_transitions[ring_](
          tables_->transition.data(), n_states, stride, std::min(end, n_moves) - begin,
          &lattice_[begin * stride], gains_.data() + (begin + 1) * stride, smoothing.transitions);
    }
    if (smoothing.emissions)
      tables_->emissions->count(run, run_.data(), smoothing.emissions, scratch_);
    for (std::size_t step = 0; smoothing.posteriors && step < run.n_steps; ++step) {
      // Rounding lets the sum drift from 1 along a long sequence.
      const double* row = &run_[step * stride];
      const double sum = std::accumulate(row, row + n_states, 0.0);
      std::transform(row, row + n_states, smoothing.posteriors + (run.first_step + step) * n_states,
                     [=](double value) { return value / sum; });
    }
    end = begin;
  }
  if (smoothing.start && piece.is_first()) {
    std::transform(run_.data(), run_.data() + n_states, smoothing.start, smoothing.start,
                   std::plus());
  }
}

double Lattice::smooth(LazyTables& tables, const Piece& sequence, const Smoothing& smoothing) {
  const double log_likelihood = forward(tables, sequence, Keep::lattice_and_gains);
  check_possible(log_likelihood, sequence.index);
  HmmSweep sweep = start_backward(sequence.n_steps, smoothing.weight);
  backward(sweep, sequence, smoothing);
  return log_likelihood;
}

std::optional<Window> Lattice::sweep_window(LazyTables& tables, const Piece& piece,
                                            const Smoothing* smoothing) {
  use(tables, scaled_sum);
  const Keep keep = smoothing ? Keep::lattice_and_gains : Keep::nothing;
  Window window;
  // Sized once for the longest window, of which most never touch the second half.
  HmmSweep sweep = start_forward(kLongSequence, keep);
  if (!piece.is_first()) {
    HmmSweep margin = sweep;
    std::ranges::fill(edge_, 1.0);
    margin.initial = edge_.data();
    advance(margin, {piece.first_step - kMargin, kMargin}, Keep::nothing);
    if (margin.dead) return {};
    append_normalised(margin.previous, window.opening);
    std::fill(std::ranges::copy(window.opening, edge_.begin()).out, edge_.end(), 0.0);
    sweep.previous = edge_.data();
  }
  advance(sweep, piece, keep);
  if (sweep.dead || !sweep.safe) return {};
  window.log_likelihood = log_mass(sweep) + sweep.shift;
  append_normalised(sweep.previous, window.closing);
  if (!smoothing) return window;

  const std::size_t n_rows = piece.n_steps + (piece.is_last() ? 0 : kMargin);
  advance(sweep, {piece.end(), n_rows - piece.n_steps}, keep, piece.n_steps);
  if (sweep.dead || !sweep.safe) return {};
  sweep = start_backward(n_rows, smoothing->weight);
  for (std::size_t end = n_rows; end > piece.n_steps;) {
    const std::size_t begin = end - std::min(end - piece.n_steps, run_length_);
    retreat(sweep, begin, end);
    end = begin;
  }
  if (!piece.is_last()) append_normalised(run_.data(), window.closing);
  backward(sweep, piece, *smoothing);
  append_normalised(run_.data(), window.opening);
  return window;
}

double Lattice::viterbi(LazyTables& tables, const Piece& sequence, std::int64_t* states) {
  use(tables, log_max);
  const std::size_t n_states = layout_.n_states, stride = layout_.stride;
  const HmmSweep sweep = sweep_forward(sequence, Keep::lattice);
  const double* row = sweep.previous;
  std::size_t state = std::max_element(row, row + n_states) - row;
  const double log_probability = row[state] + sweep.shift;
  check_possible(log_probability, sequence.index);
  states[sequence.n_steps - 1] = static_cast<std::int64_t>(state);
  for (std::size_t end = sequence.n_steps - 1; end > 0;) {
    const std::size_t begin = end - std::min(end, run_length_);
    layout_.loops->trace_back(sweep, tables_->transposed.data(), end - begin,
                              &lattice_[begin * stride], states + begin);
    poll_.spend((end - begin) * layout_.step_cost);
    end = begin;
  }
  return log_probability;
}

}  // namespace medfast::hmm
