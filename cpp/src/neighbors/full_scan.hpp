// The cosine and Gower's distance, by measuring every row in float64.
//
// Neither suits the grid's boxes: Gower's leaves out other columns for each pair of rows, and rows
// cut to unit length are rounded, which parts those whose cosines are equal.
//
// A vector lane holds one row and adds its terms in column order, so every instruction set gives
// the same bits. Values are first multiplied by a power of two, which rounds nothing and keeps the
// sums in range.
#pragma once

#include <memory>

#include "neighbors/finder.hpp"

namespace medfast {

std::unique_ptr<Finder> cosine_scan(MatrixView<const double> rows, Job& job);

std::unique_ptr<Finder> gower_scan(MatrixView<const double> rows,
                                   std::span<const bool> is_categorical, Job& job);

}  // namespace medfast
