// Gradient boosting of the log loss, with a Newton step in each leaf (Friedman, 2001).
#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "loss/log_loss.hpp"
#include "medfast/ensembles.hpp"
#include "runtime/check.hpp"
#include "tree/histogram/gradient_splitter.hpp"

namespace medfast {
namespace {

constexpr std::size_t kBlockRows = 4096;
constexpr double kOperationsPerScore = 20, kOperationsPerValue = 20;
// Below this many values a node is too little work to share, so threads take a class's tree each.
constexpr std::size_t kSharedTreeValues = 500'000;
// A class that is absent starts from this share, which keeps its score finite.
constexpr double kMinShare = 1e-15;
constexpr std::size_t kBatchNodes = 1 << 14;

void check_options(const TrainingTable& table, const BoostingOptions& options) {
  const std::size_t n_columns = table.rows.n_columns;
  require(table.n_classes >= 2, "there must be at least two classes");
  require(options.learning_rate > 0 && options.learning_rate <= 1e6,
          "learning_rate must be above 0 and at most a million");
  require(options.l2_regularization >= 0 && options.l2_regularization <= 1e100,
          "l2_regularization must be from 0 to 1e100");
  require(options.subsample > 0 && options.subsample <= 1, "subsample must be in (0, 1]");
  require(options.is_validation.empty() || options.is_validation.size() == table.rows.n_rows,
          "is_validation must have one entry per row");
  require(options.interactions.n_rows == 0 || options.interactions.n_columns == n_columns,
          "an interaction set must have one entry per column");
  if (options.monotone.empty()) return;
  require(table.n_classes == 2, "monotone constraints need a target of two classes");
  require(options.monotone.size() == n_columns && table.is_categorical.size() == n_columns,
          "monotone constraints must have one entry per column");
  for (std::size_t column = 0; column < n_columns; ++column) {
    require(options.monotone[column] == 0 || !table.is_categorical[column],
            "a categorical column cannot have a monotone constraint");
  }
}

// The weights of the validation rows or of the others, and zeros elsewhere. None if all are 1.
std::vector<double> weights_of(const TrainingTable& table, std::span<const bool> is_validation,
                               bool validation) {
  std::vector<double> weights(table.weights.begin(), table.weights.end());
  if (is_validation.empty()) return weights;
  weights.resize(table.rows.n_rows, 1);
  for (std::size_t row = 0; row < weights.size(); ++row) {
    if (is_validation[row] != validation) weights[row] = 0;
  }
  require(std::ranges::max(weights) > 0,
          "both the training rows and the validation rows must have some weight");
  return weights;
}

// A leaf cannot use a cut within its smallest size, so finer bins would only cost time.
std::size_t min_bin_rows(const TreeLimits& limits) {
  return std::clamp<std::size_t>(limits.min_samples_leaf / 6, 1, 3);
}

class Booster {
 public:
  Booster(const TrainingTable& table, const BoostingOptions& options, Job& job)
      : table_(table),
        options_(options),
        job_(job),
        loss_(table.n_classes),
        n_rows_(table.rows.n_rows),
        n_scores_(loss_.n_scores()),
        stride_(round_up(n_rows_, 8)),
        weights_(weights_of(table, options.is_validation, false)),
        bins_(table.rows, table.is_categorical, weights_, options.limits.max_bins,
              min_bin_rows(options.limits), job),
        groups_(bins_, job),
        scores_(n_scores_ * stride_),
        gradients_(scores_.size(), 0),
        hessians_(scores_.size(), 0) {
    if (!options.is_validation.empty()) {
      validation_weights_ = weights_of(table, options.is_validation, true);
    }
  }

  Boosting fit() {
    start_scores();
    choose_rows(1, 0);
    const BoostingProblem problem{bins_, groups_, options_, total_of(weights_) / fitted_.size()};
    const int n_threads = job_.threads_for(kOperationsPerValue * table_.rows.size());
    const bool by_class = n_scores_ > 1 && table_.rows.size() < kSharedTreeValues;
    const int n_splitters = by_class ? std::min(n_threads, static_cast<int>(n_scores_)) : 1;
    std::vector<std::optional<GradientSplitter>> splitters(n_splitters);
    for (auto& splitter : splitters) {
      splitter.emplace(problem, by_class ? 1 : n_threads, 1.0 / n_splitters, job_);
    }

    model_.column_gains.resize(bins_.n_columns());
    std::vector<BinnedTree> trees;
    std::size_t n_waiting_nodes = 0;
    bool is_done = record_losses();
    for (std::size_t round = 0; round < options_.n_rounds && !is_done; ++round) {
      if (options_.subsample < 1) choose_rows(options_.subsample, round);
      compute_derivatives();
      trees.resize(trees.size() + n_scores_);
      const std::span new_trees = std::span(trees).last(n_scores_);
      job_.parallel_for(n_scores_, n_splitters, [&](std::size_t score, int thread) {
        const std::size_t first = score * stride_;
        splitters[thread]->grow({&gradients_[first], &hessians_[first], round_weights(), fitted_,
                                 others_, &scores_[first]},
                                Random(options_.seed, round * n_scores_ + score), new_trees[score]);
      });
      for (const BinnedTree& tree : new_trees) {
        tree.add_gains(1, model_.column_gains);
        n_waiting_nodes += tree.nodes.size();
      }
      is_done = record_losses() || round + 1 == options_.n_rounds;
      if (is_done || n_waiting_nodes > kBatchNodes) {
        append_trees(trees, 0, bins_, model_, job_);
        trees.clear(), n_waiting_nodes = 0;
      }
      job_.advance(1.0 / options_.n_rounds);
    }
    return std::move(model_);
  }

