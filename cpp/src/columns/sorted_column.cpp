#include "columns/sorted_column.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace medfast {
namespace {

constexpr int kMaxDigitBits = 11;
constexpr std::size_t kInsertionLimit = 24;
constexpr std::size_t kCheckpointItems = 1 << 14;

}  // namespace

// Most significant digit first, with the digit laid over the range that the keys really span, so
// that a run of equal values costs one look. Small buckets are left for an insertion sort.
void ColumnSorter::radix_sort(std::span<Item> items, Item* spare, Job& job) {
  if (items.size() <= kInsertionLimit) return;
  if (items.size() > kCheckpointItems) job.checkpoint();
  std::uint64_t low = UINT64_MAX, high = 0;
  for (const Item& item : items) {
    low = std::min(low, item.key);
    high = std::max(high, item.key);
  }
  if (low == high) return;

  const int digit_bits = std::min<int>(std::bit_width(items.size()) + 1, kMaxDigitBits);
  const int shift = std::max<int>(std::bit_width(high - low), digit_bits) - digit_bits;
  const std::size_t n_buckets = ((high - low) >> shift) + 1;
  std::array<std::uint32_t, 1 << kMaxDigitBits> next;
  std::fill_n(next.begin(), n_buckets, 0);
  for (const Item& item : items) ++next[(item.key - low) >> shift];
  for (std::uint32_t bucket = 0, start = 0; bucket < n_buckets; ++bucket) {
    start += std::exchange(next[bucket], start);
  }
  for (const Item& item : items) spare[next[(item.key - low) >> shift]++] = item;
  std::copy_n(spare, items.size(), items.begin());
  for (std::size_t bucket = 0, start = 0; bucket < n_buckets; start = next[bucket++]) {
    const std::size_t size = next[bucket] - start;
    if (size > kInsertionLimit) radix_sort(items.subspan(start, size), spare, job);
  }
}

std::span<const ColumnSorter::Item> ColumnSorter::sort_known(MatrixView<const double> rows,
                                                             std::size_t column, Job& job) {
  items_.resize(rows.n_rows);
  spare_.resize(rows.n_rows);
  std::size_t n_known = 0, first_missing = rows.n_rows;
  for (std::uint32_t row = 0; row < rows.n_rows; ++row) {
    const double value = rows.row(row)[column];
    items_[std::isnan(value) ? --first_missing : n_known++] = {Item::key_of(value), row};
  }
  radix_sort({items_.data(), n_known}, spare_.data(), job);
  for (std::size_t index = 1; index < n_known; ++index) {
    const Item item = items_[index];
    std::size_t place = index;
    for (; place > 0 && items_[place - 1].key > item.key; --place)
      items_[place] = items_[place - 1];
    items_[place] = item;
  }
  return {items_.data(), n_known};
}

std::size_t ColumnSorter::sort(MatrixView<const double> rows, std::size_t column,
                               std::span<RankedRow> sorted, Job& job) {
  const std::size_t n_known = sort_known(rows, column, job).size();
  for (std::uint32_t index = 0, rank = 0; index < rows.n_rows; ++index) {
    rank += index > 0 && items_[index].key != items_[index - 1].key;
    sorted[index] = {items_[index].row, index < n_known ? rank : RankedRow::kMissing};
  }
  return n_known;
}

}  // namespace medfast
