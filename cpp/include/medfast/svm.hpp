// The C-support vector classifier, with one machine for each pair of classes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "medfast/runtime.hpp"
#include "medfast/swarm.hpp"

namespace medfast {

// x.z, (gamma x.z + coef0)^degree, or exp(-gamma |x - z|^2).
struct SvmKernel {
  enum class Kind { linear, polynomial, rbf };
  Kind kind = Kind::rbf;
  double gamma = 1;
  double coef0 = 0;
  unsigned degree = 3;
};

struct SvmOptions {
  enum class Solver { smo, swarm };
  SvmKernel kernel;
  Solver solver = Solver::smo;
  // SMO: the largest violation of the optimality conditions. Swarm: the relative duality gap.
  double tolerance = 1e-3;
  // SMO steps or swarm runs for each pair. Without it, a limit on work that grows with the rows.
  std::optional<std::size_t> max_iterations;
  // The most memory for kernel values, over all threads.
  double cache_bytes = 200 << 20;
  bool shrinking = true;
  bool probability = false;
  // One run of the swarm, and how many variables it moves. With 0, a single run moves them all.
  SwarmOptions swarm = {.n_particles = 16, .max_iterations = 15, .tolerance = std::nullopt};
  std::size_t block_size = 8;
  // Each class's factor in the costs, or none. The probabilities leave it out, so that they keep
  // the classes' real proportions.
  std::span<const double> class_weights = {};
};

// Pairs come in the order (0, 1), (0, 2), ..., (1, 2), ..., and a positive decision value speaks
// for the first class of its pair. The layout is that of LIBSVM.
struct SvmModel {
  SvmKernel kernel;
  // Grouped by class, with n_support of each.
  MatrixView<const double> support_vectors;
  std::span<const std::int32_t> n_support;
  // (classes - 1) x support vectors: alpha y of each vector against each other class in turn.
  MatrixView<const double> coefficients;
  std::span<const double> intercepts;
  // Pairs x 2, or empty: the first class has log-odds slope * decision + offset.
  std::span<const double> sigmoids;
};

struct SvmFit {
  // The training rows that are support vectors. The next four are as in SvmModel.
  std::vector<std::int32_t> support;
  std::vector<std::int32_t> n_support;
  std::vector<double> coefficients;
  std::vector<double> intercepts;
  std::vector<double> sigmoids;
  std::vector<std::int64_t> n_iterations;
  // Summed over the pairs. The optimum lies between the two.
  double dual_objective = 0;
  double primal_objective = 0;
  bool converged = true;
};

// `costs` is each row's bound on alpha: C times its weight. Every class needs a positive one.
// The machines do not depend on the order of the rows.
SvmFit svm_fit(MatrixView<const double> rows, std::span<const std::int32_t> labels,
               std::size_t n_classes, std::span<const double> costs, const SvmOptions& options = {},
               const Execution& execution = {});

// The usual gamma: 1 / (columns x the variance of all values), with each row counted `counts`
// times. It is 1 for a constant table.
double svm_scale_gamma(MatrixView<const double> rows, std::span<const double> counts);

enum class SvmOutput {
  // Rows x pairs.
  decisions,
  // Rows x classes: the pairs won, plus less than a third of a vote for the summed decisions.
  votes,
  // Rows x classes.
  probabilities,
};

void svm_predict(const SvmModel& model, MatrixView<const double> rows, SvmOutput output,
                 MatrixView<double> result, const Execution& execution = {});

// Pairs x columns: the sum of alpha y x, which for a linear kernel is the pair's normal vector.
std::vector<double> svm_directions(const SvmModel& model, const Execution& execution = {});

}  // namespace medfast
