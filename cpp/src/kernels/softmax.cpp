#include "kernels/softmax.hpp"

#include "kernels/exponential.hpp"

namespace medfast::MEDFAST_ISA {
namespace {

void softmax(double* scores, std::size_t n_classes, std::size_t stride, std::size_t n_rows,
             bool as_logarithms) {
  for (double* first = scores; first < scores + n_rows; first += Doubles::size) {
    Doubles top;
    const Doubles total =
        softmax_denominator(first, n_classes, stride, top, [=](Doubles gap, double* at) {
          const Doubles power = exp_or_zero(gap);
          (as_logarithms ? gap : power).store_unaligned(at);
          return power;
        });
    const Doubles change = as_logarithms ? xsimd::log(total) : 1.0 / total;
    for (std::size_t label = 0; label < n_classes; ++label) {
      const Doubles value = Doubles::load_unaligned(first + label * stride);
      (as_logarithms ? value - change : value * change).store_unaligned(first + label * stride);
    }
  }
}

}  // namespace

constinit const SoftmaxKernels softmax_kernels = {softmax};

}  // namespace medfast::MEDFAST_ISA
