#include <algorithm>
#include <bit>
#include <cmath>

#include "medfast/neighbors.hpp"
#include "neighbors/full_scan.hpp"
#include "neighbors/kd_tree.hpp"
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

// Returns whether the neighbours count for k rows.
bool count_votes(std::span<const double> query, std::span<const Neighbor> neighbors, std::size_t k,
                 const Finder& finder, const NeighborVote& rule, std::span<double> probabilities) {
  const auto probability_of = [&](const Neighbor& neighbor) -> double& {
    const auto label = static_cast<std::size_t>(rule.labels[neighbor.index]);
    require(label < probabilities.size(), "labels must be from 0 to n_classes - 1");
    return probabilities[label];
  };
  std::ranges::fill(probabilities, 0.0);
  const double nearest = rule.by_distance ? finder.distance(neighbors[0]) : 0;
  double total = 0, votes_left = static_cast<double>(k);
  for (const Neighbor& neighbor : neighbors) {
    if (votes_left == 0) break;
    const double count =
        std::min(rule.counts.empty() ? 1 : rule.counts[neighbor.index], votes_left);
    require(count > 0, "counts must be positive");
    votes_left -= count;
    // In proportion to 1 / distance, but finite for every distance.
    const double distance = rule.by_distance ? finder.distance(neighbor) : 0;
    const double weight = count * (distance == nearest ? 1 : nearest / distance);
    probability_of(neighbor) += weight;
    total += weight;
  }
  for (double& probability : probabilities) probability /= total;

  const double most = std::ranges::max(probabilities);
  const auto n_tied = static_cast<std::size_t>(std::ranges::count(probabilities, most));
  if (n_tied < 2) return votes_left == 0;
  // Tied classes stand in the order of their nearest neighbours, so that their names play no part.
  std::vector<double*> tied;
  for (const Neighbor& neighbor : neighbors) {
    if (tied.size() == n_tied) break;
    double* probability = &probability_of(neighbor);
    if (*probability == most && std::ranges::count(tied, probability) == 0)
      tied.push_back(probability);
  }
  *tied[rule.lot_seed ? lot_for(*rule.lot_seed, query).below(n_tied) : 0] =
      std::nextafter(most, 1.0);
  return votes_left == 0;
}

}  // namespace

struct NeighborIndex::Parts {
  template <class MakeFinder>
  Parts(MatrixView<const double> rows, const Execution& execution, MakeFinder make_finder)
      : n_rows(rows.n_rows), n_columns(rows.n_columns) {
    require(n_rows >= 1 && n_rows <= INT32_MAX, "there must be from 1 to 2^31 - 1 rows");
    require(n_columns >= 1 && n_columns <= 10'000'000,
            "there must be from 1 to 10,000,000 columns");
    Job job(execution);
    finder = make_finder(job);
  }

  void search(MatrixView<const double> queries, std::size_t k, Job& job,
              const UseNeighbors& use) const {
    require(queries.n_columns == n_columns, "queries must have the training rows' columns");
    require(k >= 1 && k <= n_rows, "k must be from 1 to the number of training rows");
    finder->search(queries, k, job, use);
  }

  // Searches again, for more neighbours, wherever `are_enough` says that k were too few.
  void search_until(
      MatrixView<const double> queries, std::size_t k, Job& job,
      const std::function<bool(std::size_t, std::span<const Neighbor>)>& are_enough) const {
    std::vector<char> is_done(queries.n_rows);
    search(queries, std::min(k, n_rows), job, [&](std::size_t query, auto neighbors) {
      is_done[query] = are_enough(query, neighbors);
    });
    std::vector<std::size_t> open;
    std::vector<double> values;
    for (std::size_t query = 0; query < queries.n_rows && k < n_rows; ++query) {
      if (is_done[query]) continue;
      open.push_back(query);
      values.insert(values.end(), queries.row(query), queries.row(query + 1));
    }
    if (open.empty()) return;
    search_until({values.data(), open.size(), n_columns}, 4 * k, job,
                 [&](std::size_t at, auto neighbors) { return are_enough(open[at], neighbors); });
  }

  std::size_t n_rows, n_columns;
  std::unique_ptr<const Finder> finder;
};

NeighborIndex::NeighborIndex(MatrixView<const double> rows, double p, const Execution& execution) {
  require(p > 0, "p must be positive");
  parts_ = std::make_unique<Parts>(rows, execution, [&](Job& job) -> std::unique_ptr<Finder> {
    if (KdTreeFinder::suits(rows, p)) return std::make_unique<KdTreeFinder>(rows, p, job);
    return std::make_unique<GridFinder>(rows, p, job);
  });
}

NeighborIndex::NeighborIndex(MatrixView<const double> rows, CosineDistance,
                             const Execution& execution) {
  parts_ =
      std::make_unique<Parts>(rows, execution, [&](Job& job) { return cosine_scan(rows, job); });
}

NeighborIndex::NeighborIndex(MatrixView<const double> rows, GowerDistance gower,
                             const Execution& execution) {
  require(gower.is_categorical.empty() || gower.is_categorical.size() == rows.n_columns,
          "is_categorical must have one entry per column");
  parts_ = std::make_unique<Parts>(
      rows, execution, [&](Job& job) { return gower_scan(rows, gower.is_categorical, job); });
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
  Job job(execution);
  parts_->search(queries, k, job, [&](std::size_t query, auto neighbors) {
    for (std::size_t rank = 0; rank < k; ++rank) {
      distances.row(query)[rank] = parts_->finder->distance(neighbors[rank]);
      indices.row(query)[rank] = neighbors[rank].index;
    }
  });
}

void NeighborIndex::vote(MatrixView<const double> queries, std::span<const std::size_t> ks,
                         const NeighborVote& rule, std::span<double> probabilities,
                         const Execution& execution) const {
  require(!ks.empty() && std::ranges::min(ks) >= 1, "each k must be at least 1");
  require(rule.labels.size() == parts_->n_rows, "there must be one label per training row");
  require(rule.counts.empty() || rule.counts.size() == parts_->n_rows,
          "there must be one count per training row");
  require(probabilities.size() == ks.size() * queries.n_rows * rule.n_classes,
          "probabilities must be ks by queries by classes");
  Job job(execution);
  // Writes a query's probabilities for each k, and returns whether the neighbours were enough.
  const auto vote_for = [&](std::size_t query, std::span<const Neighbor> neighbors) {
    bool are_enough = true;
    for (std::size_t i = 0; i < ks.size(); ++i) {
      are_enough &= count_votes(
          {queries.row(query), queries.n_columns}, neighbors, ks[i], *parts_->finder, rule,
          probabilities.subspan((i * queries.n_rows + query) * rule.n_classes, rule.n_classes));
    }
    return are_enough;
  };
  const std::size_t k = std::ranges::max(ks);
  if (rule.counts.empty()) return parts_->search(queries, k, job, vote_for);
  parts_->search_until(queries, 2 * std::min(k, parts_->n_rows), job, vote_for);
}

}  // namespace medfast
