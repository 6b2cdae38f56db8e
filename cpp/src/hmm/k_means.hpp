// k-means for the start of a fit: a few steps on a few points.
#pragma once

#include <vector>

#include "runtime/parallel.hpp"
#include "runtime/random.hpp"

namespace medfast::hmm {

// `points` are rows of `n_columns` numbers, and so are the centres. With `n_parts` above 1 each
// cluster is clustered again, and the centres of its parts take the place of its own.
std::vector<double> k_means(std::span<const double> points, std::size_t n_columns,
                            std::size_t n_clusters, std::size_t n_parts, Random& random, Job& job);

}  // namespace medfast::hmm
