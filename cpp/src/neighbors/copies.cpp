#include "neighbors/copies.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "runtime/buffer.hpp"
#include "runtime/prefetch.hpp"
#include "runtime/row_hash.hpp"

namespace medfast {

// Among 2 sqrt(n) of n rows about 2 c pairs share a group, if a row has c fellows on average.
bool has_large_groups(
    std::size_t n_rows,
    const std::function<std::pair<std::uint64_t, std::uint64_t>(std::size_t)>& group_and_member) {
  constexpr std::size_t kEnoughPairs = 6;
  Random random(0);
  std::vector<std::pair<std::uint64_t, std::uint64_t>> sample(
      2 * static_cast<std::size_t>(std::sqrt(n_rows)));
  for (auto& drawn : sample) drawn = group_and_member(random.below(n_rows));
  std::ranges::sort(sample);
  sample.erase(std::unique(sample.begin(), sample.end()), sample.end());
  std::size_t n_pairs = 0;
  for (std::size_t at = 1, run = 0; at < sample.size(); ++at) {
    n_pairs += run = sample[at].first == sample[at - 1].first ? run + 1 : 0;
  }
  return n_pairs >= kEnoughPairs;
}

Copies::Copies(MatrixView<const double> rows, Job& job) : rows_(rows) {
  const auto values_and_index = [&](std::size_t row) {
    return std::pair{hash_row({rows.row(row), rows.n_columns}), row};
  };
  if (!has_large_groups(rows.n_rows, values_and_index)) return;
  const std::size_t mask = std::bit_ceil(rows.n_rows + rows.n_rows / 2) - 1;
  const auto hashes = hash_rows(rows, job);

  // An open-addressed table of each value's earliest row so far, filled from the last row up.
  Buffer<std::int32_t> earliest(mask + 1, kNone);
  const auto differ = [&](std::size_t a, std::size_t b) {
    return hashes[a] != hashes[b] || !std::equal(rows.row(a), rows.row(a + 1), rows.row(b));
  };
  next_.resize(rows.n_rows);
  std::vector<bool> is_copy(rows.n_rows);
  CancellationPoll poll(job);
  for (std::size_t row = rows.n_rows; row-- > 0;) {
    if (row >= 8) prefetch(&earliest[hashes[row - 8] & mask]);
    std::size_t slot = hashes[row] & mask;
    while (earliest[slot] != kNone && differ(earliest[slot], row)) slot = (slot + 1) & mask;
    next_[row] = std::exchange(earliest[slot], static_cast<std::int32_t>(row));
    if (next_[row] != kNone) is_copy[next_[row]] = true;
    poll.spend(64 + rows.n_columns);
  }
  for (std::size_t row = 0; row < rows.n_rows; ++row) {
    if (!is_copy[row]) originals_.push_back(static_cast<std::int32_t>(row));
  }
}

std::span<const Neighbor> Copies::expand(std::span<const Neighbor> originals, std::size_t k,
                                         std::vector<Neighbor>& scratch) const {
  if (next_.empty()) return originals;
  scratch.clear();
  for (Neighbor row : originals) {
    // Only a row at the same distance can have copies that come before those listed.
    if (scratch.size() >= k && !row.ties_with(scratch.back())) break;
    for (std::size_t n = 0; n < k && row.index != kNone; ++n, row.index = next_[row.index]) {
      scratch.push_back(row);
    }
  }
  if (!std::is_sorted(scratch.begin(), scratch.end())) std::sort(scratch.begin(), scratch.end());
  return scratch;
}

}  // namespace medfast
