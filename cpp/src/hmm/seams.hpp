// How threads share one long sequence.
//
// Most chains forget: after some hundred observations, the states' probabilities no longer depend
// on where the sweep began. So a window of a sequence is swept alone, from a margin before it to a
// margin after it. Forgetting is not assumed but checked. Where two windows meet, both give the
// forward probabilities and the posteriors, and each state's must agree to rounding. A relative
// error in those cannot grow in later steps, whose matrices are not negative (Birkhoff, 1957), so
// by induction from the two ends every window is right. If any seam fails, the sequence is swept
// whole. Neither the cuts nor the verdict depend on the number of threads.
#pragma once

#include <atomic>
#include <cmath>
#include <mutex>
#include <optional>

#include "hmm/blocks.hpp"

namespace medfast::hmm {

constexpr std::size_t kMargin = 256;

struct Window {
  // Of its own steps, given those before.
  double log_likelihood = 0;
  // At each end: the forward probabilities before the seam and, if smoothed, the posteriors after.
  std::vector<double> opening, closing;
};

// For one sweep over the data. Any thread may call `holds` and `join`.
class Seams {
 public:
  // Long sequences and windows start at least kWindow apart, so a first step names each.
  explicit Seams(std::size_t n_steps)
      : waiting_(n_steps / kWindow), log_likelihoods_(waiting_.size()), is_torn_(waiting_.size()) {}

  // Whether no seam of this window's sequence has failed so far.
  bool holds(const Piece& window) const { return !is_torn_[window.sequence.first_step / kWindow]; }
  bool all_hold() const {
    return std::ranges::none_of(is_torn_, [](bool is_torn) { return is_torn; });
  }

  // Takes a window's result, which is empty if underflow might matter.
  void join(const Piece& piece, std::optional<Window> window) {
    const bool fits = window && (piece.is_first() || meets(piece.first_step, window->opening)) &&
                      (piece.is_last() || meets(piece.end(), window->closing));
    if (fits) {
      log_likelihoods_[piece.first_step / kWindow] = window->log_likelihood;
    } else {
      is_torn_[piece.sequence.first_step / kWindow] = true;
    }
  }

  double log_likelihood(const Piece& window) const {
    return log_likelihoods_[window.first_step / kWindow];
  }

 private:
  // The first side to come waits for the other.
  bool meets(std::size_t step, std::vector<double>& side) {
    const std::lock_guard lock(mutex_);
    std::vector<double>& other = waiting_[step / kWindow];
    if (other.empty()) return other.swap(side), true;
    return std::ranges::equal(side, other, [](double left, double right) {
      // One side may have dropped what the other kept, but only this far below kHmmSafe.
      constexpr double kRounding = 1e-13, kDropped = 0x1p-60 * kHmmSafe;
      return std::abs(left - right) <= kRounding * left + kDropped;
    });
  }

  std::mutex mutex_;
  std::vector<std::vector<double>> waiting_;
  std::vector<double> log_likelihoods_;
  std::vector<std::atomic<bool>> is_torn_;
};

}  // namespace medfast::hmm