 private:
  double weight_of(std::size_t row) const { return weights_.empty() ? 1 : weights_[row]; }
  double total_of(const std::vector<double>& weights) const {
    return weights.empty() ? n_rows_ : std::accumulate(weights.begin(), weights.end(), 0.0);
  }
  static const double* or_null(const std::vector<double>& weights) {
    return weights.empty() ? nullptr : weights.data();
  }
  const double* round_weights() const {
    return or_null(options_.subsample < 1 ? sampled_weights_ : weights_);
  }
  ScoredRows block(std::size_t begin, std::size_t end, const double* weights) const {
    return {end - begin, &table_.labels[begin], weights ? weights + begin : nullptr,
            &scores_[begin], stride_};
  }
  std::size_t n_blocks() const { return (n_rows_ + kBlockRows - 1) / kBlockRows; }
  template <class Task>
  void for_blocks(Task task) {
    const int n_threads = job_.threads_for(kOperationsPerScore * scores_.size());
    job_.parallel_blocks(n_rows_, kBlockRows, n_threads,
                         [&](auto begin, auto end, int) { task(begin, end); });
  }

  void start_scores() {
    std::vector<double> logs(table_.n_classes);
    for (std::size_t row = 0; row < n_rows_; ++row) logs[table_.labels[row]] += weight_of(row);
    const double total = total_of(weights_);
    for (double& value : logs) value = std::log(std::max(value / total, kMinShare));
    const double mean = std::accumulate(logs.begin(), logs.end(), 0.0) / logs.size();
    for (std::size_t score = 0; score < n_scores_; ++score) {
      model_.intercepts.push_back(n_scores_ == 1 ? logs[1] - logs[0] : logs[score] - mean);
      std::fill_n(&scores_[score * stride_], stride_, model_.intercepts.back());
    }
  }

  void choose_rows(double chance, std::size_t round) {
    Random random(~options_.seed, round);
    if (chance < 1) sampled_weights_.resize(n_rows_);
    fitted_.resize(n_rows_), others_.resize(n_rows_);
    std::size_t n_fitted = 0;
    for (std::uint32_t row = 0; row < n_rows_; ++row) {
      const bool is_fitted = (weight_of(row) > 0) & (random.uniform() < chance);
      fitted_[n_fitted] = others_[row - n_fitted] = row;
      n_fitted += is_fitted;
      if (chance < 1) sampled_weights_[row] = is_fitted * weight_of(row);
    }
    fitted_.resize(n_fitted), others_.resize(n_rows_ - n_fitted);
  }

  void compute_derivatives() {
    // Every class steps at once, though K scores have K - 1 degrees of freedom. Friedman's factor
    // makes up for that.
    const double factor = n_scores_ / (n_scores_ - 1.0 + (n_scores_ == 1));
    for_blocks([&](std::size_t begin, std::size_t end) {
      loss_.derivatives(block(begin, end, round_weights()), &gradients_[begin], &hessians_[begin]);
      for (std::size_t score = 0; n_scores_ > 1 && score < n_scores_; ++score) {
        double* hessians = &hessians_[score * stride_];
        for (auto row = begin; row < end; ++row) hessians[row] *= factor;
      }
    });
  }

  double mean_loss(const std::vector<double>& weights) {
    std::vector<double> losses(n_blocks());
    for_blocks([&](std::size_t begin, std::size_t end) {
      losses[begin / kBlockRows] = loss_.total(block(begin, end, or_null(weights)));
    });
    return std::accumulate(losses.begin(), losses.end(), 0.0) / total_of(weights);
  }

  // Returns whether to stop.
  bool record_losses() {
    if (options_.patience == 0) return false;
    model_.training_losses.push_back(mean_loss(weights_));
    const bool validates = !validation_weights_.empty();
    if (validates) model_.validation_losses.push_back(mean_loss(validation_weights_));
    const std::span losses(validates ? model_.validation_losses : model_.training_losses);
    if (losses.size() <= options_.patience) return false;
    const double to_beat = losses[losses.size() - options_.patience - 1] - options_.tolerance;
    return std::ranges::min(losses.last(options_.patience)) >= to_beat;
  }

  const TrainingTable& table_;
  const BoostingOptions& options_;
  Job& job_;
  const LogLoss loss_;
  const std::size_t n_rows_, n_scores_, stride_;
  std::vector<double> weights_, validation_weights_, sampled_weights_;
  const BinnedTable bins_;
  const ColumnGroups groups_;
  // Scores x stride.
  Buffer<double> scores_, gradients_, hessians_;
  Buffer<std::uint32_t> fitted_, others_;
  Boosting model_;
};

}  // namespace

Boosting fit_boosting(const TrainingTable& table, const BoostingOptions& options,
                      const Execution& execution) {
  check_training(table, options.limits);
  check_options(table, options);
  require(options.n_rounds >= 1, "there must be at least one round");
  require(table.rows.n_rows * table.n_classes <= 1'000'000'000,
          "rows times classes must be at most a billion; is the target a class?");
  Job job(execution);
  return Booster(table, options, job).fit();
}

}  // namespace medfast
