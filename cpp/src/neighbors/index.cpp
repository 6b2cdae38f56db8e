#include <algorithm>
#include <bit>
#include <cmath>

#include "medfast/neighbors.hpp"
#include "neighbors/search.hpp"
#include "runtime/check.hpp"
#include "runtime/random.hpp"

namespace medfast {
namespace {

// Depends on the values alone, so that a row draws the same lot wherever it stands in a batch.
Random lot_for(std::uint64_t seed, std::span<const double> query) {
  std::uint64_t hash = 0;
  for (const double value : query)
    hash = mix_bits(hash + 1 + std::bit_cast<std::uint64_t>(value + 0.0));
  return Random(seed, hash);
}

void count_votes(std::span<const double> query, std::span<const Neighbor> neighbors,
                 const Minkowski& metric, const NeighborVote& rule,
                 std::span<double> probabilities) {
  const auto probability_of = [&](const Neighbor& neighbor) -> double& {
    const auto label = static_cast<std::size_t>(rule.labels[neighbor.index]);
    require(label < probabilities.size(), "labels must be from 0 to n_classes - 1");
    return probabilities[label];
  };
  std::ranges::fill(probabilities, 0.0);
  const double nearest = rule.by_distance ? metric.distance(neighbors[0]) : 0;
  double total = 0;
  for (const Neighbor& neighbor : neighbors) {
    // In proportion to 1 / distance, but finite for every distance.
    const double distance = rule.by_distance ? metric.distance(neighbor) : 0;
    const double weight = distance == nearest ? 1 : nearest / distance;
    probability_of(neighbor) += weight;
    total += weight;
  }
  for (double& probability : probabilities) probability /= total;

  const double most = std::ranges::max(probabilities);
  const auto n_tied = static_cast<std::size_t>(std::ranges::count(probabilities, most));
  if (n_tied < 2) return;
  // Tied classes stand in the order of their nearest neighbours, so that their names play no part.
  std::vector<double*> tied;
  for (const Neighbor& neighbor : neighbors) {
    double* probability = &probability_of(neighbor);
    if (*probability == most && std::ranges::count(tied, probability) == 0)
      tied.push_back(probability);
  }
  *tied[rule.lot_seed ? lot_for(*rule.lot_seed, query).below(n_tied) : 0] =
      std::nextafter(most, 1.0);
}

}  // namespace

struct NeighborIndex::Parts : TrainingRows {
  Parts(MatrixView<const double> rows, double p, Job& job)
      : TrainingRows(rows, Minkowski(p), job),
        index(copies.originals(), Grid(copies.originals(), p), job) {}

  GridIndex index;
};

NeighborIndex::NeighborIndex(MatrixView<const double> rows, double p, const Execution& execution) {
  require(p > 0, "p must be positive");
  require(rows.n_rows >= 1 && rows.n_rows <= INT32_MAX, "there must be from 1 to 2^31 - 1 rows");
  require(rows.n_columns >= 1 && rows.n_columns <= 10'000'000,
          "there must be from 1 to 10,000,000 columns");
  Job job(execution);
  parts_ = std::make_unique<Parts>(rows, p, job);
}

NeighborIndex::NeighborIndex(NeighborIndex&&) noexcept = default;
NeighborIndex& NeighborIndex::operator=(NeighborIndex&&) noexcept = default;
NeighborIndex::~NeighborIndex() = default;

void NeighborIndex::find(MatrixView<const double> queries, MatrixView<double> distances,
                         MatrixView<std::int64_t> indices, const Execution& execution) const {
  const std::size_t k = indices.n_columns;
  require(indices.n_rows == queries.n_rows && distances.n_rows == queries.n_rows &&
              distances.n_columns == k,
          "distances and indices must both be queries by k");
  search(*parts_, parts_->index, queries, k, execution, [&](std::size_t query, auto neighbors) {
    for (std::size_t rank = 0; rank < k; ++rank) {
      distances.row(query)[rank] = parts_->metric.distance(neighbors[rank]);
      indices.row(query)[rank] = neighbors[rank].index;
    }
  });
}

void NeighborIndex::vote(MatrixView<const double> queries, std::span<const std::size_t> ks,
                         const NeighborVote& rule, std::span<double> probabilities,
                         const Execution& execution) const {
  require(!ks.empty() && std::ranges::min(ks) >= 1, "each k must be at least 1");
  require(rule.labels.size() == parts_->rows.n_rows, "there must be one label per training row");
  require(probabilities.size() == ks.size() * queries.n_rows * rule.n_classes,
          "probabilities must be ks by queries by classes");
  search(
      *parts_, parts_->index, queries, std::ranges::max(ks), execution,
      [&](std::size_t query, auto neighbors) {
        for (std::size_t i = 0; i < ks.size(); ++i) {
          count_votes(
              {queries.row(query), queries.n_columns}, neighbors.first(ks[i]), parts_->metric, rule,
              probabilities.subspan((i * queries.n_rows + query) * rule.n_classes, rule.n_classes));
        }
      });
}

}  // namespace medfast
