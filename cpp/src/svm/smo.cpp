// Sequential minimal optimisation with second-order selection (Fan, Chen and Lin, 2005).
//
// A step raises one variable and lowers another by as much. The optimum is reached when no variable
// that can rise has a larger gradient than one that can fall.
//
// The textbook solver fetches two whole kernel rows for each step, and so waits on memory. This one
// takes its steps within a working set, whose kernel values it holds in the cache, and then passes
// the net changes on to the other variables in one blocked, parallel product that stores nothing.
// Shrinking is the same move on a larger scale: set aside the variables that look settled, solve
// for the rest, pass the changes on, and look again. So is the pool: until much has settled, a
// large problem works for a while among its worst violators. The free variables change in every
// working set, and this passes their changes on to most rows only once for many sets.
#include <cmath>
#include <limits>

#include "svm/dual.hpp"

namespace medfast::svm {
namespace {

// Stands in for the curvature between equal rows, or under a kernel that is not positive definite.
constexpr double kLeastCurvature = 1e-12;
// How many bound variables that can rise, and as many that can fall, join the free ones at least.
constexpr std::size_t kNewcomers = 64;
// The size that a working set may always have. Its kernel values then fit a processor's cache.
constexpr std::size_t kSmallSet = 1024;
// A working set is not solved much further than the problem around it, which would undo that work.
constexpr double kRelativeTolerance = 0.2;
// From this many variables on there is a pool. Beside the free ones it has one variable in
// kPoolDivisor that can rise and as many that can fall, and is solved to kPoolTolerance.
constexpr std::size_t kPooledSize = 3000, kPoolDivisor = 8;
constexpr double kPoolTolerance = 0.55;
// The default limit, in variables scanned. The base, a few seconds' worth, is shared by all
// machines.
constexpr double kBaseWork = 2e9, kWorkPerRow = 1e6;
// Rounding in the gradient is allowed up to the usual tolerance, even where a finer one is asked
// for.
constexpr double kHarmlessRounding = 1e-3;

struct Violation {
  double highest = -kInfinity, lowest = kInfinity;

  explicit Violation(Variables variables) {
    for (const Variable* variable : variables) {
      highest = std::max(highest, variable->rise_gain());
      lowest = std::min(lowest, -variable->fall_gain());
    }
  }
  double size() const { return highest - lowest; }
  bool involves(const Variable* variable) const {
    return std::max(variable->rise_gain() - lowest, variable->fall_gain() + highest) >= 0;
  }
};

// Like std::partition, but with the same order on every platform. Says how many it moved.
template <class Predicate>
std::size_t move_to_front(std::span<Variable*> variables, Predicate is_wanted) {
  std::size_t n_moved = 0;
  for (Variable*& variable : variables) {
    if (is_wanted(variable)) std::swap(variables[n_moved++], variable);
  }
  return n_moved;
}

class Smo {
 public:
  Smo(std::size_t n_variables, const KernelSpace& space, Gram& gram, const SvmOptions& options,
      double fraction)
      : space_(space),
        options_(options),
        capacity_(std::min(n_variables, Gram::rows_within(options.cache_bytes))),
        gram_(gram),
        work_left_(options.max_iterations ? kInfinity
                                          : kBaseWork * fraction + kWorkPerRow * n_variables),
        progress_(space.job(), fraction, n_variables) {
    gram_.reserve(capacity_);
  }

  std::size_t n_steps() const { return n_steps_; }
  void finish() { progress_.finish(); }

  void solve(std::span<Variable*> active, double tolerance) {
    for (bool moved = true; moved && steps_left() > 0 && work_left_ > 0;) {
      const Violation violation(active);
      if (violation.size() < tolerance) return;
      progress_.reach(n_steps_);
      work_left_ -= active.size() * space_.cost();

      const Part part = choose_part(active, violation);
      const auto chosen = active.first(part.size);
      const double own_tolerance = std::max(tolerance, part.roughness * violation.size());
      const Snapshot before(chosen);
      if (part.is_working_set) {
        // Enough steps to be worth the kernel values that a round computes.
        const double max_steps = (chosen.size() + active.size()) * space_.cost() / 4;
        take_steps(chosen, own_tolerance, std::min(max_steps, steps_left()));
      } else {
        solve(chosen, own_tolerance);
      }
      moved = before.update(active.subspan(chosen.size()), space_);
    }
  }

 private:
  // The variables to work on next, and the fraction of the violation that may be left among them.
  struct Part {
    std::size_t size;
    double roughness;
    bool is_working_set;
  };

  double steps_left() const {
    return options_.max_iterations ? static_cast<double>(*options_.max_iterations - n_steps_)
                                   : kInfinity;
  }

  // Moves the part to the front.
  Part choose_part(std::span<Variable*> active, const Violation& violation) const {
    if (n_steps_ == 0 && active.size() <= std::min(space_.rows_worth_filling(), capacity_)) {
      return {active.size(), 0, true};
    }
    const auto involved = [&](const Variable* each) { return violation.involves(each); };
    if (options_.shrinking && active.size() > 6 * kNewcomers &&
        2 * std::ranges::count_if(active, involved) <= std::ssize(active)) {
      return {move_to_front(active, involved), 0, false};
    }
    const std::size_t n_free = move_to_front(active, std::mem_fn(&Variable::is_free));
    if (const std::size_t n_each = active.size() / kPoolDivisor;
        active.size() >= kPooledSize && n_free <= 2 * n_each) {
      return {add_violators(active, n_free, n_each), kPoolTolerance, false};
    }
    const std::size_t size = choose_working_set(active, n_free);
    return {size, size < active.size() ? kRelativeTolerance : 0, true};
  }

