#pragma once

#include "medfast/tree.hpp"
#include "runtime/parallel.hpp"

namespace medfast {

// As sum_leaves, but a tree adds only to the rows whose bit is set in its row of `chosen`, which is
// trees x words. An empty `chosen` means all rows. The arrays' sizes are not checked.
void sum_chosen_leaves(const TreeNodes& nodes, std::span<const std::int32_t> roots,
                       MatrixView<const double> values, MatrixView<const double> rows,
                       MatrixView<const std::uint64_t> chosen, MatrixView<double> sums,
                       double share_of_job, Job& job);

}  // namespace medfast
