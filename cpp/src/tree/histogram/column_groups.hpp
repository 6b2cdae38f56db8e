// The binned columns in groups, each of which has one histogram and its own row-major copy.
#pragma once

#include <array>
#include <vector>

#include "columns/bins.hpp"
#include "kernels/gradient_histogram.hpp"

namespace medfast {

struct ColumnGroup {
  std::array<std::uint32_t, kGroupColumns> columns = {};
  std::size_t n_columns = 0, last_bin = 0;
  // Where its histogram starts among a node's.
  std::size_t offset = 0;
  // Rows x kGroupColumns.
  const std::uint8_t* bins = nullptr;

  std::size_t n_words() const { return (last_bin + 1) * kGroupColumns; }
};

// Columns with like numbers of bins go together, and constant ones are left out.
class ColumnGroups {
 public:
  ColumnGroups(const BinnedTable& table, Job& job);

  std::size_t size() const { return groups_.size(); }
  const ColumnGroup& operator[](std::size_t index) const { return groups_[index]; }
  // Of all the groups together.
  std::size_t n_columns() const { return n_columns_; }
  std::size_t n_words() const { return n_words_; }

 private:
  std::vector<ColumnGroup> groups_;
  std::size_t n_columns_ = 0, n_words_ = 0;
  Buffer<std::uint8_t> bins_;
};

}  // namespace medfast
