// From decision values to probabilities.
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "svm/dual.hpp"

namespace medfast::svm {

struct Sigmoid {
  double slope, offset;
  double log_odds(double decision) const { return slope * decision + offset; }
};

inline double logistic(double log_odds) { return 1 / (1 + std::exp(-log_odds)); }

// Platt's scaling (1999): the logistic regression of the labels, with these weights, on
// decision values from machines that were fitted without them.
Sigmoid fit_sigmoid(std::span<const Variable> variables, std::span<const double> weights,
                    std::span<const double> decisions);

// The class probabilities that best agree with each pair's log-odds: the second method of Wu, Lin
// and Weng (2004). `scratch` is kept between calls.
void couple_pairs(std::span<const double> log_odds, std::span<double> probabilities,
                  std::vector<double>& scratch);

}  // namespace medfast::svm
