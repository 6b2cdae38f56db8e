#include "swarm/swarm.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/swarm.hpp"
#include "runtime/buffer.hpp"
#include "runtime/check.hpp"
#include "runtime/random.hpp"
#include "runtime/zeros.hpp"

namespace medfast {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// With these two limits no velocity can overflow.
constexpr double kMaxBound = 1e300;
constexpr double kMaxCoefficient = 100;
constexpr double kMaxCoordinates = 2e7;
// A particle that hits a wall stops on it and turns back at half speed. One that lost all its speed
// there would stay for good once the swarm's best lay on the same wall.
constexpr double kRebound = -0.5;

void check(std::span<const double> lower, std::span<const double> upper,
           const SwarmOptions& options) {
  require(!lower.empty() && lower.size() == upper.size(),
          "the swarm needs a lower and an upper bound for each dimension");
  require(options.start.empty() || options.start.size() == lower.size(),
          "the starting point must have one value for each dimension");
  for (std::size_t axis = 0; axis < lower.size(); ++axis) {
    require(std::abs(lower[axis]) <= kMaxBound && std::abs(upper[axis]) <= kMaxBound,
            "bounds must be finite, and at most 1e300 in size");
    require(lower[axis] <= upper[axis], "a lower bound is above its upper bound");
    require(options.start.empty() ||
                (lower[axis] <= options.start[axis] && options.start[axis] <= upper[axis]),
            "the starting point must lie within the bounds");
  }
  require(options.n_particles > 0 && options.patience > 0,
          "n_particles and patience must be at least 1");
  require(static_cast<double>(options.n_particles) * lower.size() <= kMaxCoordinates,
          "particles times dimensions must be at most 20 million");
  for (const double coefficient :
       {options.first_inertia, options.last_inertia, options.cognitive, options.social}) {
    require(coefficient >= 0 && coefficient <= kMaxCoefficient,
            "inertia, cognitive and social must be from 0 to 100");
  }
}

class Swarm {
 public:
  Swarm(std::span<const double> lower, std::span<const double> upper, const SwarmOptions& options,
        Job& job)
      : options_(options),
        job_(job),
        poll_(job),
        n_axes_(lower.size()),
        size_(round_up(options.n_particles * n_axes_, kSwarmPadding)),
        random_(options.seed) {
    std::ranges::fill(own_best_values_, kInfinity);
    repeat(lower, lower_);
    repeat(upper, upper_);
    for (std::uint64_t& generator : generators_) {
      poll_.spend(1);
      generator = random_.bits() | 1;
    }
    scatter();
    std::ranges::copy(options.start, positions_.begin());
  }

  // Puts each particle at a random point, heading half way to another.
  void scatter() {
    for (std::size_t index = 0; index < size_; ++index) {
      poll_.spend(1);
      const double low = lower_[index], high = upper_[index];
      positions_[index] = std::min(random_.uniform(low, high), high);
      velocities_[index] = (random_.uniform(low, high) - positions_[index]) / 2;
    }
  }

  void move(double inertia) {
    constexpr std::size_t kPiece = 1 << 16;
    for (std::size_t at = 0; at < size_; at += kPiece) {
      const std::size_t count = std::min(kPiece, size_ - at);
      poll_.spend(count);
      swarm_kernels().move({count, &positions_[at], &velocities_[at], &generators_[at],
                            &own_best_[at], &swarm_best_[at], &lower_[at], &upper_[at]},
                           inertia, options_.cognitive, options_.social, kRebound);
    }
  }

