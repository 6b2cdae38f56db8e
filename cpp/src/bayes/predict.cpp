#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "kernels/bayes.hpp"
#include "kernels/softmax.hpp"
#include "medfast/bayes.hpp"
#include "runtime/buffer.hpp"
#include "runtime/check.hpp"
#include "runtime/parallel.hpp"

namespace medfast {
namespace {

constexpr std::size_t kTile = kBayesTileRows;
constexpr std::size_t kTileColumns = 32;
constexpr double kOperationsPerKernel = 8;
constexpr double kOperationsPerTask = 3e5;

// The factor 1 / sqrt(pi) is the same for every class, so it is left out.
Bell bell(double weight, double mean, double width) {
  const double sharpness = 1 / (std::numbers::sqrt2 * width);
  return {mean, sharpness, std::log(weight * sharpness)};
}

// The model in the form that the kernels read.
class Scorer {
 public:
  Scorer(const NaiveBayesModel& model, std::size_t n_columns)
      : model_(model), n_classes_(model.priors.size()) {
    check(n_columns);
    for (const double prior : model.priors) log_priors_.push_back(std::log(prior));
    for (std::size_t column = 0; model.variances.n_rows > 0 && column < n_columns; ++column) {
      if (model.variances.data[column] > 0)
        gaussian_columns_.push_back(static_cast<std::int32_t>(column));
    }
    gaussians_.reserve(n_classes_ * gaussian_columns_.size());
    for (std::size_t label = 0; label < n_classes_; ++label) {
      for (const std::size_t column : gaussian_columns_) {
        const double width = std::sqrt(model.variances.row(label)[column]);
        gaussians_.push_back(bell(1, model.means.row(label)[column], width));
      }
    }
    const std::size_t n_mixtures = model.kernel_columns.size() * n_classes_;
    for (std::size_t mixture = 0; mixture < n_mixtures; ++mixture) {
      const std::size_t size = model.kernels.size() / n_mixtures;
      for (std::size_t at = mixture * size; at < (mixture + 1) * size; at += 3) {
        const double* kernel = &model.kernels[at];
        if (kernel[0] > 0) mixtures_.push_back(bell(kernel[0], kernel[1], kernel[2]));
      }
      mixture_start_.push_back(mixtures_.size());
    }
  }

  double operations_per_row() const {
    return gaussian_columns_.size() + gaussians_.size() + kOperationsPerKernel * mixtures_.size() +
           (2.0 * model_.categorical_columns.size() + kOperationsPerKernel) * n_classes_;
  }

  // The posteriors of at most kTile rows, classes x kTile. Spare lanes compute on stale values.
  const double* score(MatrixView<const double> rows, bool as_logarithms,
                      Buffer<double>& scratch) const {
    scratch.resize((n_classes_ + kTileColumns) * kTile, 0.0);
    double *scores = scratch.data(), *tile = scores + n_classes_ * kTile;
    std::fill(scores, tile, 0.0);
    add_gaussians(rows, tile, scores);
    add_mixtures(rows, tile, scores);
    add_categories(rows, scores);
    kernels_.add_priors(scores, log_priors_.data(), n_classes_);
    softmax_kernels().softmax(scores, n_classes_, kTile, rows.n_rows, as_logarithms);
    return scores;
  }

 private:
  void check(std::size_t n_columns) const {
    const NaiveBayesModel& model = model_;
    const auto is_full = [&](MatrixView<const double> values) {
      return values.n_rows == n_classes_ && values.n_columns == n_columns;
    };
    const std::size_t n_mixtures = model.kernel_columns.size() * n_classes_;
    const double n_codes =
        std::accumulate(model.n_categories.begin(), model.n_categories.end(), 0.0);
    require(
        n_classes_ > 0 &&
            (model.variances.n_rows == 0 || (is_full(model.means) && is_full(model.variances))) &&
            all_below(model.categorical_columns, n_columns) &&
            all_below(model.n_categories, INT32_MAX) &&
            model.n_categories.size() == model.categorical_columns.size() &&
            model.category_log_probabilities.size() == n_codes * n_classes_ &&
            all_below(model.kernel_columns, n_columns) &&
            (n_mixtures == 0 || model.kernels.size() % (3 * n_mixtures) == 0),
        "the naive Bayes model's arrays do not fit each other or the rows");
  }

  // Row by row, so that memory is read in order.
  static void gather(MatrixView<const double> rows, std::span<const std::int32_t> columns,
                     double* tile) {
    for (std::size_t row = 0; row < rows.n_rows; ++row) {
      const double* values = rows.row(row);
      for (std::size_t index = 0; index < columns.size(); ++index) {
        tile[index * kTile + row] = values[columns[index]];
      }
    }
  }

