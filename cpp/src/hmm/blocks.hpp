// The sequences cut into blocks of similar work, whatever the number of threads, so that sums over
// blocks do not depend on it.
#pragma once

#include "hmm/emissions.hpp"

namespace medfast::hmm {

// A long sequence may be cut into windows (seams.hpp), of which the last takes what is left.
constexpr std::size_t kWindow = 8192, kLongSequence = 2 * kWindow;

// A sequence, or a window of one.
struct Piece : Run {
  std::size_t index;  // of the sequence
  Run sequence;

  std::size_t end() const { return first_step + n_steps; }
  bool is_first() const { return first_step == sequence.first_step; }
  bool is_last() const { return end() == sequence.first_step + sequence.n_steps; }
  bool is_whole() const { return n_steps == sequence.n_steps; }
};

enum class Cut { between_sequences, into_windows };

class Blocks {
 public:
  // A block is worth its `n_sums` numbers of statistics, and together they take little memory.
  Blocks(const Sequences& data, const Layout& layout, Cut cut, std::size_t n_sums = 0)
      : lengths_(data.lengths), cut_(cut), starts_{{0, 0, 0}} {
    constexpr std::size_t kAllSums = 1 << 20, kLeastCost = 1 << 15;
    const std::size_t n_steps = data.n_steps();
    const std::size_t max_blocks = std::clamp<std::size_t>(kAllSums / (n_sums + 1), 8, 256);
    const std::size_t block_steps =
        std::max(n_steps / max_blocks, (kLeastCost + 16 * n_sums) / layout.step_cost);
    for (Position next = starts_.front(); next.step < n_steps;) {
      has_windows_ |= !take(next).is_whole();
      if (next.step - starts_.back().step > block_steps || next.step == n_steps)
        starts_.push_back(next);
    }
  }

  std::size_t size() const { return starts_.size() - 1; }
  bool has_windows() const { return has_windows_; }

  // The block's fraction of all steps.
  double fraction(std::size_t block) const {
    return static_cast<double>(starts_[block + 1].step - starts_[block].step) /
           static_cast<double>(starts_.back().step);
  }

  template <class Visit>
  void for_each(std::size_t block, Visit&& visit) const {
    const std::size_t end = starts_[block + 1].step;
    for (Position next = starts_[block]; next.step < end;) visit(take(next));
  }

 private:
  struct Position {
    std::size_t index, sequence_start, step;
  };

  Piece take(Position& next) const {
    const Run sequence{next.sequence_start, static_cast<std::size_t>(lengths_[next.index])};
    const std::size_t n_left = sequence.first_step + sequence.n_steps - next.step;
    const bool is_cut = cut_ == Cut::into_windows && n_left >= kLongSequence;
    const Piece piece{{next.step, is_cut ? kWindow : n_left}, next.index, sequence};
    next.step = piece.end();
    if (!is_cut) ++next.index, next.sequence_start = next.step;
    return piece;
  }

  std::span<const std::int64_t> lengths_;
  Cut cut_;
  bool has_windows_ = false;
  std::vector<Position> starts_;
};

}  // namespace medfast::hmm
