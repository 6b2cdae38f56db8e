// Each class's term of the entropy on both sides of a cut, where rows are weighed.
//
// Such a term costs a logarithm, and most cuts are never scored. So a row that crosses only marks
// its class, and the marked classes' terms are worked out when a cut needs their sums.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/buffer.hpp"

namespace medfast {

class LazyTerms {
 public:
  // The list of marked classes is written one place ahead.
  explicit LazyTerms(std::size_t n_classes) : classes_(n_classes), marked_(n_classes + 1) {}

  // With all of each class's weight on the right.
  void start(const double* totals, auto term) {
    for (Terms& terms : classes_) terms = {0, term(*totals++), false};
    n_marked_ = 0;
  }

  void mark(std::int32_t label) {
    marked_[n_marked_] = label;
    n_marked_ += !classes_[label].is_marked;
    classes_[label].is_marked = true;
  }

  // Adds to each side's sum what its terms have changed by.
  void update(const double* left_weights, const double* totals, auto term, double& left_sum,
              double& right_sum) {
    for (; n_marked_ > 0; --n_marked_) {
      const std::int32_t label = marked_[n_marked_ - 1];
      const double left = left_weights[label];
      const Terms now{term(left), term(totals[label] - left), false};
      left_sum += now.left - classes_[label].left;
      right_sum += now.right - classes_[label].right;
      classes_[label] = now;
    }
  }

 private:
  struct Terms {
    double left, right;
    bool is_marked;
  };

  Buffer<Terms> classes_;
  Buffer<std::int32_t> marked_;
  std::size_t n_marked_ = 0;
};

}  // namespace medfast
