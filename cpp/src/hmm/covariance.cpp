#include "hmm/covariance.hpp"

#include <cmath>
#include <numeric>

#include "runtime/check.hpp"

namespace medfast::hmm {
namespace {

// Above this, whitening the largest value does not overflow.
constexpr double kLeastPivot = 1e-250;
// A pivot that is a smaller part of its diagonal entry has lost most of its digits.
constexpr double kRegularFraction = 1e-11;
// In floors. A ridged matrix is then regular even for a state with 50 times the data's variance.
constexpr double kRidge = 1e3;

}  // namespace

void CovarianceFactor::factor(const double* matrix) {
  require(try_to_factor(matrix, {}, 0),
          "the covariance matrices (covars_) must be positive definite");
}

bool CovarianceFactor::factor_if_regular(const double* matrix, std::span<const double> floors) {
  return try_to_factor(matrix, floors, kRegularFraction);
}

bool CovarianceFactor::try_to_factor(const double* matrix, std::span<const double> floors,
                                     double least_fraction) {
  for (std::size_t row = 0; row < size_; ++row) {
    poll_.spend(2 * row * row + 50);
    double *own = &lower_[row * size_], *inverse = &inverse_[row * size_];
    const auto remainder = [&](std::size_t column) {
      return matrix[row * size_ + column] -
             std::inner_product(own, own + column, &lower_[column * size_], 0.0);
    };
    for (std::size_t column = 0; column < row; ++column) {
      own[column] = remainder(column) / lower(column, column);
    }
    const double pivot = remainder(row);
    const double least = std::max({kLeastPivot, floors.empty() ? 0 : floors[row],
                                   least_fraction * matrix[row * size_ + row]});
    if (!(pivot > least && std::isfinite(pivot))) return false;
    own[row] = std::sqrt(pivot);

    std::fill_n(inverse, row, 0.0);
    inverse[row] = 1 / own[row];
    for (std::size_t earlier = 0; earlier < row; ++earlier) {
      const double multiple = own[earlier] * inverse[row];
      for (std::size_t column = 0; column <= earlier; ++column) {
        inverse[column] -= multiple * inverse_[earlier * size_ + column];
      }
    }
  }
  return true;
}

double CovarianceFactor::log_determinant() const {
  double sum = 0;
  for (std::size_t row = 0; row < size_; ++row) sum += 2 * std::log(lower(row, row));
  return sum;
}

double CovarianceFactor::deviance(const double* scatter, double count) const {
  double trace = 0;
  for (std::size_t row = 0; row < size_; ++row) {
    poll_.spend(2 * row * row);
    const double* whitener = &inverse_[row * size_];
    for (std::size_t at = 0; at <= row; ++at) {
      trace += whitener[at] *
               std::inner_product(whitener, whitener + row + 1, scatter + at * size_, 0.0);
    }
  }
  return trace + count * log_determinant();
}

void add_ridge(std::span<double> matrix, std::span<const double> floors) {
  for (std::size_t row = 0; row < floors.size(); ++row) {
    matrix[row * floors.size() + row] += kRidge * std::max(floors[row], kLeastPivot);
  }
}

}  // namespace medfast::hmm
