// Taking a block of rows down one tree. Indices are checked as they are met, so that one row does
// not pay for checking a whole forest; a function returns false if one is out of place.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/isa.hpp"

namespace medfast {

// One bit each in a word.
constexpr std::size_t kSetRows = 64;
constexpr std::size_t kDescentRows = 2 * kSetRows;

// TreeNodes, without the standard library.
struct NodePointers {
  const std::int32_t* feature;
  const double* threshold;
  const std::int32_t *first_child, *default_child, *branch_start, *branch_category, *branch_child;
  std::size_t n_nodes, n_branches;
};

// Up to kDescentRows rows, by rows or by columns.
struct RowBlock {
  const double* values;
  std::size_t n_columns, row_stride, column_stride;
};

struct DescentKernels {
  // Copies up to kSetRows rows into aligned columns, and notes the set that each column misses.
  void (*transpose)(const double* rows, std::size_t n_rows, std::size_t n_columns, double* columns,
                    std::size_t stride, std::uint64_t* missing);
  // Takes a set of rows from `root` for as long as enough of them stay together, and writes the
  // node that each of kSetRows has reached. The block is transposed. Those that
  // are not yet at a leaf are left in `rows`.
  bool (*descend_together)(const NodePointers& nodes, std::uint32_t root, const RowBlock& block,
                           const std::uint64_t* missing, std::uint64_t& rows,
                           std::int32_t* reached);
  // Takes each row of kDescentRows / kSetRows sets from the inner node in `reached` to its leaf.
  bool (*descend_apart)(const NodePointers& nodes, const RowBlock& block, const std::uint64_t* rows,
                        std::int32_t* reached);
};
MEDFAST_KERNEL_TABLE(DescentKernels, descent_kernels)

}  // namespace medfast
