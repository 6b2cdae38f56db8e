#include "kernels/shap.hpp"

#include "kernels/row_sets.hpp"
#include "kernels/simd.hpp"

namespace medfast::MEDFAST_ISA {
namespace {

std::uint64_t rows_above(const double* column, double cut) {
  return rows_where(column, [=](Doubles value) { return value > cut; });
}

std::uint64_t rows_equal(const double* column, double wanted) {
  return rows_where(column, [=](Doubles value) { return value == wanted; });
}

// An edge as one vector of rows sees it.
class Lanes {
 public:
  MEDFAST_INLINE Lanes(const EdgeStep& step, std::size_t first)
      : is_following_(members(step.following, first)),
        is_arriving_(members(step.arriving, first)),
        share_(step.share) {}

  MEDFAST_INLINE Doubles factor(const EdgePoint& point) const {
    const Doubles elsewhere = xsimd::select(is_arriving_, Doubles(point.factor_leaving), share_);
    return xsimd::select(is_following_, Doubles(point.factor_following), elsewhere);
  }
  MEDFAST_INLINE Doubles credit(const EdgePoint& point) const {
    return xsimd::select(is_following_, Doubles(point.credit_following),
                         Doubles(point.credit_leaving));
  }
  MEDFAST_INLINE void pay(Doubles credit, double* credits) const {
    const Doubles due = xsimd::select(is_arriving_, credit, Doubles(0));
    (Doubles::load_aligned(credits) + due).store_aligned(credits);
  }

 private:
  using Mask = Doubles::batch_bool_type;

  static MEDFAST_INLINE Mask members(std::uint64_t set, std::size_t first) {
    return Mask::from_mask(set >> first & ((1u << Doubles::size) - 1));
  }

  Mask is_following_, is_arriving_;
  Doubles share_;
};

void descend(const EdgeStep& shared_step, const double* parent, double* child) {
  const EdgeStep step = shared_step;
  for (std::size_t first = 0; first < step.n_rows; first += Doubles::size) {
    const Lanes lanes(step, first);
    for (std::size_t point = 0, at = first; point < step.n_points; ++point, at += kSetRows) {
      (Doubles::load_aligned(parent + at) * lanes.factor(step.points[point]))
          .store_aligned(child + at);
    }
  }
}

// below(lanes, point, at) gives the sums under the edge.
template <class Below>
MEDFAST_INLINE void gather(const EdgeStep step, double* sums, double* credits, Below below) {
  for (std::size_t first = 0; first < step.n_rows; first += Doubles::size) {
    const Lanes lanes(step, first);
    Doubles credit(0);
    for (std::size_t point = 0, at = first; point < step.n_points; ++point, at += kSetRows) {
      const Doubles sum = below(lanes, step.points[point], at);
      credit += sum * lanes.credit(step.points[point]);
      (Doubles::load_aligned(sums + at) + sum).store_aligned(sums + at);
    }
    lanes.pay(credit, credits + first);
  }
}

void ascend(const EdgeStep& step, const double* child, double* parent, double* credits) {
  gather(step, parent, credits, [=](const Lanes&, const EdgePoint&, std::size_t at) {
    return Doubles::load_aligned(child + at);
  });
}

void visit_leaf(const EdgeStep& step, double value, const double* products, double* sums,
                double* credits) {
  gather(step, sums, credits, [=](const Lanes& lanes, const EdgePoint& point, std::size_t at) {
    return Doubles::load_aligned(products + at) * lanes.factor(point) * value;
  });
}

}  // namespace

constinit const ShapKernels shap_kernels = {rows_above, rows_equal, descend, ascend, visit_leaf};

}  // namespace medfast::MEDFAST_ISA
