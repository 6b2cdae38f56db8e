#include "tree/histogram/column_groups.hpp"

#include <algorithm>

namespace medfast {

ColumnGroups::ColumnGroups(const BinnedTable& table, Job& job) {
  std::vector<std::uint32_t> varying;
  for (std::uint32_t index = 0; index < table.n_columns(); ++index) {
    const BinnedColumn& column = table.column(index);
    if (column.n_bins + column.has_missing > 1) varying.push_back(index);
  }
  std::ranges::stable_sort(varying, std::greater(),
                           [&](auto index) { return table.column(index).n_bins; });
  n_columns_ = varying.size();
  groups_.resize((n_columns_ + kGroupColumns - 1) / kGroupColumns);
  const std::size_t group_bytes = table.n_rows() * kGroupColumns;
  bins_.resize(groups_.size() * group_bytes);
  for (std::size_t index = 0; index < groups_.size(); ++index) {
    ColumnGroup& group = groups_[index];
    group.n_columns = std::min(kGroupColumns, n_columns_ - index * kGroupColumns);
    std::copy_n(&varying[index * kGroupColumns], group.n_columns, group.columns.begin());
    group.last_bin = table.column(group.columns[0]).n_bins;
    group.offset = n_words_;
    group.bins = &bins_[index * group_bytes];
    n_words_ += group.n_words();
  }

  const int n_threads = job.threads_for(2.0 * bins_.size());
  job.parallel_blocks(table.n_rows(), 1024, n_threads, [&](auto begin, auto end, int) {
    for (std::size_t index = 0; index < groups_.size(); ++index) {
      const std::span columns(groups_[index].columns.data(), groups_[index].n_columns);
      table.copy_by_rows(columns, begin, end, &bins_[index * group_bytes], kGroupColumns);
    }
  });
}

}  // namespace medfast
