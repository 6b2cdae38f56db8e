// The log loss of class scores: logistic for two classes, softmax for more.
//
// Two classes have one score, the log-odds of class 1. More classes have a score each. Calls are
// serial and take any run of rows, so a caller cuts the rows into blocks for its threads. A row's
// derivatives do not depend on that cut.
#pragma once

#include <cstddef>

#include "kernels/loss.hpp"

namespace medfast {

class LogLoss {
 public:
  explicit LogLoss(std::size_t n_classes) : n_classes_(n_classes) {}

  std::size_t n_classes() const { return n_classes_; }
  std::size_t n_scores() const { return n_classes_ == 2 ? 1 : n_classes_; }

  // The sum over rows of weight * -log(probability of the label).
  double total(const ScoredRows& rows) const {
    return n_classes_ == 2 ? kernels_.logistic_loss(rows) : kernels_.softmax_loss(rows, n_classes_);
  }

  // By each score: weight * (p - y), and the Hessian's diagonal weight * p * (1 - p).
  void derivatives(const ScoredRows& rows, double* gradients, double* hessians) const {
    if (n_classes_ == 2) return kernels_.logistic_derivatives(rows, gradients, hessians);
    kernels_.softmax_derivatives(rows, n_classes_, gradients, hessians);
  }

  // Each row's loss, without its weight, and the same gradients as above.
  void losses_and_gradients(const ScoredRows& rows, double* losses, double* gradients) const {
    if (n_classes_ == 2) return kernels_.logistic_losses(rows, losses, gradients);
    kernels_.softmax_losses(rows, n_classes_, losses, gradients);
  }

 private:
  std::size_t n_classes_;
  const LossKernels& kernels_ = loss_kernels();
};

}  // namespace medfast
