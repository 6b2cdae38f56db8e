#include "tree/histogram/bagging.hpp"

#include <algorithm>

#include "columns/sorted_column.hpp"

namespace medfast {

Bagging::Bagging(const BinnedTable& table, std::span<const std::int32_t> labels,
                 std::span<const double> weights, Job& job) {
  const std::size_t n_rows = table.n_rows();
  Buffer<std::uint64_t> hashes(n_rows);
  Buffer<double> keys(n_rows);
  const int n_threads = job.threads_for(2.0 * n_rows * table.n_columns());
  job.parallel_blocks(n_rows, 2048, n_threads, [&](auto begin, auto end, int) {
    for (auto row = begin; row < end; ++row) hashes[row] = labels[row];
    for (std::size_t column = 0; column < table.n_columns(); ++column) {
      const std::uint8_t* bins = table.bins(column);
      for (auto row = begin; row < end; ++row)
        hashes[row] = hashes[row] * 0x100000001b3 + bins[row];
    }
    for (auto row = begin; row < end; ++row) {
      keys[row] = static_cast<double>(mix_bits(hashes[row]) >> 11);
    }
  });
  ColumnSorter sorter;
  for (const auto& item : sorter.sort_known({keys.data(), n_rows, 1}, 0, job)) {
    if (weights.empty() || weights[item.row] > 0) order_.push_back(item.row);
  }
  if (weights.empty()) return;

  double total = 0;
  for (const std::uint32_t row : order_) ends_.push_back(total += weights[row]);
  for (std::uint32_t part = 0, place = 0; part < order_.size(); ++part) {
    while (ends_[place] < total * part / order_.size()) ++place;
    guide_.push_back(place);
  }
}

void Bagging::draw(std::size_t n_draws, Random& random, std::span<double> counts, Job& job) const {
  std::ranges::fill(counts, 0);
  const auto n_rows = static_cast<double>(order_.size());
  for (std::size_t draw = 1; draw <= n_draws; ++draw) {
    if (draw % (1 << 18) == 0) job.checkpoint();
    const double point = random.uniform();
    auto place = static_cast<std::uint32_t>(point * n_rows);
    if (!ends_.empty()) {
      place = guide_[place];
      while (place + 1 < ends_.size() && ends_[place] <= point * ends_.back()) ++place;
    }
    ++counts[order_[place]];
  }
}

}  // namespace medfast
