#include "medfast/bayes.hpp"

#include <array>

#include "table.hpp"

namespace medfast {

TEST_CASE("naive Bayes follows Bayes' rule, skips NaN, and mixes densities") {
  Table train(301, 11, 3, 4);
  train(300, 2) = NAN;
  Matrix means(3, 11), variances(3, 11), posteriors(train.n_rows, 3);
  fit_gaussians(train.view(), train.labels, means.view(), variances.view());
  const std::array priors{0.2, 0.3, 0.5};
  NaiveBayesModel model{};
  model.priors = priors, model.means = means.view(), model.variances = variances.view();
  naive_bayes_posteriors(model, train.view(), true, posteriors.view());

  const auto log_joint = [&](std::size_t label) {
    double sum = std::log(priors[label]);
    for (std::size_t at = 0; at < 11; ++at) {
      if (at == 2) continue;
      sum -= (std::pow(train(300, at) - means(label, at), 2) / variances(label, at) +
              std::log(variances(label, at))) /
             2;
    }
    return sum;
  };
  CHECK(posteriors(300, 0) - posteriors(300, 2) == doctest::Approx(log_joint(0) - log_joint(2)));

  const std::array<std::int32_t, 2> columns{0, 1};
  const auto kernels =
      fit_kernel_densities(train.view(), train.labels, 3, columns, 7, std::nullopt);
  model.kernel_columns = columns, model.kernels = kernels;
  for (std::size_t label = 0; label < 3; ++label) variances(label, 0) = variances(label, 1) = 0;
  naive_bayes_posteriors(model, train.view(), false, posteriors.view());
  CHECK(train.accuracy(posteriors) > 0.97);
}

TEST_CASE("weighted batches add up, for Gaussians and for categories") {
  const double rows[] = {0, 1, 1, 0, 1}, weights[] = {3, 1, 2, 1, 4};
  const std::int32_t labels[] = {0, 0, 1, 1, 1}, columns[] = {0}, n_categories[] = {2};
  Matrix means(2, 1), variances(2, 1);
  std::vector<double> moments(6), counts(4), logarithms;
  for (const auto& [first, size] : {std::pair<std::size_t, std::size_t>{0, 3}, {3, 2}}) {
    const MatrixView<const double> batch{rows + first, size, 1};
    fit_gaussians(batch, {labels + first, size}, means.view(), variances.view(), {},
                  {{weights + first, size}, moments});
    logarithms =
        fit_category_log_probabilities(batch, {labels + first, size}, 2, columns, n_categories, 1,
                                       {}, {{weights + first, size}, counts});
  }
  CHECK(means(1, 0) == doctest::Approx(6.0 / 7));
  CHECK(variances(1, 0) == doctest::Approx(6.0 / 49));
  CHECK(counts == std::vector<double>{3, 1, 1, 6});

  const std::array priors{0.5, 0.5};
  NaiveBayesModel model{};
  model.priors = priors, model.categorical_columns = columns, model.n_categories = n_categories;
  model.category_log_probabilities = logarithms;
  std::vector<std::int32_t> classes(5);
  naive_bayes_classes(model, {rows, 5, 1}, classes);
  CHECK(classes == std::vector{0, 1, 1, 0, 1});
}

}  // namespace medfast