  void add_gaussians(MatrixView<const double> rows, double* tile, double* scores) const {
    const std::size_t n_columns = gaussian_columns_.size();
    for (std::size_t first = 0; first < n_columns; first += kTileColumns) {
      const std::size_t count = std::min(kTileColumns, n_columns - first);
      gather(rows, {&gaussian_columns_[first], count}, tile);
      for (std::size_t label = 0; label < n_classes_; ++label) {
        kernels_.add_bells(tile, rows.n_rows, &gaussians_[label * n_columns + first], count,
                           scores + label * kTile);
      }
    }
  }

  void add_mixtures(MatrixView<const double> rows, double* tile, double* scores) const {
    const std::size_t* start = mixture_start_.data();
    for (const std::int32_t column : model_.kernel_columns) {
      gather(rows, {&column, 1}, tile);
      for (std::size_t label = 0; label < n_classes_; ++label, ++start) {
        if (start[0] == start[1]) continue;
        kernels_.add_mixture(tile, rows.n_rows, &mixtures_[start[0]], start[1] - start[0],
                             scores + label * kTile);
      }
    }
  }

  void add_categories(MatrixView<const double> rows, double* scores) const {
    const double* table = model_.category_log_probabilities.data();
    for (std::size_t index = 0; index < model_.categorical_columns.size(); ++index) {
      const std::int32_t size = model_.n_categories[index];
      for (std::size_t row = 0; row < rows.n_rows; ++row) {
        const double code = rows.row(row)[model_.categorical_columns[index]];
        if (!(code >= 0 && code < size)) continue;
        const double* terms = table + static_cast<std::int32_t>(code) * n_classes_;
        for (std::size_t label = 0; label < n_classes_; ++label) {
          scores[label * kTile + row] += terms[label];
        }
      }
      table += size * n_classes_;
    }
  }

  const NaiveBayesModel& model_;
  const BayesKernels& kernels_ = bayes_kernels();
  const std::size_t n_classes_;
  std::vector<double> log_priors_;
  std::vector<std::int32_t> gaussian_columns_;
  std::vector<Bell> gaussians_, mixtures_;
  std::vector<std::size_t> mixture_start_ = {0};
};

// Calls keep(row, posteriors) for each row, whose posteriors lie kTile apart.
template <class Keep>
void score_rows(const NaiveBayesModel& model, MatrixView<const double> rows, bool as_logarithms,
                const Execution& execution, Keep keep) {
  const Scorer scorer(model, rows.n_columns);
  Job job(execution);
  const int n_threads = job.threads_for(scorer.operations_per_row() * rows.n_rows);
  const auto n_tiles =
      static_cast<std::size_t>(kOperationsPerTask / scorer.operations_per_row()) / kTile + 1;
  std::vector<Buffer<double>> scratch(n_threads);
  job.parallel_blocks(
      rows.n_rows, n_tiles * kTile, n_threads, [&](auto begin, auto end, int thread) {
        for (std::size_t first = begin; first < end; first += kTile) {
          const std::size_t count = std::min(kTile, end - first);
          const double* scores = scorer.score({rows.row(first), count, rows.n_columns},
                                              as_logarithms, scratch[thread]);
          for (std::size_t row = 0; row < count; ++row) keep(first + row, scores + row);
        }
        job.advance(static_cast<double>(end - begin) / rows.n_rows);
      });
}

}  // namespace

void naive_bayes_posteriors(const NaiveBayesModel& model, MatrixView<const double> rows,
                            bool as_logarithms, MatrixView<double> posteriors,
                            const Execution& execution) {
  require(posteriors.n_rows == rows.n_rows && posteriors.n_columns == model.priors.size(),
          "the posteriors must be rows x classes");
  score_rows(model, rows, as_logarithms, execution, [=](std::size_t row, const double* scores) {
    for (std::size_t label = 0; label < posteriors.n_columns; ++label) {
      posteriors.row(row)[label] = scores[label * kTile];
    }
  });
}

void naive_bayes_classes(const NaiveBayesModel& model, MatrixView<const double> rows,
                         std::span<std::int32_t> classes, const Execution& execution) {
  require(classes.size() == rows.n_rows, "there must be room for one class per row");
  const auto n_classes = static_cast<std::int32_t>(model.priors.size());
  score_rows(model, rows, false, execution, [=](std::size_t row, const double* scores) {
    std::int32_t best = 0;
    double top = scores[0];
    for (std::int32_t label = 1; label < n_classes; ++label) {
      best = std::max(best, label * (scores[label * kTile] > top));  // no branch to mispredict
      top = std::max(top, scores[label * kTile]);
    }
    classes[row] = best;
  });
}

}  // namespace medfast
