// The dual solved by a particle swarm, with no constraint but the box.
//
// One swarm over all the variables stalls once there are more than about a hundred. So by default
// each run moves only the few variables that promise most, as in Paquet and Engelbrecht (2003), and
// the duality gap says when to stop.
#include <cmath>

#include "runtime/check.hpp"
#include "runtime/random.hpp"
#include "svm/dual.hpp"
#include "swarm/swarm.hpp"

namespace medfast::svm {
namespace {

// A result counts as converged when it is provably within this fraction of the optimum.
constexpr double kNearOptimum = 0.02;
// The default limit, in visits to each variable and in runs.
constexpr std::size_t kVisits = 12, kBaseRuns = 400;
// How far a block is searched, in units of the longest step that one variable would take alone.
constexpr double kReach = 1.5;
// A run spends most of its time on the other variables. So where there are many, several runs in a
// row keep to a pool, as in SMO: one variable in kPoolDivisor that can rise, and as many that can
// fall.
constexpr std::size_t kPooledBlocks = 64, kPoolDivisor = 8, kPoolRuns = 8;

// The best change of one variable while the others stay.
double lone_step(const Variable& variable, double curvature) {
  return std::clamp(variable.gradient / curvature, variable.lower - variable.beta,
                    variable.upper - variable.beta);
}

// Lets the swarm find the best change of the block, of at most `reach` in each variable.
void run_on_block(Variables block, double reach, const KernelSpace& space, Gram& gram,
                  const SwarmOptions& options, double fraction) {
  const std::size_t size = block.size();
  space.fill(rows_of(block), gram);
  std::vector<double> lower(size), upper(size), gradient(size);
  for (std::size_t index = 0; index < size; ++index) {
    const Variable& variable = *block[index];
    lower[index] = std::max(variable.lower - variable.beta, -reach);
    upper[index] = std::min(variable.upper - variable.beta, reach);
    gradient[index] = variable.gradient;
  }

  Buffer<double> panel(size * kSvmPanel);
  const auto loss = [&](MatrixView<const double> changes, std::span<double> values) {
    for (std::size_t first = 0; first < values.size(); first += kSvmPanel) {
      if (first > 0) space.job().checkpoint();
      const std::size_t count = std::min(kSvmPanel, values.size() - first);
      const double* particles[kSvmPanel];
      for (std::size_t lane = 0; lane < count; ++lane) particles[lane] = changes.row(first + lane);
      pack_panel({particles, count}, size, panel.data());
      double losses[kSvmPanel];
      svm_kernels().quadratic(panel.data(), gram.row(0), gram.stride(), gradient.data(), size,
                              losses);
      std::copy_n(losses, count, &values[first]);
    }
  };
  const std::vector<double> changes =
      run_swarm(loss, lower, upper, options, space.job(), fraction).position;

  for (std::size_t index = 0; index < size; ++index) {
    Variable& variable = *block[index];
    const double change = changes[index];
    // A sum could miss the bound by a rounding error, and leave the variable looking free.
    variable.beta = change == variable.upper - variable.beta ? variable.upper
                    : change == variable.lower - variable.beta
                        ? variable.lower
                        : std::clamp(variable.beta + change, variable.lower, variable.upper);
    for (std::size_t other = 0; other < size; ++other) {
      variable.gradient -= gram.row(index)[other] * changes[other];
    }
  }
}

double relative_gap(std::span<const Variable> variables) {
  const auto [dual, primal] = objectives(variables, 0);
  return (primal - dual) / primal;
}

// Returns the number of runs.
std::size_t run_on_blocks(std::span<Variable> variables, const KernelSpace& space, Gram& gram,
                          std::size_t block_size, const SvmOptions& options, double fraction) {
  std::vector<Variable*> all = pointers_to(variables);
  std::vector<double> curvatures;
  for (const Variable& each : variables)
    curvatures.push_back(std::max(space.bound(each.row), 1e-12));
  const auto curvature = [&](const Variable& each) { return curvatures[&each - variables.data()]; };
  const auto lone_gain = [&](const Variable& each) {
    const double step = lone_step(each, curvature(each));
    return step == 0 ? -kInfinity : step * (each.gradient - curvature(each) * step / 2);
  };

  // One particle starts at no change, so that no run can lose ground.
  const std::vector<double> no_change(block_size);
  SwarmOptions swarm = options.swarm;
  Random seeds(swarm.seed);
  Progress progress(space.job(), fraction, all.size());
  const std::size_t max_runs =
      options.max_iterations.value_or(kBaseRuns + kVisits * all.size() / block_size);
  const auto run_within = [&](std::span<Variable*> pool) {
    const Variables block = pool.first(bring_forward(pool, block_size, lone_gain));
    if (block.empty()) return false;
    double reach = 0;
    for (const Variable* each : block) {
      reach = std::max(reach, kReach * std::abs(lone_step(*each, curvature(*each))));
    }
    swarm.seed = seeds.bits();
    swarm.start = std::span(no_change).first(block.size());
    const Snapshot before(block);
    run_on_block(block, reach, space, gram, swarm, 0);
    before.update(pool.subspan(block.size()), space);
    return true;
  };

  const bool has_pool = all.size() >= kPooledBlocks * block_size;
  std::size_t n_runs = 0;
  while (n_runs < max_runs && relative_gap(variables) > options.tolerance) {
    progress.reach(n_runs * block_size / 2);
    const auto pool = std::span(all).first(
        has_pool ? add_violators(all, 0, all.size() / kPoolDivisor) : all.size());
    const Snapshot before(pool);
    const std::size_t first = n_runs, end = std::min(first + (has_pool ? kPoolRuns : 1), max_runs);
    while (n_runs < end && run_within(pool)) ++n_runs;
    if (n_runs == first) break;
    before.update(Variables(all).subspan(pool.size()), space);
  }
  progress.finish();
  return n_runs;
}

}  // namespace

Solution solve_by_swarm(std::span<Variable> variables, const KernelSpace& space, Gram& gram,
                        const SvmOptions& options, double fraction) {
  const std::size_t block_size =
      options.block_size > 0 ? std::min(options.block_size, variables.size()) : variables.size();
  require(block_size <= Gram::rows_within(options.cache_bytes),
          "the kernel values of the swarm's block do not fit in the cache: lower block_size or "
          "raise cache_size");
  gram.reserve(block_size);
  std::size_t n_runs = 1;
  if (options.block_size > 0) {
    n_runs = run_on_blocks(variables, space, gram, block_size, options, fraction);
  } else {
    run_on_block(pointers_to(variables), kInfinity, space, gram, options.swarm, fraction);
  }
  return {mean_free_gradient(variables).value_or(0), objectives(variables, 0), n_runs,
          relative_gap(variables) <= std::max(options.tolerance, kNearOptimum)};
}

}  // namespace medfast::svm
