#include "hmm/k_means.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/hmm_densities.hpp"
#include "runtime/buffer.hpp"

namespace medfast::hmm {
namespace {

constexpr int kClusterings = 3, kLloydSteps = 8;

class Clustering {
 public:
  Clustering(std::span<const double> rows, std::size_t n_columns, std::size_t n_centres,
             Random& random, Job& job)
      : n_columns_(n_columns),
        n_points_(rows.size() / n_columns),
        n_centres_(n_centres),
        rows_(rows),
        strips_(round_up(n_points_, kHmmStrip) * n_columns, 0),
        random_(random),
        job_(job) {
    for (std::size_t point = 0; point < n_points_; ++point) {
      double* lane = &strips_[point / kHmmStrip * kHmmStrip * n_columns + point % kHmmStrip];
      for (std::size_t column = 0; column < n_columns; ++column) {
        lane[column * kHmmStrip] = rows[point * n_columns + column];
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

  std::vector<std::size_t> owners(const std::vector<double>& centres) {
    std::vector<double> nearest;
    return assign(centres, nearest);
  }

 private:
  std::vector<double> squared_distances(const double* centre) {
    job_.checkpoint();
    std::vector<double> distances(strips_.size() / n_columns_);
    hmm_density_kernels().squared_distances(strips_.data(), n_points_, n_columns_, centre,
                                            distances.data());
    distances.resize(n_points_);
    return distances;
  }

  // Greedy k-means++ (Arthur and Vassilvitskii, 2007).
  std::vector<double> seed_centres() {
    std::vector<double> centres(n_centres_ * n_columns_);
    std::vector<double> nearest(n_points_, HUGE_VAL), cumulative(n_points_);
    std::iota(cumulative.begin(), cumulative.end(), 1.0);
    const int n_trials = 2 + static_cast<int>(std::log(static_cast<double>(n_centres_)));
    for (std::size_t centre = 0; centre < n_centres_; ++centre) {
      std::vector<double> best;
      double least = HUGE_VAL;
      for (int trial = 0; trial < (centre ? n_trials : 1); ++trial) {
        const double draw = random_.uniform() * cumulative.back();
        const std::size_t point = std::ranges::lower_bound(cumulative, draw) - cumulative.begin();
        const auto candidate = rows_.subspan(point * n_columns_, n_columns_);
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

  // Returns each point's nearest centre, and sets `nearest` to the squared distance from it.
  std::vector<std::size_t> assign(const std::vector<double>& centres,
                                  std::vector<double>& nearest) {
    nearest.assign(n_points_, HUGE_VAL);
    std::vector<std::size_t> owners(n_points_);
    for (std::size_t centre = 0; centre < n_centres_; ++centre) {
      const std::vector<double> distances = squared_distances(&centres[centre * n_columns_]);
      for (std::size_t point = 0; point < n_points_; ++point) {
        owners[point] += (distances[point] < nearest[point]) * (centre - owners[point]);
        nearest[point] = std::min(nearest[point], distances[point]);
      }
    }
    return owners;
  }

  // One step of Lloyd's method. Returns the sum of squared distances before it.
  double improve(std::vector<double>& centres) {
    std::vector<double> nearest, sizes(n_centres_), moves(centres.size());
    const std::vector<std::size_t> owners = assign(centres, nearest);
    for (std::size_t point = 0; point < n_points_; ++point) {
      ++sizes[owners[point]];
      for (std::size_t column = 0; column < n_columns_; ++column) {
        const std::size_t at = owners[point] * n_columns_ + column;
        moves[at] += rows_[point * n_columns_ + column] - centres[at];
      }
    }
    for (std::size_t at = 0; at < centres.size(); ++at) {
      centres[at] += moves[at] / std::max(sizes[at / n_columns_], 1.0);
    }
    return std::reduce(nearest.begin(), nearest.end());
  }

  const std::size_t n_columns_, n_points_, n_centres_;
  const std::span<const double> rows_;
  Buffer<double> strips_;  // the same points, as the kernel reads them
  Random& random_;
  Job& job_;
};

}  // namespace

std::vector<double> k_means(std::span<const double> points, std::size_t n_columns,
                            std::size_t n_clusters, std::size_t n_parts, Random& random, Job& job) {
  Clustering clustering(points, n_columns, n_clusters, random, job);
  std::vector<double> centres = clustering.best_centres();
  if (n_parts == 1) return centres;
  const std::vector<std::size_t> owners = clustering.owners(centres);
  std::vector<double> all_parts;
  for (std::size_t cluster = 0; cluster < n_clusters; ++cluster) {
    std::vector<double> members;
    for (std::size_t point = 0; point < owners.size(); ++point) {
      if (owners[point] != cluster) continue;
      std::ranges::copy(points.subspan(point * n_columns, n_columns), std::back_inserter(members));
    }
    const auto parts =
        k_means(members.empty() ? points : members, n_columns, n_parts, 1, random, job);
    all_parts.insert(all_parts.end(), parts.begin(), parts.end());
  }
  return all_parts;
}

}  // namespace medfast::hmm
