#include <cmath>
#include <limits>
#include <numeric>

#include "medfast/network.hpp"
#include "network/net.hpp"
#include "runtime/check.hpp"
#include "runtime/zeros.hpp"

namespace medfast {
namespace {

using namespace network;
using Indices = std::vector<std::uint32_t>;

constexpr const char* kDiverged =
    "training diverged: scale the columns to about unit size, or lower the learning rate";

void check(MatrixView<const double> rows, std::span<const std::int32_t> labels,
           const NetworkDesign& design, const NetworkTraining& training, const Layout& layout) {
  require_labelled(rows, labels, design.n_classes);
  require(training.class_weights.empty() || training.class_weights.size() == design.n_classes,
          "there must be one weight per class");
  require_weights(training.row_weights, rows.n_rows);
  for (const double beta : {training.beta_1, training.beta_2}) {
    require(beta >= 0 && static_cast<float>(beta) < 1,
            "beta_1 and beta_2 must be from 0 to 0.9999999");
  }
  require((training.start.empty() && !training.solver_state) ||
              (training.n_nets == 1 && layout.knots.empty()),
          "only one net without knots can go on from an earlier fit");
  const std::size_t n_parameters = layout.n_unpadded(),
                    n_kept = training.solver_state ? training.solver_state->size() : 0;
  require((training.start.empty() || training.start.size() == n_parameters) &&
              (n_kept == 0 || n_kept == 2 + 2 * n_parameters),
          "the earlier fit has other layers");
  require(training.batch_size > 0, "a batch needs a row");
  require(training.solver == NetworkSolver::sgd || training.solver == NetworkSolver::adam,
          "unknown solver");
  require(training.dropout >= 0 && training.dropout < 1, "dropout must be in [0, 1)");
  require(training.validation_fraction >= 0 && training.validation_fraction < 1,
          "the validation fraction must be in [0, 1)");
  require(training.n_complement_nets <= training.n_nets, "there are too many complement nets");
  require(training.n_complement_nets == 0 || design.loss != NetworkLoss::cross_entropy,
          "a softmax cannot learn the complement of a code word");
}

// Moves a random fraction of each class out of `rows`, never a class's last row.
Indices hold_out(const Problem& problem, Indices& rows, Random& random) {
  const double fraction = problem.training.validation_fraction;
  if (fraction == 0) return {};
  std::vector<std::size_t> quotas(problem.design.n_classes);
  for (const std::int32_t label : problem.labels) ++quotas[label];
  for (std::size_t& quota : quotas) {
    const auto wanted = static_cast<std::size_t>(std::ceil(fraction * static_cast<double>(quota)));
    quota = quota > 0 ? std::min(wanted, quota - 1) : 0;
  }
  random.shuffle(std::span(rows));
  Indices held;
  std::erase_if(rows, [&](std::uint32_t row) {
    std::size_t& quota = quotas[problem.labels[row]];
    if (quota == 0) return false;
    --quota;
    held.push_back(row);
    return true;
  });
  require(!held.empty(), "early stopping needs a class with at least two rows");
  if (!problem.training.shuffle) std::ranges::sort(rows);
  return held;
}

// Returns the mean loss, with the penalty as scikit-learn counts it: once a batch.
double run_epoch(const Problem& problem, Net& net, Rows rows, std::size_t epoch) {
  const NetworkTraining& training = problem.training;
  const auto n_rows = static_cast<double>(rows.size());
  const auto n_epochs = static_cast<double>(training.max_epochs);
  const std::size_t batch_size = std::min(training.batch_size, rows.size());
  double loss = 0, n_batches = 0, unreported = 0;
  for (std::size_t begin = 0; begin < rows.size(); begin += batch_size, ++n_batches) {
    const std::size_t n_taken = std::min(batch_size, rows.size() - begin);
    const double done =
        (static_cast<double>(epoch) + static_cast<double>(begin) / n_rows) / n_epochs;
    loss += net.learn(rows.subspan(begin), n_taken,
                      training.learning_rate * (training.falling_rate ? 1 - done : 1));
    require(std::isfinite(loss), kDiverged);
    unreported += static_cast<double>(n_taken);
    if (unreported >= 1024 || begin + n_taken == rows.size()) {
      problem.job.advance(unreported / n_rows / n_epochs / static_cast<double>(training.n_nets));
      unreported = 0;
    }
  }
  loss += n_batches * net.penalty();
  require(std::isfinite(loss), kDiverged);
  return loss / n_rows;
}

void copy(const Buffer<float>& from, Buffer<float>& to, Job& job) {
  job.parallel_blocks(from.size(), 1 << 20, 1, [&](std::size_t begin, std::size_t end, int) {
    std::copy(from.begin() + begin, from.begin() + end, to.begin() + begin);
  });
}

void train(const Problem& problem, Net& net, Random& random, NetworkHistory& history) {
  const NetworkTraining& training = problem.training;
  Indices rows(problem.rows.n_rows);
  std::iota(rows.begin(), rows.end(), 0);
  const Indices held = hold_out(problem, rows, random);

  Buffer<float> best_parameters(held.empty() ? 0 : net.parameters().size());
  double best_loss = std::numeric_limits<double>::infinity();
  for (std::size_t epoch = 0, n_stalled = 0; epoch < training.max_epochs && !history.converged;
       ++epoch) {
    if (training.shuffle) random.shuffle(std::span(rows));
    double loss = history.losses.emplace_back(run_epoch(problem, net, rows, epoch));
    if (!held.empty()) {
      loss =
          history.validation_losses.emplace_back(net.loss(held) / static_cast<double>(held.size()));
      require(std::isfinite(loss), kDiverged);
      if (loss < best_loss) copy(net.parameters(), best_parameters, problem.job);
    }
    n_stalled = training.tolerance && loss > best_loss - *training.tolerance ? n_stalled + 1 : 0;
    history.converged = n_stalled > training.patience;
    best_loss = std::min(best_loss, loss);
  }
  require(net.is_finite(), kDiverged);
  if (!history.validation_losses.empty()) copy(best_parameters, net.parameters(), problem.job);
}

void train_one(const Problem& problem, std::size_t index, TrainedNetworks& trained) {
  const NetworkTraining& training = problem.training;
  Random random(training.seed, index);
  Net net(problem, index >= training.n_nets - training.n_complement_nets, random);
  train(problem, net, random, trained.histories[index]);
  net.unpack(index, trained);
  if (training.solver_state) trained.solver_state = net.solver_state();
}

// Checks the arguments and encodes the rows, and then returns work(problem, threads for all nets).
auto with_problem(MatrixView<const double> rows, std::span<const std::int32_t> labels,
                  const NetworkDesign& design, const NetworkTraining& training,
                  const Execution& execution, auto work) {
  const Layout layout(design, rows.n_columns, training.n_nets, product_kernels<float>().lanes);
  check(rows, labels, design, training, layout);
  Job job(execution);

  Buffer<float> values(rows.size());
  const MatrixView<float> inputs{values.data(), rows.n_rows, rows.n_columns};
  job.parallel_blocks(rows.n_rows, 65536 / rows.n_columns + 1,
                      job.threads_for(static_cast<double>(rows.size())),
                      [&](std::size_t begin, std::size_t end, int) {
                        for (std::size_t row = begin; row < end; ++row) {
                          layout.knots.encode(rows.row(row), inputs.row(row));
                        }
                      });
  const KnotScaling scaling(layout.knots, inputs, training.row_weights, job);

  // Several nets get a thread each; a single net shares its batches or its large products.
  const int n_threads = job.threads_for(layout.row_cost * static_cast<double>(rows.n_rows) *
                                        static_cast<double>(training.max_epochs) / 16);
  const Problem problem{design, training, layout, scaling,
                        inputs, labels,   job,    training.n_nets == 1 ? n_threads : 1};
  return work(problem, n_threads);
}

}  // namespace

TrainedNetworks train_networks(MatrixView<const double> rows, std::span<const std::int32_t> labels,
                               const NetworkDesign& design, const NetworkTraining& training,
                               const Execution& execution) {
  return with_problem(
      rows, labels, design, training, execution, [&](const Problem& problem, int n_threads) {
        TrainedNetworks trained;
        trained.histories.resize(training.n_nets);
        for (const Layer& layer : problem.layout.layers) {
          const std::size_t n_sums = training.n_nets * layer.n_sums();
          trained.layers.push_back(
              {zeros<std::vector<double>>(n_sums * layer.n_inputs, problem.job),
               std::vector<double>(n_sums)});
        }
        problem.job.parallel_for(training.n_nets, n_threads, [&](std::size_t index, int) {
          train_one(problem, index, trained);
        });
        return trained;
      });
}

double network_gradient(MatrixView<const double> rows, std::span<const std::int32_t> labels,
                        const NetworkDesign& design, const NetworkTraining& training,
                        std::span<double> gradient, const Execution& execution) {
  require(!gradient.empty() && gradient.size() == training.start.size(),
          "the gradient must be as long as the parameters");
  NetworkTraining one_batch = training;
  one_batch.batch_size = rows.n_rows;
  one_batch.max_epochs = 1;
  return with_problem(rows, labels, design, one_batch, execution, [&](const Problem& problem, int) {
    Indices all(rows.n_rows);
    std::iota(all.begin(), all.end(), 0);
    Random random(training.seed);
    return Net(problem, false, random).gradient(all, gradient);
  });
}

}  // namespace medfast
