// The dual problem of one pair of classes, written in beta = alpha y:
//
//   maximise y.beta - beta.(K beta) / 2, with each beta between 0 and its label times its cost.
//
// SMO also keeps the sum of beta at 0. The swarm, like the paper's, does not.
#pragma once

#include <algorithm>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "svm/kernel_space.hpp"

namespace medfast::svm {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr double kBarriers[] = {kInfinity, 0};

struct Variable {
  const double* row;
  // 1 or -1.
  double label;
  double lower, upper;
  double beta = 0;
  // label - (K beta), which is the label less the decision value without its intercept.
  double gradient;

  Variable(const double* values, double sign, double cost)
      : row(values),
        label(sign),
        lower(std::min(sign * cost, 0.0)),
        upper(std::max(sign * cost, 0.0)),
        gradient(sign) {}

  double cost() const { return upper - lower; }
  bool can_rise() const { return beta < upper; }
  bool can_fall() const { return beta > lower; }
  bool is_free() const { return can_rise() & can_fall(); }
  // The gain from a small rise or fall, or minus infinity where a bound forbids it. A table stands
  // in for a branch, which the processor could not predict.
  double rise_gain() const { return gradient - kBarriers[can_rise()]; }
  double fall_gain() const { return -gradient - kBarriers[can_fall()]; }
};

// Solvers reorder these pointers, so that the variables they work on come first.
using Variables = std::span<Variable* const>;

std::vector<Variable*> pointers_to(std::span<Variable> variables);
std::vector<const double*> rows_of(Variables variables);

// Moves to the front up to `count` (at least 1) variables with the largest scores, and says how
// many it moved. A score of minus infinity rules a variable out.
template <class Score>
std::size_t bring_forward(std::span<Variable*> variables, std::size_t count, Score score) {
  using Entry = std::pair<double, std::size_t>;
  std::vector<Entry> ranked;
  // The bar rises as the best are found, and soon rejects nearly all others with one comparison.
  double bar = -kInfinity;
  const auto keep_best = [&] {
    std::ranges::nth_element(ranked, ranked.begin() + (count - 1));
    ranked.resize(count);
    bar = -ranked.back().first;
  };
  for (std::size_t index = 0; index < variables.size(); ++index) {
    const double value = score(*variables[index]);
    if (!(value > bar)) continue;
    ranked.emplace_back(-value, index);
    if (ranked.size() == 2 * count) keep_best();
  }
  if (ranked.size() > count) keep_best();
  std::ranges::sort(ranked, {}, &Entry::second);
  std::size_t n_moved = 0;
  for (const auto& [value, index] : ranked) std::swap(variables[n_moved++], variables[index]);
  return n_moved;
}

// Lets the `n_each` variables that gain most by rising, and as many by falling, follow the first
// `n_chosen`. Returns how many are then chosen.
std::size_t add_violators(std::span<Variable*> variables, std::size_t n_chosen, std::size_t n_each);

// Remembers some variables, so that their later changes can be passed on to the others.
class Snapshot {
 public:
  explicit Snapshot(Variables variables);
  // Brings the gradients of `others` up to date, and says whether any variable had changed.
  bool update(Variables others, const KernelSpace& space) const;

 private:
  std::vector<std::pair<const Variable*, double>> betas_;
};

struct Objectives {
  double dual = 0, primal = 0;
};
Objectives objectives(std::span<const Variable> variables, double intercept);

// The intercept that puts the free support vectors on their margins on average, if there are any.
std::optional<double> mean_free_gradient(std::span<const Variable> variables);

struct Solution {
  double intercept = 0;
  Objectives objectives;
  std::size_t n_iterations = 0;
  bool converged = false;
};

// Each leaves beta and the gradient of every variable up to date. `fraction` is its part of the
// job.
Solution solve_by_smo(std::span<Variable> variables, const KernelSpace& space, Gram& gram,
                      const SvmOptions& options, double fraction);
Solution solve_by_swarm(std::span<Variable> variables, const KernelSpace& space, Gram& gram,
                        const SvmOptions& options, double fraction);

// Reports progress. A solver cannot tell how far it has to go, so this goes by the steps it has
// taken, and is half way after as many as an easy problem needs.
class Progress {
 public:
  Progress(Job& job, double fraction, std::size_t n_variables)
      : job_(job), fraction_(fraction), usual_steps_(n_variables / 4.0) {}
  void reach(std::size_t n_steps) { set(n_steps / (n_steps + usual_steps_)); }
  void finish() { set(1); }

 private:
  void set(double done) { job_.advance(fraction_ * (done - std::exchange(done_, done))); }

  Job& job_;
  const double fraction_, usual_steps_;
  double done_ = 0;
};

}  // namespace medfast::svm
