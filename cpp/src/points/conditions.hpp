// The conditions from which a card is chosen.
//
// Each column is cut into bins: a measurement at its round cut-offs, and categories one to a bin in
// order of risk. Bin 0 is for missing values. A condition is a run of bins, with or without bin 0.
// Its opposite needs no entry, being the same condition with negative points.
//
// The best of many conditions fits well by chance alone. So each has a price, which grows with the
// logarithm of the number of its column's conditions that are as simple. A column of two values
// then competes fairly with a measurement, and 60 is preferred to a 65 that is barely better.
#pragma once

#include <cstdint>
#include <vector>

#include "linear/algebra.hpp"

namespace medfast::points {

using linear::Vector;
using std::size_t;

// The training rows that have weight.
struct Cohort {
  size_t size() const { return rows.size(); }

  std::vector<std::int32_t> rows, labels;
  Vector weights;
};

struct Condition {
  bool holds(size_t bin) const { return bin == 0 ? if_missing : first <= bin && bin < end; }
  bool operator==(const Condition&) const = default;

  std::uint32_t column;
  // The known bins in which it holds.
  std::uint8_t first, end;
  bool if_missing;
  // In units of log-likelihood.
  double price;
};

struct CutColumn {
  // With bin 0.
  size_t n_bins = 1;
  // A measurement's bin is 1 more than the number of these that it reaches.
  Vector cutoffs;
  // Or else, each category's bin. The rarest of very many count as missing.
  std::vector<std::uint8_t> bin_of_code;
  std::vector<Condition> conditions;
};

class ConditionTable {
 public:
  ConditionTable(MatrixView<const double> rows, std::span<const std::int32_t> n_levels,
                 const Cohort& cohort, Job& job);

  size_t n_columns() const { return columns_.size(); }
  const CutColumn& column(size_t index) const { return columns_[index]; }
  // For each row of the cohort.
  const std::uint8_t* bins(size_t column) const { return &bins_[column * n_rows_]; }

 private:
  size_t n_rows_;
  std::vector<CutColumn> columns_;
  Buffer<std::uint8_t> bins_;
};

}  // namespace medfast::points
