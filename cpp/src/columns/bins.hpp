// A table with one byte for each value.
//
// Bin 0 holds the missing values. A numeric column's other bins hold about equal numbers of rows,
// in order of value, and each value has a bin to itself where there are few enough. Bins depend
// only on the order of the values, so a change of unit changes none. A categorical column has a bin
// for each of its commonest categories, and the rest count as missing.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "medfast/runtime.hpp"
#include "runtime/buffer.hpp"
#include "runtime/parallel.hpp"

namespace medfast {

constexpr std::size_t kMaxBins = 255;

struct BinnedColumn {
  // Known values are in the bins from 1 to this.
  std::uint32_t n_bins = 0;
  bool has_missing = false;
  // False for two categories or fewer, whose codes a cut parts just as well.
  bool is_categorical = false;
};

// One column's bins, in a table that is laid out by columns or by rows.
struct ColumnBins {
  const std::uint8_t* first;
  std::size_t stride = 1;

  std::uint8_t operator[](std::size_t row) const { return first[row * stride]; }
};

class BinnedTable {
 public:
  // Rows of zero weight are binned, but have no say in where the bins lie. No weights mean ones.
  // A numeric bin takes in further values until it has min_bin_rows, if the column has many.
  BinnedTable(MatrixView<const double> rows, std::span<const bool> is_categorical,
              std::span<const double> weights, std::size_t max_bins, std::size_t min_bin_rows,
              Job& job);

  std::size_t n_rows() const { return n_rows_; }
  std::size_t n_columns() const { return columns_.size(); }
  const BinnedColumn& column(std::size_t index) const { return columns_[index]; }
  const std::uint8_t* bins(std::size_t column) const { return &bins_[column * n_rows_]; }

  // Copies these columns to rows of `stride` bytes, for rows from `begin` to `end`.
  void copy_by_rows(std::span<const std::uint32_t> columns, std::size_t begin, std::size_t end,
                    std::uint8_t* rows, std::size_t stride) const {
    for (const std::uint32_t column : columns) {
      const std::uint8_t* from = bins(column);
      for (std::size_t row = begin; row < end; ++row) rows[row * stride] = from[row];
      ++rows;
    }
  }

  // The cut above a numeric bin, which is infinite for the last; a categorical bin's code.
  double edge(std::size_t column, std::size_t bin) const {
    return edges_[column * max_bins_ + bin - 1];
  }

 private:
  std::size_t n_rows_, max_bins_;
  std::vector<BinnedColumn> columns_;
  Buffer<std::uint8_t> bins_;
  Buffer<double> edges_;
};

}  // namespace medfast
