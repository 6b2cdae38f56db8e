#include "neighbors/batch_search.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace medfast {

std::size_t BatchSearch::batch_limit(const GridIndex& index, std::size_t k) {
  const std::size_t bytes = Shortlists::bytes_per_query(k) + 4 * index.grid.n_pairs();
  return std::clamp<std::size_t>((4 << 20) / bytes, 1, 2048);
}

BatchSearch::BatchSearch(const TrainingRows& training, const GridIndex& index, std::size_t k,
                         std::size_t batch_size, bool may_postpone, Job& job)
    : index_(index),
      poll_(job),
      batch_size_(batch_size),
      lists_(training, index, k, batch_size, may_postpone, job),
      cells_(batch_size * 2 * index.grid.n_pairs() + kSpareCells),
      biases_(batch_size),
      on_grid_{index.grid.kind(), index.grid.p(), index.grid.n_pairs(),
               cells_.data(),     biases_.data(), limits_},
      coarse_cells_(index.sieve ? batch_size * 2 * index.sieve->n_pairs() + kSpareCells : 0),
      coarse_limits_(batch_size),
      coarse_moved_(batch_size),
      scores_(std::min(batch_size, kScanQueries) * kScanRows),
      sifted_indices_(index.sieve ? scores_.size() : 0) {}

void BatchSearch::run(RowSubset queries, std::size_t begin, std::size_t end) {
  const std::size_t width = 2 * on_grid_.n_pairs;
  for (std::size_t query = 0; query < end - begin; ++query) {
    std::int16_t* cells = &cells_[query * width];
    const bool inside = index_.grid.snap(queries.row(begin + query), cells);
    lists_.start(query, queries.row(begin + query), inside && index_.grid.estimates_distances());
    biases_[query] = kernels_.bias(on_grid_.kind, cells, width);
    if (const auto& sieve = index_.sieve) {
      coarse_moved_[query] = sieve->coarsen(cells, &coarse_cells_[query * 2 * sieve->n_pairs()]);
    }
  }
  std::vector<std::int32_t> open(end - begin);
  std::iota(open.begin(), open.end(), 0);
  while (!open.empty()) {
    visit(index_.tree.node(0), open, 0);
    std::erase_if(open, [&](std::size_t query) { return lists_.finish(query); });
    for (const std::int32_t query : open) follow_limit(query);
  }
}

void BatchSearch::visit(const BoxTree::Node& node, std::span<const std::int32_t> active,
                        std::size_t depth) {
  if (node.n_children == 0) return scan(node, active);
  if (depth == levels_.size()) {
    levels_.push_back({Buffer<std::int32_t>(batch_size_ * kBlockRows),
                       Buffer<std::int32_t>(batch_size_), Buffer<std::int32_t>(batch_size_)});
  }
  Level& level = levels_[depth];
  kernels_.bound(on_grid_, active.data(), active.size(), index_.tree.block(node.block),
                 level.bounds.data());

  const auto bounds = [&](std::size_t slot) { return &level.bounds[slot * kBlockRows]; };

  // Visits each of `children`, given as bits, with the queries that go there when its turn comes.
  const auto descend = [&](std::uint64_t children, auto goes) {
    for (; children; children &= children - 1) {
      const int child = std::countr_zero(children);
      std::int32_t* chosen = level.active.data();
      for (std::size_t slot = 0; slot < active.size(); ++slot) {
        *chosen = active[slot];
        chosen += int{goes(slot, child)} & (bounds(slot)[child] <= limits_[active[slot]]);
      }
      if (chosen > level.active.data()) {
        visit(index_.tree.node(node.first_child + child), {level.active.data(), chosen}, depth + 1);
      }
    }
  };

  // Each query's nearest child goes first, since it lowers the limit most.
  std::uint64_t children = 0;
  for (std::size_t slot = 0; slot < active.size(); ++slot) {
    std::int64_t nearest = INT64_MAX;
    for (std::uint32_t child = 0; child < node.n_children; ++child) {
      nearest = std::min(nearest, std::int64_t{bounds(slot)[child]} << 4 | child);
    }
    children |= 1u << (level.nearest[slot] = nearest & 15);
  }
  descend(children, [&](std::size_t slot, int child) { return level.nearest[slot] == child; });

  children = 0;
  for (std::size_t slot = 0; slot < active.size(); ++slot) {
    children |= kernels_.at_most(bounds(slot), node.n_children, limits_[active[slot]]) &
                ~(1u << level.nearest[slot]);
  }
  descend(children, [&](std::size_t slot, int child) { return level.nearest[slot] != child; });
}

