#include "neighbors/search.hpp"

#include <algorithm>
#include <memory>

#include "neighbors/batch_search.hpp"

namespace medfast {
namespace {

// Bounds the memory that the indexes of crowds within crowds take.
constexpr int kMaxZooms = 2;

using Indices = std::vector<std::int32_t>;

Indices joined(std::span<const Indices> lists) {
  Indices all;
  for (const Indices& some : lists) all.insert(all.end(), some.begin(), some.end());
  return all;
}

class Search {
 public:
  Search(const TrainingRows& training, std::size_t k, Job& job, double progress_per_query,
         UseNeighbors use)
      : training_(training),
        k_(k),
        job_(job),
        progress_per_query_(progress_per_query),
        use_(std::move(use)) {}

  void run(const GridIndex& index, RowSubset queries, int n_zooms) {
    Indices postponed =
        run_batches(index, queries, n_zooms > 0 && queries.n_rows >= Grid::kQueriesToRepay);
    if (postponed.size() >= Grid::kQueriesToRepay)
      postponed = run_crowds(index, queries.with(postponed), n_zooms);
    run_batches(index, queries.with(postponed), false);
  }

 private:
  // Returns the queries that were postponed.
  Indices run_batches(const GridIndex& index, RowSubset queries, bool may_postpone) {
    if (queries.n_rows == 0) return {};
    const int n_threads = job_.threads_for(queries.n_rows * (index.members.size() / 8.0 + 1000));
    // Equal batches, and as many for each thread.
    const std::size_t limit = BatchSearch::batch_limit(index, k_);
    const std::size_t n_batches = round_up(round_up(queries.n_rows, limit) / limit, n_threads);
    const std::size_t size = round_up(queries.n_rows, n_batches) / n_batches;
    std::vector<std::unique_ptr<BatchSearch>> searches(n_threads);
    std::vector<Indices> postponed(n_batches);
    job_.parallel_blocks(queries.n_rows, size, n_threads, [&](auto begin, auto end, int thread) {
      auto& batch = searches[thread];
      if (!batch)
        batch = std::make_unique<BatchSearch>(training_, index, k_, size, may_postpone, job_);
      batch->run(queries, begin, end);
      Indices& later = postponed[begin / size];
      for (auto at = begin; at < end; ++at) {
        if (batch->lists().is_postponed(at - begin)) {
          later.push_back(static_cast<std::int32_t>(queries.index(at)));
        } else {
          use_(queries.index(at), batch->lists().neighbors(at - begin));
        }
      }
      job_.advance((end - begin - later.size()) * progress_per_query_);
    });
    return joined(postponed);
  }

  // Returns the queries that no finer grid would repay.
  Indices run_crowds(const GridIndex& index, RowSubset queries, int n_zooms) {
    const BoxTree tree(queries, index.grid, job_);
    std::vector<bool> taken(queries.n_rows);
    std::vector<const std::int16_t*> centres;
    std::vector<Indices> groups;
    for (std::size_t leader = 0; leader < queries.n_rows; ++leader) {
      if (taken[leader]) continue;
      job_.checkpoint();
      centres.push_back(tree.cells().row(leader));
      groups.emplace_back();
      for (const std::int32_t at :
           tree.rows_within(index.grid, centres.back(), index.grid.crowd_limit(4))) {
        if (!taken[at]) groups.back().push_back(static_cast<std::int32_t>(queries.index(at)));
        taken[at] = true;
      }
    }
    // A few crowds share the threads within each.
    const int n_threads = job_.threads_for(1e4 * queries.n_rows);
    job_.parallel_for(groups.size(), groups.size() >= 16u * n_threads ? n_threads : 1,
                      [&](std::size_t at, int) {
                        if (run_crowd(index, centres[at], queries.with(groups[at]), n_zooms))
                          groups[at].clear();
                      });
    return joined(groups);
  }

  bool run_crowd(const GridIndex& index, const std::int16_t* centre, RowSubset group, int n_zooms) {
    if (group.n_rows < Grid::kQueriesToRepay) return false;
    // A query is within four crowd radii of the centre, and its neighbours within one of it.
    Indices near = index.tree.rows_within(index.grid, centre, index.grid.crowd_limit(5));
    for (std::int32_t& row : near) row = static_cast<std::int32_t>(index.members.index(row));
    const RowSubset crowd = index.members.with(near);
    Grid finer(crowd, training_.metric.p());
    finer = finer.widened_for(group).value_or(finer);
    if (finer.scale() < 4 * index.grid.scale()) return false;
    run(GridIndex(crowd, finer, job_), group, n_zooms - 1);
    return true;
  }

  const TrainingRows& training_;
  const std::size_t k_;
  Job& job_;
  const double progress_per_query_;
  const UseNeighbors use_;
};

}  // namespace

void GridFinder::search(MatrixView<const double> queries, std::size_t k, Job& job,
                        const UseNeighbors& use) const {
  std::optional<GridIndex> widened;
  if (const auto grid = fitted_.grid.widened_for(queries))
    widened.emplace(fitted_.members, *grid, job);
  for (std::size_t first = 0; first < queries.n_rows; first += kQueriesAtOnce) {
    const MatrixView<const double> some{
        queries.row(first), std::min(kQueriesAtOnce, queries.n_rows - first), queries.n_columns};
    Search(training_, k, job, 1.0 / queries.n_rows, [&](std::size_t query, auto neighbors) {
      use(first + query, neighbors);
    }).run(widened ? *widened : fitted_, some, kMaxZooms);
  }
}

}  // namespace medfast
