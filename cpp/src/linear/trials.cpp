#include "linear/trials.hpp"

#include "linear/leave_one_out.hpp"

namespace medfast::linear {
namespace {

// The gain that a trial's fit may leave, as a share of the total weight. Its coefficients are then
// within a small part of a standard error, on a long table too. A very large model shares the gain
// out among so many that it may leave more.
double trial_tolerance(const Problem& problem) {
  const double size = 1.0 * problem.null_curvatures.size() / kMostNewtonSize;
  return std::min(kPathTolerance, 1e-2 / problem.sample.total_weight) *
         std::clamp(size * size / 8, 1.0, 1000.0);
}

// A long table has work for all the threads within each fold.
bool is_long(const Problem& problem) { return problem.sample.slots.n_blocks() >= 32; }

std::unique_ptr<Objective> make_objective(const Problem& problem, Vector weights, Job& job) {
  const auto& other = problem.sample.other_objective;
  if (other) return other(problem, std::move(weights), job);
  return std::make_unique<ClassObjective>(problem, std::move(weights), job);
}

}  // namespace

Fitter::Fitter(const Problem& problem, const Penalty& penalty, Vector weights, const Vector& start,
               Job& job)
    : objective(make_objective(problem, std::move(weights), job)),
      solver(*objective, penalty, start, job) {}

template <class Task>
void Trials::for_each_fold(Task task) {
  const double cost = 10.0 * problem_.sample.slots.size() * problem_.null_curvatures.size();
  const int n_threads = is_long(problem_) ? 1 : job_.threads_for(cost * fitters_.size());
  job_.parallel_for(fitters_.size(), n_threads, [&](size_t fold, int) { task(fold); });
}

Trials::Trials(const Problem& problem, const Penalty& penalty, std::vector<std::int32_t> folds,
               Job& job)
    : problem_(problem),
      folds_(std::move(folds)),
      job_(job),
      fitters_(folds_.empty() ? 1 : std::max(std::ranges::max(folds_), 0) + 1),
      tolerance_(trial_tolerance(problem)) {
  const Vector& weights = problem.sample.weights;
  for (size_t slot = 0; slot < weights.size(); ++slot) {
    if (folds_.empty() || folds_[slot] >= 0) scored_weight_ += weights[slot];
  }
  for_each_fold([&](size_t fold) {
    Vector seen = weights;
    for (size_t slot = 0; slot < folds_.size(); ++slot) {
      if (folds_[slot] == static_cast<std::int32_t>(fold)) seen[slot] = 0;
    }
    fitters_[fold] =
        std::make_unique<Fitter>(problem, penalty, std::move(seen), problem.null_model(), job);
  });
}

double Trials::loss_at(double alpha) {
  if (shares_passes()) {
    for_each_fold([&](size_t fold) { fitters_[fold]->solver.solve_unchecked(alpha, tolerance_); });
    const Vector gradients = whole_gradients();
    const size_t size = gradients.size() / fitters_.size();
    for_each_fold([&](size_t fold) {
      fitters_[fold]->solver.check(alpha, tolerance_, {&gradients[fold * size], size});
    });
  } else {
    for_each_fold([&](size_t fold) { fitters_[fold]->solver.solve(alpha, tolerance_); });
  }
  if (folds_.empty()) return leave_one_out_loss(problem_, fitters_[0]->solver, job_);
  double loss = 0;
  for (const auto& fitter : fitters_) loss += fitter->solver.value().held_out_loss;
  return loss;
}

// On a wide table the lasso's check of all the columns waits for memory, and is half of the work.
// One pass can make it for every fold.
bool Trials::shares_passes() const {
  const size_t n_arrays = fitters_.size() * problem_.sample.n_scores();
  return fitters_.size() > 1 && n_arrays <= 64 && fitters_[0]->solver.is_screened() &&
         !is_long(problem_) && !problem_.sample.other_objective;
}

// Folds x scores x all columns.
Vector Trials::whole_gradients() {
  constexpr size_t kBand = 256;
  const Design& design = problem_.design;
  const Slots& slots = design.slots();
  const size_t n_scores = problem_.sample.n_scores(), n_arrays = fitters_.size() * n_scores;
  const size_t n_columns = design.n_columns(), stride = design.stride();
  Buffer<double> residuals(slots.n_blocks() * n_arrays * stride);
  for (size_t fold = 0; fold < fitters_.size(); ++fold) {
    const Solver& solver = fitters_[fold]->solver;
    static_cast<ClassObjective&>(*fitters_[fold]->objective)
        .write_residuals(solver.columns(), solver.position().point,
                         &residuals[fold * n_scores * stride], n_arrays * stride);
  }
  Vector gradients(n_arrays * n_columns);
  const int n_threads = job_.threads_for(1.0 * slots.size() * n_columns);
  job_.parallel_blocks(n_columns, kBand, n_threads, [&](size_t begin, size_t end, int) {
    Buffer<double> scratch, sums(n_arrays * (end - begin), 0);
    for (size_t index = 0; index < slots.n_blocks(); ++index) {
      const Block band{design.block(index, scratch) + begin * stride, end - begin,
                       slots.length(index), stride};
      band.add_gradient(&residuals[index * n_arrays * stride], n_arrays, sums.data());
    }
    for (size_t array = 0; array < n_arrays; ++array) {
      std::copy_n(&sums[array * (end - begin)], end - begin, &gradients[array * n_columns + begin]);
    }
  });
  return gradients;
}

}  // namespace medfast::linear
