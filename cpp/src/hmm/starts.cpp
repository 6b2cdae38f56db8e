// Models for Baum-Welch to start from.
#include <cmath>
#include <numeric>
#include <utility>

#include "hmm/check.hpp"
#include "runtime/check.hpp"
#include "runtime/parallel.hpp"
#include "runtime/random.hpp"

namespace medfast {
namespace {

constexpr int kClusterings = 3, kLloydSteps = 8;
constexpr std::size_t kLeastSample = 1024, kSamplePerState = 32;
constexpr double kMaxEntries = 2e8;

// Rows drawn uniformly from all distributions, then `evenness` of the way to the even one. An entry
// near zero would take Baum-Welch many iterations to revive.
std::vector<double> random_distributions(std::size_t n_rows, std::size_t width, double evenness,
                                         Random& random, Job& job) {
  std::vector<double> values;
  values.reserve(n_rows * width);
  CancellationPoll poll(job);
  for (std::size_t row = 0; row < n_rows; ++row) {
    double sum = 0;
    for (std::size_t column = 0; column < width; ++column) {
      poll.spend(4);
      sum += values.emplace_back(evenness - (1 - evenness) * std::log(1 - random.uniform()));
    }
    for (double& value : std::span(values).last(width)) value /= sum;
  }
  return values;
}

struct Columns {
  std::vector<double> means, variances;
};

// Over the values that are present. A column with none gets the standard normal.
Columns describe(MatrixView<const double> values, Job& job) {
  const std::size_t n_columns = values.n_columns;
  std::vector<double> origins(n_columns), counts(n_columns), sums(n_columns), squares(n_columns);
  CancellationPoll poll(job);
  for (std::size_t step = 0; step < values.n_rows; ++step) {
    poll.spend(4 * n_columns);
    for (std::size_t column = 0; column < n_columns; ++column) {
      const double value = values.row(step)[column];
      if (std::isnan(value)) continue;
      if (counts[column]++ == 0) origins[column] = value;
      sums[column] += value - origins[column];
      squares[column] += (value - origins[column]) * (value - origins[column]);
    }
  }
  Columns columns{origins, std::vector<double>(n_columns, 1)};
  for (std::size_t column = 0; column < n_columns; ++column) {
    if (counts[column] == 0) continue;
    const double gap = sums[column] / counts[column];
    columns.means[column] += gap;
    columns.variances[column] = std::max(squares[column] / counts[column] - gap * gap, 0.0);
  }
  return columns;
}

// k-means on a sample of the steps, which is enough for a start and costs less than one iteration.
class Clustering {
 public:
  Clustering(MatrixView<const double> values, const Columns& columns, std::size_t n_centres,
             Random& random, Job& job)
      : n_columns_(values.n_columns),
        n_points_(std::min(values.n_rows, std::max(kLeastSample, kSamplePerState * n_centres))),
        n_centres_(n_centres),
        points_(n_points_ * n_columns_),
        random_(random),
        job_(job) {
    for (std::size_t point = 0; point < n_points_; ++point) {
      const double* row =
          values.row(n_points_ < values.n_rows ? random.below(values.n_rows) : point);
      for (std::size_t column = 0; column < n_columns_; ++column) {
        points_[column * n_points_ + point] =
            std::isnan(row[column]) ? columns.means[column] : row[column];
      }
    }
  }

  std::vector<double> best_centres() {
    std::vector<double> best;
    double least = HUGE_VAL;
    for (int attempt = 0; attempt < kClusterings; ++attempt) {
      std::vector<double> centres = seed_centres();
      double spread = HUGE_VAL;
      for (int step = 0; step < kLloydSteps; ++step) {
        const double before = std::exchange(spread, improve(centres));
        if (spread > 0.999 * before) break;
      }
      if (spread < least) least = spread, best = centres;
    }
    return best;
  }

 private:
  std::vector<double> squared_distances(const double* centre) {
    job_.checkpoint();
    std::vector<double> distances(n_points_);
    for (std::size_t column = 0; column < n_columns_; ++column) {
      const double *values = &points_[column * n_points_], middle = centre[column];
      for (std::size_t point = 0; point < n_points_; ++point) {
        distances[point] += (values[point] - middle) * (values[point] - middle);
      }
    }
    return distances;
  }

