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

// Grows without copying, and without holding both buffers at once.
void reserve(Buffer<double>& buffer, std::size_t size) {
  if (buffer.size() >= size) return;
  buffer = Buffer<double>();
  buffer.resize(size);
}

}  // namespace

Lattice::Lattice(const Layout& layout, HmmArithmetic arithmetic, Job& job)
    : layout_(layout),
      arithmetic_(arithmetic),
      poll_(job),
      run_length_(std::clamp<std::size_t>(kCheckpointCost / layout.step_cost, 2,
                                          std::max<std::size_t>(1024 / layout.stride, 32))),
      run_(run_length_ * layout.stride),
      run_gains_(run_length_ * layout.stride),
      final_(layout.stride) {}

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

HmmSweep Lattice::sweep_forward(Sequence sequence, Keep keep, double replacement) {
  const std::size_t stride = layout_.stride;
  if (keep != Keep::nothing) reserve(lattice_, sequence.n_steps * stride);
  if (keep == Keep::lattice_and_gains) reserve(gains_, sequence.n_steps * stride);
  HmmSweep sweep{layout_.n_states, stride, tables_->transition.data(), tables_->start.data()};
  sweep.replacement = replacement;
  for (std::size_t begin = 0; begin < sequence.n_steps && !sweep.dead; begin += run_length_) {
    const std::size_t n_steps = std::min(run_length_, sequence.n_steps - begin);
    double* gains = keep == Keep::lattice_and_gains ? &gains_[begin * stride] : run_gains_.data();
    double* rows = keep == Keep::nothing ? run_.data() : &lattice_[begin * stride];
    sweep.shift += tables_->emit(sequence.first_step + begin, n_steps, gains);
    layout_.loops->forward[ring_](sweep, n_steps, gains, rows);
    poll_.spend(n_steps * layout_.step_cost);
  }
  return sweep;
}

double Lattice::forward(LazyTables& tables, Sequence sequence, bool keep_rows) {
  const Keep keep = keep_rows ? Keep::lattice_and_gains : Keep::nothing;
  const auto log_mass = [&](const HmmSweep& sweep, std::int64_t n_rescales_left_out) {
    return std::log(row_sum(sweep.previous)) -
           kLogRescale * static_cast<double>(sweep.n_rescales - n_rescales_left_out);
  };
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
  return sweep.dead ? -HUGE_VAL : log_mass(sweep, 0) + sweep.shift;
}

HmmSweep Lattice::start_backward(Sequence sequence, double weight, double log_likelihood) {
  check_possible(log_likelihood, sequence.index);
  const double value = weight / row_sum(&lattice_[(sequence.n_steps - 1) * layout_.stride]);
  std::ranges::fill(final_, ring_ == scaled_sum ? value : std::log(value));
  return {layout_.n_states, layout_.stride, tables_->transposed.data(), final_.data()};
}

void Lattice::backward(HmmSweep& sweep, std::size_t begin, std::size_t end, std::size_t n_steps,
                       double* transition_counts) {
  const std::size_t stride = layout_.stride;
  double* gains = &gains_[begin * stride];
  const double* rows = &lattice_[begin * stride];
  layout_.loops->backward[ring_](sweep, end - begin, gains, rows, run_.data());
  if (transition_counts) {
    layout_.loops->count_transitions[ring_](tables_->transition.data(), layout_.n_states, stride,
                                            std::min(end, n_steps - 1) - begin, rows,
                                            gains + stride, transition_counts);
  }
  poll_.spend((end - begin) * layout_.step_cost);
}

double Lattice::viterbi(LazyTables& tables, Sequence sequence, std::int64_t* states) {
  use(tables, log_max);
  const std::size_t n_states = layout_.n_states, stride = layout_.stride;
  const HmmSweep sweep = sweep_forward(sequence, Keep::lattice);
  const double* row = sweep.previous;
  std::size_t state = std::max_element(row, row + n_states) - row;
  const double log_probability = row[state];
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

Blocks::Blocks(const Sequences& data, const Layout& layout, std::size_t n_sums)
    : lengths_(data.lengths) {
  constexpr std::size_t kAllSums = 1 << 20, kLeastCost = 1 << 15;
  const std::size_t max_blocks = std::clamp<std::size_t>(kAllSums / (n_sums + 1), 8, 256);
  const std::size_t block_steps =
      std::max(data.n_steps() / max_blocks, (kLeastCost + 16 * n_sums) / layout.step_cost);
  starts_.push_back({0, 0, 0});
  for (std::size_t index = 0, end = 0; index < lengths_.size(); ++index) {
    end += static_cast<std::size_t>(lengths_[index]);
    if (end - starts_.back().first_step > block_steps || index + 1 == lengths_.size()) {
      starts_.push_back({index + 1, end, 0});
    }
  }
}

}  // namespace medfast::hmm
