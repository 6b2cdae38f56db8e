// Covariance matrices, which are small, square and row-major.
#pragma once

#include <span>
#include <vector>

#include "medfast/hmm.hpp"
#include "runtime/parallel.hpp"

namespace medfast::hmm {

// Cholesky's L L', with nothing added to the diagonal: a density must be that of the given matrix.
class CovarianceFactor {
 public:
  CovarianceFactor(std::size_t size, CancellationPoll& poll)
      : size_(size), poll_(poll), lower_(size * size), inverse_(size * size) {}

  // Throws unless the matrix is positive definite.
  void factor(const double* matrix);
  // Whether it is well so: given all other dimensions, each keeps more variance than its
  // `floors` entry, and than rounding could have left it.
  bool factor_if_regular(const double* matrix, std::span<const double> floors);

  double lower(std::size_t row, std::size_t column) const { return lower_[row * size_ + column]; }
  // Of the inverse of L.
  double inverse(std::size_t row, std::size_t column) const {
    return inverse_[row * size_ + column];
  }
  double log_determinant() const;
  // -2 × the log-likelihood, up to a constant, of `count` points with this scatter about the mean.
  double deviance(const double* scatter, double count) const;

 private:
  bool try_to_factor(const double* matrix);

  const std::size_t size_;
  CancellationPoll& poll_;
  std::vector<double> lower_, inverse_;
};

// Adds to the diagonal of a singular matrix enough to make it regular.
void add_ridge(std::span<double> matrix, std::span<const double> floors);

// Where the covariance of a Gaussian starts. Gaussians are numbered as the rows of the means.
inline const double* covariance_of(std::span<const double> variances, const HmmShape& shape,
                                   std::size_t gaussian) {
  return &variances[gaussian / shape.n_sharing() * shape.covariance_size()];
}

// For diagonal and spherical covariances: which variance goes with this entry of the means.
inline std::size_t variance_index(const HmmShape& shape, std::size_t mean_index) {
  return shape.covariance == HmmCovariance::spherical ? mean_index / shape.n_features : mean_index;
}

}  // namespace medfast::hmm
