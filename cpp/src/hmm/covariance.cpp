#include "hmm/covariance.hpp"

#include <cmath>
#include <numeric>

#include "runtime/check.hpp"

namespace medfast::hmm {
namespace {

// Above this, whitening the largest value does not overflow.
constexpr double kLeastPivot = 1e-250;
// A variance that is a smaller part of its diagonal entry has lost most of its digits.
constexpr double kRegularFraction = 1e-12;
// The ridge, as a multiple of the least variance that is regular.
constexpr double kRidge = 1e3;

double least_regular(double diagonal, double floor) {
  return std::max({kLeastPivot, floor, kRegularFraction * diagonal});
}

}  // namespace

void CovarianceFactor::factor(const double* matrix) {
  require(try_to_factor(matrix), "the covariance matrices (covars_) must be positive definite");
}

bool CovarianceFactor::factor_if_regular(const double* matrix, std::span<const double> floors) {
  if (!try_to_factor(matrix)) return false;
  // The pivots would not do: several that are only small can together make a matrix singular.
  for (std::size_t column = 0; column < size_; ++column) {
    double precision = 0;
    for (std::size_t row = column; row < size_; ++row) {
      precision += inverse(row, column) * inverse(row, column);
    }
    if (!(1 / precision > least_regular(matrix[column * size_ + column], floors[column])))
      return false;
  }
  return true;
}

bool CovarianceFactor::try_to_factor(const double* matrix) {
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
    if (!(pivot > kLeastPivot && std::isfinite(pivot))) return false;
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
    double& diagonal = matrix[row * floors.size() + row];
    diagonal += kRidge * least_regular(diagonal, floors[row]);
  }
}

}  // namespace medfast::hmm
