#include "kernels/descent.hpp"

#include <bit>
#include <cmath>

#include "kernels/row_sets.hpp"
#include "kernels/simd.hpp"
#include "runtime/prefetch.hpp"

namespace medfast::MEDFAST_ISA {
namespace {

using Ints = xsimd::batch<std::int32_t>;

// Testing a whole set costs about as much as testing this many rows one by one.
constexpr int kFewestTogether = 1 + 16 / Doubles::size;
// Each listed category is one more test of the whole set.
constexpr std::size_t kMostBranchesTogether = 16;

void transpose(const double* rows, std::size_t n_rows, std::size_t n_columns, double* columns,
               std::size_t stride, std::uint64_t* missing) {
  for (std::size_t column = 0; column < n_columns; ++column, columns += stride) {
    for (std::size_t row = 0; row < n_rows; ++row) columns[row] = rows[row * n_columns + column];
    for (std::size_t row = n_rows; row < kSetRows; ++row) columns[row] = 0;
    missing[column] = rows_where(columns, [](Doubles value) { return xsimd::isnan(value); });
  }
}

struct RowSet {
  std::uint64_t rows;
  std::uint32_t node;
};

MEDFAST_INLINE void write_reached(const RowSet* sets, std::size_t n_sets, std::int32_t* reached) {
  alignas(64) static constexpr std::int32_t kBits[] = {
      1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
  constexpr std::size_t kParts = kSetRows / Ints::size;
  Ints nodes[kParts];
  for (Ints& part : nodes) part = Ints(0);
  for (const RowSet* set = sets; set < sets + n_sets; ++set) {
    MEDFAST_UNROLL
    for (std::size_t part = 0; part < kParts; ++part) {
      const auto bits = static_cast<std::int32_t>(set->rows >> part * Ints::size);
      const auto is_member = Ints::size == 16 ? Ints::batch_bool_type::from_mask(bits & 0xffff)
                                              : (Ints::load_aligned(kBits) & bits) != Ints(0);
      nodes[part] = xsimd::select(is_member, Ints(set->node), nodes[part]);
    }
  }
  for (std::size_t part = 0; part < kParts; ++part) {
    nodes[part].store_unaligned(reached + part * Ints::size);
  }
}

bool descend_together(const NodePointers& shared_nodes, std::uint32_t root, const RowBlock& block,
                      const std::uint64_t* missing, std::uint64_t& rows, std::int32_t* reached) {
  const NodePointers nodes = shared_nodes;
  // The sets do not overlap, so there are never more of them than rows.
  RowSet queue[2 * kSetRows], stopped[kSetRows + 1];
  std::size_t n_queued = 0, n_stopped = 0;
  std::uint64_t unfinished = 0;
  // A set is written to both lists and one moves on, since a branch would mispredict.
  const auto send = [&](std::uint64_t set, std::uint32_t node) {
    const bool is_inner = nodes.feature[node] >= 0;
    const bool goes_on = is_inner & (std::popcount(set) >= kFewestTogether);
    queue[n_queued % (2 * kSetRows)] = stopped[n_stopped] = {set, node};
    n_queued += goes_on;
    n_stopped += !goes_on & (set != 0);
    unfinished |= set & -std::uint64_t(is_inner & !goes_on);
  };

  send(rows, root);
  for (std::size_t next = 0; next < n_queued; ++next) {
    auto [set, node] = queue[next % (2 * kSetRows)];
    const std::uint32_t column = nodes.feature[node], first = nodes.first_child[node];
    const std::uint32_t other = nodes.default_child[node];
    if (column >= block.n_columns || other <= node || other >= nodes.n_nodes) return false;
    const double* values = block.values + column * block.column_stride;
    const double cut = nodes.threshold[node];
    if (cut == cut) [[likely]] {
      if (first <= node || first >= nodes.n_nodes - 1 || other - first > 1) return false;
      std::uint64_t right = rows_where(values, [=](Doubles value) { return value > cut; });
      right |= missing[column] & -std::uint64_t{other - first};
      send(set & ~right, first), send(set & right, first + 1);
      continue;
    }
    const std::size_t begin = nodes.branch_start[node], end = nodes.branch_start[node + 1];
    if (begin > end || end > nodes.n_branches) return false;
    if (end - begin > kMostBranchesTogether) {
      stopped[n_stopped++] = {set, node};
      unfinished |= set;
      continue;
    }
    std::uint64_t listed = 0;
    for (std::size_t branch = begin; branch < end; ++branch) {
      const Doubles category(nodes.branch_category[branch]);
      listed |= set & rows_where(values, [=](Doubles value) { return value == category; });
      const std::uint32_t child = nodes.branch_child[branch];
      if (branch + 1 < end && nodes.branch_child[branch + 1] == nodes.branch_child[branch])
        continue;
      if (child <= node || child >= nodes.n_nodes) return false;
      send(listed, child);
      set &= ~listed, listed = 0;
    }
    send(set, other);
  }
  write_reached(stopped, n_stopped, reached);
  rows = unfinished;
  return true;
}

// For a missing value or a categorical column. Returns 0 if the branches are out of place.
std::uint32_t branch_for(const NodePointers& nodes, std::size_t node, double value) {
  std::size_t first = nodes.branch_start[node];
  const std::size_t end = nodes.branch_start[node + 1];
  if (first > end || end > nodes.n_branches) return 0;
  if (first == end) return nodes.default_child[node];
  for (std::size_t size = end - first; size > 1; size -= size / 2) {
    first += (nodes.branch_category[first + size / 2] <= value) * (size / 2);
  }
  const std::int32_t* children[] = {nodes.default_child + node, nodes.branch_child + first};
  return *children[nodes.branch_category[first] == value];
}

// A level at a time: the rows' steps do not wait for each other and have no branch to mispredict.
bool descend_apart(const NodePointers& shared_nodes, const RowBlock& shared_block,
                   const std::uint64_t* rows, std::int32_t* reached) {
  const NodePointers nodes = shared_nodes;
  const RowBlock block = shared_block;
  std::uint32_t walking[kDescentRows];
  std::size_t n_walking = 0;
  for (std::uint32_t first = 0; first < kDescentRows; first += kSetRows) {
    for (std::uint64_t set = *rows++; set != 0; set &= set - 1) {
      walking[n_walking++] = first + std::countr_zero(set);
    }
  }
  while (n_walking > 0) {
    const std::uint32_t* const end = walking + n_walking;
    n_walking = 0;
    for (const std::uint32_t* next = walking; next < end; ++next) {
      const std::uint32_t row = *next, node = reached[row], column = nodes.feature[node];
      if (column >= block.n_columns) return false;
      const double value = block.values[row * block.row_stride + column * block.column_stride];
      const double cut = nodes.threshold[node];
      std::uint32_t child = static_cast<std::uint32_t>(nodes.first_child[node]) + (value > cut);
      if (std::isunordered(value, cut)) [[unlikely]] {
        child = value == value ? branch_for(shared_nodes, node, value) : nodes.default_child[node];
      }
      if (child <= node || child >= nodes.n_nodes) return false;
      prefetch(nodes.threshold + child), prefetch(nodes.first_child + child);
      reached[row] = child;
      walking[n_walking] = row;
      n_walking += nodes.feature[child] >= 0;
    }
  }
  return true;
}

}  // namespace

constinit const DescentKernels descent_kernels = {transpose, descend_together, descend_apart};

}  // namespace medfast::MEDFAST_ISA
