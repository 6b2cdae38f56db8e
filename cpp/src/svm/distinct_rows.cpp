#include "svm/distinct_rows.hpp"

#include <algorithm>

#include "runtime/row_hash.hpp"

namespace medfast::svm {

DistinctRows::DistinctRows(MatrixView<const double> rows, std::span<const std::int32_t> labels,
                           std::size_t n_classes, std::span<const double> costs, Job& job)
    : classes_(n_classes) {
  const auto hashes = hash_rows(rows, job);
  std::vector<std::vector<std::pair<std::uint64_t, std::int32_t>>> hashed(n_classes);
  for (std::size_t row = 0; row < rows.n_rows; ++row) {
    if (costs[row] > 0)
      hashed[labels[row]].emplace_back(hashes[row], static_cast<std::int32_t>(row));
  }
  order_.reserve(rows.n_rows);  // so that the spans into it stay valid
  for (std::size_t label = 0; label < n_classes; ++label) {
    job.checkpoint();
    std::ranges::sort(hashed[label]);
    auto& distinct = classes_[label];
    for (const auto& [hash, row] : hashed[label]) {
      const double* values = rows.row(row);
      order_.push_back(row);
      if (distinct.empty() ||
          !std::equal(values, values + rows.n_columns, distinct.back().values)) {
        distinct.push_back({values, 0, {&order_.back(), 0}});
      }
      DistinctRow& last = distinct.back();
      last.cost += costs[row];
      last.copies = {last.copies.data(), last.copies.size() + 1};
    }
  }
}

}  // namespace medfast::svm