  // Adds the worst violators to the free variables at the front, and says how many they then are.
  std::size_t choose_working_set(std::span<Variable*> active, std::size_t n_free) const {
    // Small sets are quicker while steps are few. Many steps mean that the free variables depend on
    // each other, and must be solved together.
    const std::size_t limit = std::min(capacity_, std::max(kSmallSet, n_steps_ / 6));
    const std::size_t n_each =
        std::max({kNewcomers, n_free / 4, std::min(active.size() / 50, limit / 4)});
    const std::size_t n_wanted = n_free + 2 * n_each;
    // Leaving out just a few would save little, and cost further rounds.
    if (active.size() <= std::min({capacity_, 2 * limit, n_wanted * 5 / 4})) return active.size();
    return n_wanted > limit ? add_violators(active, 0, limit / 2)
                            : add_violators(active, n_free, n_each);
  }

  void take_steps(Variables working, double tolerance, double max_steps) {
    space_.fill(rows_of(working), gram_);
    const std::size_t size = gram_.stride();
    Buffer<double> gradient(size, 0), diagonal(size, 0);
    Buffer<double> rise_barrier(size, kInfinity), fall_barrier(size, kInfinity);
    const SmoArrays arrays{size, gradient.data(), diagonal.data(), rise_barrier.data(),
                           fall_barrier.data()};
    const auto set_beta = [&](std::size_t index, double beta) {
      Variable& variable = *working[index];
      variable.beta = std::clamp(beta, variable.lower, variable.upper);
      rise_barrier[index] = variable.can_rise() ? 0 : kInfinity;
      fall_barrier[index] = variable.can_fall() ? 0 : kInfinity;
    };
    for (std::size_t index = 0; index < working.size(); ++index) {
      gradient[index] = working[index]->gradient;
      diagonal[index] = gram_.row(index)[index];
      set_beta(index, working[index]->beta);
    }

    const SvmKernels& simd = svm_kernels();
    SmoViolation violation = simd.take_step(arrays, 0, gram_.row(0), gram_.row(0));
    std::size_t n_taken = 0;
    for (; n_taken < max_steps && violation.highest - violation.lowest >= tolerance; ++n_taken) {
      if (n_taken % 256 == 0) space_.job().checkpoint();
      const std::size_t up = violation.riser;
      const std::size_t down = simd.best_faller(arrays, up, gram_.row(up), kLeastCurvature);
      if (up >= working.size() || down >= working.size()) break;
      const Variable &riser = *working[up], &faller = *working[down];
      const double curvature = diagonal[up] + diagonal[down] - 2 * gram_.row(up)[down];
      const double room_up = riser.upper - riser.beta, room_down = faller.beta - faller.lower;
      const double step =
          std::min({(gradient[up] - gradient[down]) / std::max(curvature, kLeastCurvature), room_up,
                    room_down});
      if (!(step > 0)) break;
      set_beta(up, step == room_up ? riser.upper : riser.beta + step);
      set_beta(down, step == room_down ? faller.lower : faller.beta - step);
      violation = simd.take_step(arrays, step, gram_.row(up), gram_.row(down));
    }
    for (std::size_t index = 0; index < working.size(); ++index) {
      working[index]->gradient = gradient[index];
    }
    n_steps_ += n_taken;
    // A step has a fixed cost too, about that of scanning a hundred variables.
    work_left_ -= n_taken * (size + 100.0) + static_cast<double>(size) * size;
  }

  const KernelSpace& space_;
  const SvmOptions& options_;
  const std::size_t capacity_;
  Gram& gram_;
  std::size_t n_steps_ = 0;
  double work_left_;
  Progress progress_;
};

// About how much of a decision value is lost to rounding, when its large terms cancel.
double rounding_error(std::span<const Variable> variables, const KernelSpace& space) {
  double terms = 0;
  for (const Variable& each : variables) {
    if (each.beta != 0) terms += std::abs(each.beta) * space.bound(each.row);
  }
  return terms * std::numeric_limits<double>::epsilon();
}

}  // namespace

Solution solve_by_smo(std::span<Variable> variables, const KernelSpace& space, Gram& gram,
                      const SvmOptions& options, double fraction) {
  std::vector<Variable*> all = pointers_to(variables);
  Smo smo(all.size(), space, gram, options, fraction);
  smo.solve(all, options.tolerance);
  smo.finish();
  const Violation left(all);
  const double intercept = mean_free_gradient(variables).value_or((left.highest + left.lowest) / 2);
  const bool precise =
      rounding_error(variables, space) < std::max(options.tolerance, kHarmlessRounding);
  return {intercept, objectives(variables, intercept), smo.n_steps(),
          precise && left.size() < options.tolerance};
}

}  // namespace medfast::svm
