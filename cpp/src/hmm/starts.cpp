// Models for Baum-Welch to start from.
#include <cmath>
#include <numeric>

#include "hmm/check.hpp"
#include "hmm/column_moments.hpp"
#include "hmm/covariance.hpp"
#include "hmm/k_means.hpp"
#include "runtime/check.hpp"

namespace medfast {
namespace {

using namespace hmm;

constexpr std::size_t kLeastSample = 1024, kSamplePerCentre = 32;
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

// Rows for k-means, with means for what is missing. A sample is enough for a start, and costs less
// than one iteration.
std::vector<double> sample_steps(MatrixView<const double> values, const ColumnMoments& moments,
                                 std::size_t n_centres, Random& random) {
  const std::size_t n_points =
      std::min(values.n_rows, std::max(kLeastSample, kSamplePerCentre * n_centres));
  std::vector<double> points;
  points.reserve(n_points * values.n_columns);
  for (std::size_t point = 0; point < n_points; ++point) {
    const double* row = values.row(n_points < values.n_rows ? random.below(values.n_rows) : point);
    for (std::size_t column = 0; column < values.n_columns; ++column) {
      points.push_back(std::isnan(row[column]) ? moments.means[column] : row[column]);
    }
  }
  return points;
}

void make_proportions(std::vector<double>& counts, std::size_t width) {
  for (auto row = counts.begin(); row != counts.end(); row += width) {
    const double total = std::accumulate(row, row + width, 0.0);
    std::for_each(row, row + width, [&](double& count) {
      count = total > 0 ? count / total : 1 / static_cast<double>(width);
    });
  }
}

// The covariance of all steps, once for each covariance of the model.
std::vector<double> start_variances(MatrixView<const double> values, const ColumnMoments& moments,
                                    const HmmShape& shape, double extra_variance, Job& job) {
  const std::size_t n_columns = shape.n_features;
  std::vector<double> one = moments.variances;
  if (shape.has_matrices()) {
    one = moments.covariances(values, job);
    for (std::size_t row = 0; row < n_columns; ++row) one[row * n_columns + row] += extra_variance;
    CancellationPoll poll(job);
    const std::vector<double> floors = moments.floors();
    if (!CovarianceFactor(n_columns, poll).factor_if_regular(one.data(), floors))
      add_ridge(one, floors);
  } else {
    if (shape.covariance == HmmCovariance::spherical) {
      one = {std::accumulate(one.begin(), one.end(), 0.0) / static_cast<double>(n_columns)};
    }
    for (double& variance : one) variance = std::max(variance + extra_variance, kLeastVariance);
  }
  std::vector<double> all;
  while (all.size() < shape.n_variances()) all.insert(all.end(), one.begin(), one.end());
  return all;
}

// Sets the means and weights, or the parameters of counts.
void place_states(Hmm& model, MatrixView<const double> values, const ColumnMoments& moments,
                  const HmmShape& shape, Random& random, Job& job) {
  const auto [family, n_states, n_features, n_components, covariance] = shape;
  std::vector<double> points = sample_steps(values, moments, n_states * n_components, random);
  if (family == HmmFamily::multinomial) make_proportions(points, n_features);
  std::vector<double> centres = k_means(points, n_features, n_states, n_components, random, job);
  if (shape.has_gaussians()) {
    model.means = std::move(centres);
    if (shape.is_mixture())
      model.weights.assign(shape.n_gaussians(), 1 / static_cast<double>(n_components));
    return;
  }
  // A zero would stay zero, and equal centres would stay equal, so a part of each is random.
  constexpr double kRandomPart = 0.2;
  model.discrete_family = family;
  model.emission = random_distributions(n_states, n_features, 0.5, random, job);
  for (std::size_t at = 0; at < centres.size(); ++at) {
    double& value = model.emission[at];
    if (family == HmmFamily::poisson)
      value = moments.means[at % n_features] * random.uniform(0.5, 1);
    value = kRandomPart * value + (1 - kRandomPart) * std::max(centres[at], 0.0);
  }
}

}  // namespace

std::vector<Hmm> hmm_random_starts(const Sequences& data, const HmmShape& shape,
                                   double extra_variance, std::size_t n_starts, std::uint64_t seed,
                                   const Execution& execution) {
  check_shape(shape);
  check_sequences(data, shape);
  const bool categorical = shape.family == HmmFamily::categorical;
  const std::size_t n_states = shape.n_states, per_state = shape.n_components * shape.n_features;
  const auto n_entries = static_cast<double>(n_states * (n_states + per_state) + 1000);
  const auto n_in_matrices = static_cast<double>(shape.has_matrices() ? shape.n_variances() : 0);
  require(static_cast<double>(n_starts) * (n_entries + n_in_matrices) <= kMaxEntries,
          "there are too many starts for a model of this size");
  Job job(execution);
  const ColumnMoments moments(data.values, job);
  std::vector<double> variances;
  if (shape.has_gaussians())
    variances = start_variances(data.values, moments, shape, extra_variance, job);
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
      model.emission = random_distributions(n_states, shape.n_features, 0.05, random, job);
      return;
    }
    place_states(model, data.values, moments, shape, random, job);
    model.variances = variances;
    model.covariance = shape.covariance;
  });
  return starts;
}

std::vector<Hmm> hmm_random_starts(const Sequences& data, std::size_t n_states,
                                   std::size_t n_features, double extra_variance,
                                   std::size_t n_starts, std::uint64_t seed,
                                   const Execution& execution) {
  const auto family = data.symbols.empty() ? HmmFamily::gaussian : HmmFamily::categorical;
  return hmm_random_starts(data, HmmShape{family, n_states, n_features}, extra_variance, n_starts,
                           seed, execution);
}

}  // namespace medfast
