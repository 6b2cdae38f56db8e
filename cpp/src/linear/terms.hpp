// How each column of a table enters an additive model.
//
// A measurement's curve has knots at its quantiles, and is a line plus a few waves: Legendre
// polynomials, the k-th of size k^-1.5. They run mostly over the values' ranks, so they bend where
// the patients are, however skewed the column, and they can be steep at the ends, where risk often
// is. With independent normal coefficients they make a smooth random curve, and a few of them do
// the work of a penalised spline with many more. Beyond the outer knots, which leave out the rarest
// values, the curve is level.
//
// A category has an effect for each level, and any column that has missing values an effect for
// those. Curves and levels average zero over the training rows, so what training never saw adds 0.
#pragma once

#include "linear/class_objective.hpp"

namespace medfast::linear {

// Neighbouring columns of the design whose coefficients share a prior variance.
struct Component {
  enum Kind { plain, waves };
  Kind kind;
  size_t size;
};

// A column's functions are tabulated at its entries: a measurement's knots, or a category's
// commonest levels, then one for the rarer levels together and one for those never seen. A
// constant column has one entry, and no function.
struct Term {
  size_t n_functions() const { return functions.size(); }
  size_t n_columns() const { return n_functions() + (missing_share > 0); }
  size_t n_entries() const { return functions.empty() ? 1 : functions[0].size(); }
  size_t entry_of(size_t knot) const { return entry_of_code.empty() ? knot : entry_of_code[knot]; }

  Vector knots;
  std::vector<std::uint32_t> entry_of_code;
  // Each function's value at each entry.
  std::vector<Vector> functions;
  size_t n_waves = 0;
  // Zero also if every value is missing.
  double missing_share = 0;
  // Entries x the design's columns, padded to whole vectors. A further entry is for missing values.
  Buffer<double> table;
};

// One for each column, with fewer waves where the model would have too many coefficients.
std::vector<Term> make_terms(MatrixView<const double> rows, std::span<const std::int32_t> n_levels,
                             const Sample& sample, Job& job);

// In the order of the design's columns, after the intercept.
std::vector<Component> components_of(const std::vector<Term>& terms);

// A Design::Fill.
void fill_terms(MatrixView<const double> rows, const Slots& slots, const std::vector<Term>& terms,
                size_t block, double* out, size_t stride);

// From scores x the design's columns.
Curves tabulate(const std::vector<Term>& terms, const Vector& coefficients, size_t n_scores);

}  // namespace medfast::linear