  void evaluate(const SwarmObjective& objective, SwarmResult& best) {
    objective({positions_.data(), values_.size(), n_axes_}, values_);
    const double* leader = best.position.empty() ? positions_.data() : nullptr;
    for (std::size_t particle = 0; particle < values_.size(); ++particle) {
      poll_.spend(n_axes_);
      const double value = std::isfinite(values_[particle]) ? values_[particle] : kInfinity;
      // A tie moves the particle's best, so that it is not pulled back across a plateau.
      if (value > own_best_values_[particle]) continue;
      const double* position = &positions_[particle * n_axes_];
      own_best_values_[particle] = value;
      std::copy_n(position, n_axes_, &own_best_[particle * n_axes_]);
      if (value < best.value) {
        best.value = value;
        leader = position;
      }
    }
    if (!leader) return;
    if (best.position.empty()) best.position = zeros<std::vector<double>>(n_axes_, job_);
    std::copy_n(leader, n_axes_, best.position.begin());
    repeat(best.position, swarm_best_);
  }

 private:
  void repeat(std::span<const double> point, Buffer<double>& for_each_particle) {
    for (std::size_t particle = 0; particle < options_.n_particles; ++particle) {
      poll_.spend(n_axes_);
      std::ranges::copy(point, &for_each_particle[particle * n_axes_]);
    }
  }
  Buffer<double> blank(std::size_t count) { return zeros<Buffer<double>>(count, job_); }

  const SwarmOptions& options_;
  Job& job_;
  CancellationPoll poll_;
  const std::size_t n_axes_, size_;
  Random random_;
  Buffer<double> positions_ = blank(size_), velocities_ = blank(size_), own_best_ = blank(size_);
  Buffer<double> swarm_best_ = blank(size_), lower_ = blank(size_), upper_ = blank(size_);
  Buffer<std::uint64_t> generators_ = Buffer<std::uint64_t>(size_);
  Buffer<double> values_ = blank(options_.n_particles);
  Buffer<double> own_best_values_ = blank(options_.n_particles);
};

}  // namespace

SwarmResult run_swarm(const SwarmObjective& objective, std::span<const double> lower,
                      std::span<const double> upper, const SwarmOptions& options, Job& job,
                      double fraction) {
  check(lower, upper, options);
  Swarm swarm(lower, upper, options, job);
  SwarmResult best{.position = {}, .value = kInfinity};
  swarm.evaluate(objective, best);

  const double n_moves = static_cast<double>(options.max_iterations);
  double milestone = best.value;
  std::size_t n_stalled = 0;
  while (best.n_iterations < options.max_iterations && best.stop == SwarmStop::iteration_limit) {
    job.checkpoint();
    if (best.value == kInfinity) {
      swarm.scatter();
    } else {
      const double elapsed = best.n_iterations / std::max(n_moves - 1, 1.0);
      swarm.move(std::lerp(options.first_inertia, options.last_inertia, elapsed));
    }
    swarm.evaluate(objective, best);
    ++best.n_iterations;
    if (fraction > 0) job.advance(fraction / n_moves);

    if (options.tolerance && best.value < kInfinity) {
      if (milestone - best.value > *options.tolerance * (1 + std::abs(best.value))) {
        milestone = best.value;
        n_stalled = 0;
      } else if (++n_stalled == options.patience) {
        best.stop = SwarmStop::stalled;
      }
    }
    if (options.callback && options.callback(best)) best.stop = SwarmStop::callback;
  }
  return best;
}

SwarmResult minimize_pso(const SwarmObjective& objective, std::span<const double> lower,
                         std::span<const double> upper, const SwarmOptions& options,
                         const Execution& execution) {
  Job job(execution);
  return run_swarm(objective, lower, upper, options, job, 1);
}

SwarmResult minimize_pso(const PointObjective& objective, std::span<const double> lower,
                         std::span<const double> upper, const SwarmOptions& options,
                         const Execution& execution) {
  Job job(execution);
  // Nothing is known of the objective's cost, so it gets all the threads allowed.
  const int n_threads = job.threads_for(kInfinity);
  const auto evaluate = [&](MatrixView<const double> positions, std::span<double> values) {
    job.parallel_for(values.size(), n_threads, [&](std::size_t particle, int) {
      values[particle] = objective({positions.row(particle), positions.n_columns});
    });
  };
  return run_swarm(evaluate, lower, upper, options, job, 1);
}

}  // namespace medfast
