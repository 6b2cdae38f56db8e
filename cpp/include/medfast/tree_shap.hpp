// Each column's part in what trees give for a row: its Shapley value (TreeSHAP).
#pragma once

#include <cstdint>
#include <span>

#include "medfast/tree.hpp"

namespace medfast {

// Shares out what sum_leaves gives for the same arguments, with an output for each of `expected`.
//
// A set of columns is worth the trees' mean result when only those columns are known: at a node
// that tests another, the row goes to every child in proportion to `node_weights`. `expected` is
// the worth of no column. `contributions` is rows x (columns x outputs), and for each output a
// row's contributions add up to its sum less `expected`. They do not depend on the other rows.
void tree_shap(const TreeNodes& nodes, std::span<const std::int32_t> roots,
               MatrixView<const double> values, std::span<const double> node_weights,
               MatrixView<const double> rows, std::span<double> expected,
               MatrixView<double> contributions, const Execution& execution = {});

}  // namespace medfast
