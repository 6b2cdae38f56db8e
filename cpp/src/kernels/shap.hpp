// The steps of TreeSHAP along one edge, for a set of rows. tree/shap.cpp states the method.
//
// A panel holds a number for each quadrature point and row: points x kSetRows, aligned.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/descent.hpp"
#include "runtime/isa.hpp"

namespace medfast {

// What an edge does at one point, to the rows that follow it and to those that leave the path here.
struct EdgePoint {
  double factor_following, factor_leaving, credit_following, credit_leaving;
};

struct EdgeStep {
  const EdgePoint* points;
  std::size_t n_points, n_rows;
  // The rows that meet the path's conditions on the edge's column, with and without its own.
  std::uint64_t following, arriving;
  // The factor of the rows that had left before. They get no credit.
  double share;
};

struct ShapKernels {
  // Of an aligned column of kSetRows values.
  std::uint64_t (*rows_above)(const double* column, double cut);
  std::uint64_t (*rows_equal)(const double* column, double value);
  // The panel of the child's products, from its parent's.
  void (*descend)(const EdgeStep& step, const double* parent, double* child);
  // Adds the child's panel of sums to its parent's, and the edge's credit to kSetRows `credits`.
  void (*ascend)(const EdgeStep& step, const double* child, double* parent, double* credits);
  // Both of those, for an edge to a leaf with this value.
  void (*visit_leaf)(const EdgeStep& step, double value, const double* products, double* sums,
                     double* credits);
};
MEDFAST_KERNEL_TABLE(ShapKernels, shap_kernels)

}  // namespace medfast
