#pragma once

#include <cstdint>
#include <span>

#include "medfast/runtime.hpp"

namespace medfast {

// A view of all or some of a matrix's rows, numbered from 0.
class RowSubset {
 public:
  RowSubset(MatrixView<const double> matrix)
      : n_rows(matrix.n_rows), n_columns(matrix.n_columns), data_(matrix.data) {}

  // `members` are rows of the whole matrix, and must outlive the view.
  RowSubset with(std::span<const std::int32_t> members) const {
    RowSubset subset = *this;
    subset.members_ = members.data();
    subset.n_rows = members.size();
    return subset;
  }

  // A row's index in the whole matrix.
  std::size_t index(std::size_t at) const { return members_ ? members_[at] : at; }
  const double* row(std::size_t at) const { return data_ + index(at) * n_columns; }
  std::size_t size() const { return n_rows * n_columns; }

  std::size_t n_rows, n_columns;

 private:
  const double* data_;
  const std::int32_t* members_ = nullptr;
};

}  // namespace medfast