  // Greedy k-means++ (Arthur and Vassilvitskii, 2007).
  std::vector<double> seed_centres() {
    std::vector<double> centres(n_centres_ * n_columns_), candidate(n_columns_);
    std::vector<double> nearest(n_points_, HUGE_VAL), cumulative(n_points_);
    std::iota(cumulative.begin(), cumulative.end(), 1.0);
    const int n_trials = 2 + static_cast<int>(std::log(static_cast<double>(n_centres_)));
    for (std::size_t centre = 0; centre < n_centres_; ++centre) {
      std::vector<double> best;
      double least = HUGE_VAL;
      for (int trial = 0; trial < (centre ? n_trials : 1); ++trial) {
        const double draw = random_.uniform() * cumulative.back();
        const std::size_t point = std::ranges::lower_bound(cumulative, draw) - cumulative.begin();
        for (std::size_t column = 0; column < n_columns_; ++column) {
          candidate[column] = points_[column * n_points_ + point];
        }
        std::vector<double> distances = squared_distances(candidate.data());
        std::ranges::transform(distances, nearest, distances.begin(),
                               [](double left, double right) { return std::min(left, right); });
        if (const double sum = std::reduce(distances.begin(), distances.end()); sum < least) {
          least = sum;
          best = std::move(distances);
          std::ranges::copy(candidate, &centres[centre * n_columns_]);
        }
      }
      nearest = std::move(best);
      std::partial_sum(nearest.begin(), nearest.end(), cumulative.begin());
    }
    return centres;
  }

  // One step of Lloyd's method. Returns the sum of squared distances before it.
  double improve(std::vector<double>& centres) {
    std::vector<double> nearest(n_points_, HUGE_VAL), sizes(n_centres_), moves(centres.size());
    std::vector<std::size_t> owners(n_points_);
    for (std::size_t centre = 0; centre < n_centres_; ++centre) {
      const std::vector<double> distances = squared_distances(&centres[centre * n_columns_]);
      for (std::size_t point = 0; point < n_points_; ++point) {
        owners[point] += (distances[point] < nearest[point]) * (centre - owners[point]);
        nearest[point] = std::min(nearest[point], distances[point]);
      }
    }
    for (std::size_t point = 0; point < n_points_; ++point) {
      ++sizes[owners[point]];
      for (std::size_t column = 0; column < n_columns_; ++column) {
        const std::size_t at = owners[point] * n_columns_ + column;
        moves[at] += points_[column * n_points_ + point] - centres[at];
      }
    }
    for (std::size_t at = 0; at < centres.size(); ++at) {
      centres[at] += moves[at] / std::max(sizes[at / n_columns_], 1.0);
    }
    return std::reduce(nearest.begin(), nearest.end());
  }

  const std::size_t n_columns_, n_points_, n_centres_;
  std::vector<double> points_;  // column by column, so that distances vectorise
  Random& random_;
  Job& job_;
};

}  // namespace

std::vector<Hmm> hmm_random_starts(const Sequences& data, std::size_t n_states,
                                   std::size_t n_features, double extra_variance,
                                   std::size_t n_starts, std::uint64_t seed,
                                   const Execution& execution) {
  const bool categorical = !data.symbols.empty();
  hmm::check_size(n_states, n_features);
  hmm::check_sequences(data, categorical, n_features);
  const auto n_entries = static_cast<double>(n_states * (n_states + n_features) + 1000);
  require(static_cast<double>(n_starts) * n_entries <= kMaxEntries,
          "there are too many starts for a model of this size");
  Job job(execution);
  const Columns columns = describe(data.values, job);
  std::vector<Hmm> starts(n_starts);
  const int n_threads =
      job.threads_for(static_cast<double>(n_starts) * n_entries * (categorical ? 1 : kLeastSample));
  job.parallel_for(n_starts, n_threads, [&](std::size_t index, int) {
    Random random(seed, index);
    Hmm& model = starts[index];
    model.start = random_distributions(1, n_states, 0.5, random, job);
    model.transition =
        random_distributions(n_states, n_states, categorical ? 0.05 : 0.5, random, job);
    if (categorical) {
      model.emission = random_distributions(n_states, n_features, 0.05, random, job);
      return;
    }
    model.means = Clustering(data.values, columns, n_states, random, job).best_centres();
    for (std::size_t at = 0; at < model.means.size(); ++at) {
      model.variances.push_back(
          std::max(columns.variances[at % n_features] + extra_variance, hmm::kLeastVariance));
    }
  });
  return starts;
}

}  // namespace medfast