void BatchSearch::scan(const BoxTree::Node& leaf, std::span<const std::int32_t> active) {
  const BoxTree& tree = index_.tree;
  const auto postponed = [&](std::int32_t query) { return lists_.is_postponed(query); };
  for (std::size_t first = 0; first < leaf.n_rows(); first += kScanRows) {
    if (first > 0 && std::ranges::all_of(active, postponed)) return;
    const std::size_t count = std::min(leaf.n_rows() - first, kScanRows);
    const std::size_t stride = round_up(count, kBlockRows), block = leaf.block + first / kBlockRows;
    for (std::size_t at = 0; at < active.size(); at += kScanQueries) {
      const auto group = active.subspan(at, std::min(active.size() - at, kScanQueries));
      const std::int32_t* indices = tree.indices(leaf) + first;
      if (should_sift(group)) {
        sift(group, index_.sieve->part(block, indices, count));
      } else {
        std::uint32_t hits = kernels_.scan(on_grid_, group.data(), group.size(), tree.block(block),
                                           tree.biases(block), stride / kBlockRows, scores_.data());
        for (; hits; hits &= hits - 1) {
          const int slot = std::countr_zero(hits);
          offer(group[slot], {&scores_[slot * stride], count}, indices);
        }
      }
      poll_.spend(group.size() * stride * on_grid_.n_pairs);
    }
  }
}

bool BatchSearch::should_sift(std::span<const std::int32_t> group) {
  if (!index_.sieve) return false;
  if (sieve_rest_ > 0) return --sieve_rest_, false;
  return std::ranges::none_of(group,
                              [&](std::int32_t query) { return limits_[query] == INT32_MAX; });
}

void BatchSearch::sift(std::span<const std::int32_t> group, const SieveLeaf& part) {
  const SieveQueries coarse{index_.sieve->n_pairs(), coarse_cells_.data(), coarse_limits_.data()};
  Sifted sifted{{}, scores_.data(), sifted_indices_.data()};
  const std::size_t n_passed =
      sieve_kernels().sift(on_grid_, coarse, group.data(), group.size(), part, sifted);
  for (std::size_t slot = 0; slot < group.size(); ++slot) {
    if (sifted.counts[slot] == 0) continue;
    offer(group[slot], {&scores_[slot * kScanRows], sifted.counts[slot]},
          &sifted_indices_[slot * kScanRows]);
  }
  // Scoring one row by itself costs about what sifting saves on this many.
  const std::size_t break_even = 3 + 300 / on_grid_.n_pairs;
  if (n_passed * break_even > group.size() * part.n_rows) {
    sieve_rest_ = sieve_last_rest_ = std::min<std::size_t>(2 * sieve_last_rest_ + 1, 64);
  } else {
    sieve_last_rest_ /= 2;
  }
}

void BatchSearch::offer(std::size_t query, std::span<const std::int32_t> scores,
                        const std::int32_t* indices) {
  lists_.offer(query, scores, indices);
  follow_limit(query);
}

void BatchSearch::follow_limit(std::size_t query) {
  if (!index_.sieve) return;
  coarse_limits_[query] = index_.sieve->limit_for(limits_[query], coarse_moved_[query]);
}

}  // namespace medfast
