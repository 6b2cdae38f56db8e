#include "medfast/hmm.hpp"

#include <numbers>
#include <numeric>
#include <stdexcept>

#include "table.hpp"

namespace medfast {
namespace {

double plain_forward(const Hmm& model, std::span<const std::int64_t> symbols) {
  const std::size_t n_states = model.n_states();
  std::vector<double> ahead = model.start;
  double log_likelihood = 0;
  for (const std::int64_t symbol : symbols) {
    std::vector<double> now = ahead;
    for (std::size_t i = 0; i < n_states; ++i)
      now[i] *= model.emission[i * model.n_features() + symbol];
    const double total = std::accumulate(now.begin(), now.end(), 0.0);
    log_likelihood += std::log(total);
    for (std::size_t j = 0; j < n_states; ++j) {
      ahead[j] = 0;
      for (std::size_t i = 0; i < n_states; ++i)
        ahead[j] += now[i] / total * model.transition[i * n_states + j];
    }
  }
  return log_likelihood;
}

}  // namespace

TEST_CASE("scores follow the forward recursion, and Baum-Welch never lowers them") {
  for (const std::size_t n_states : {1, 3, 19}) {
    for (const auto& lengths :
         {std::vector<std::int64_t>{1, 9, 4, 30, 2, 2, 7, 5, 11, 3, 6}, {5003}}) {
      Random random(n_states);
      std::vector<std::int64_t> symbols(std::accumulate(lengths.begin(), lengths.end(), 0));
      for (auto& symbol : symbols) symbol = random.below(5);
      const Sequences data{symbols, {}, lengths};
      const HmmFit fit = hmm_fit(hmm_random_starts(data, n_states, 5, 0, 2, 0), data);
      CHECK(fit.history.back() >= fit.history.front());

      std::vector<double> scores(lengths.size()), best_paths(lengths.size());
      std::vector<std::int64_t> states(symbols.size());
      hmm_viterbi(fit.model, data, best_paths, states);
      for (const auto arithmetic : {HmmArithmetic::scaled, HmmArithmetic::log}) {
        hmm_score(fit.model, data, scores, arithmetic);
        CHECK(scores.back() ==
              doctest::Approx(plain_forward(fit.model, std::span(symbols).last(lengths.back())))
                  .epsilon(1e-10));
        CHECK(best_paths.back() <= scores.back() + 1e-6);
      }
    }
  }
}

TEST_CASE("a Gaussian model's states are recovered from its own sample") {
  const Hmm truth{{0.5, 0.5}, {0.9, 0.1, 0.2, 0.8}, {}, {0, 0, 0, 9, 9, 9}, {1, 1, 1, 1, 1, 1}};
  Matrix values(301, 3), posteriors(301, 2);
  std::vector<std::int64_t> states(301), decoded(301), lengths{100, 201};
  hmm_sample(truth, std::nullopt, 0, states, {}, values.view());
  values(7, 1) = NAN;
  const Sequences data{{}, values.view(), lengths};
  const Hmm fitted = hmm_fit(std::span(&truth, 1), data).model;
  std::vector<double> scores(2);
  hmm_viterbi(fitted, data, scores, decoded);
  hmm_posteriors(fitted, data, scores, posteriors.view());
  CHECK(decoded == states);
  CHECK(posteriors(300, states[300]) == doctest::Approx(1));
}

TEST_CASE("every family is fitted from its own sample, and a long one at any thread count") {
  const auto with = [](Hmm model, HmmCovariance covariance,
                       HmmFamily family = HmmFamily::categorical) {
    model.start = {0.5, 0.5}, model.transition = {0.9, 0.1, 0.2, 0.8};
    model.covariance = covariance, model.discrete_family = family, model.n_trials = 20;
    return model;
  };
  using enum HmmCovariance;
  const std::vector<double> means{0, 0, 9, 9}, mixed{0, 0, 4, 0, 30, 30, 30, 34};
  const std::vector<double> matrices{2, 1, 1, 2, 1, -0.5, -0.5, 1}, weights{0.3, 0.7, 0.5, 0.5};
  for (const Hmm& truth :
       {with({{}, {}, {1, 9, 8, 2}, {}, {}}, diagonal, HmmFamily::poisson),
        with({{}, {}, {0.2, 0.8, 0.7, 0.3}, {}, {}}, diagonal, HmmFamily::multinomial),
        with({{}, {}, {}, means, {1, 2}}, spherical), with({{}, {}, {}, means, matrices}, full),
        with({{}, {}, {}, means, {2, 1, 1, 2}}, tied),
        with({{}, {}, {}, mixed, {1, 2, 1, 1}, weights}, spherical),
        with({{}, {}, {}, mixed, matrices, weights}, tied)}) {
    constexpr std::size_t kSteps = 17'000;
    Matrix values(kSteps, 2);
    std::vector<std::int64_t> states(kSteps), lengths{kSteps};
    hmm_sample(truth, std::nullopt, 0, states, {}, values.view());
    values(7, 1) = values(9, 0) = values(9, 1) = NAN;
    const Sequences data{{}, values.view(), lengths};
    const auto score = [&](const Hmm& model, HmmArithmetic arithmetic) {
      double log_likelihood = 0;
      hmm_score(model, data, {&log_likelihood, 1}, arithmetic);
      return log_likelihood;
    };
    const auto starts = hmm_random_starts(data, truth.shape(), 1e-3, 1, 0);
    HmmFitOptions options;
    options.max_iterations = 60;
    const HmmFit fit = hmm_fit(starts, data, options, {1, {}});
    const double exact = score(fit.model, HmmArithmetic::log);
    CHECK(fit.model.shape() == truth.shape());
    CHECK(exact > score(truth, HmmArithmetic::log));
    CHECK(score(fit.model, HmmArithmetic::scaled) == doctest::Approx(exact).epsilon(1e-12));
    CHECK(hmm_fit(starts, data, options, {3, {}}).history == fit.history);
  }
}

TEST_CASE("a missing value leaves the marginal density, and a singular matrix is refused") {
  Hmm model{{1}, {1}, {}, {0, 1}, {4, 3, 3, 9}, {}, HmmCovariance::full};
  const std::vector<double> values{NAN, 4};
  const std::vector<std::int64_t> lengths{1};
  const Sequences data{{}, {values.data(), 1, 2}, lengths};
  std::vector<double> score(1);
  hmm_score(model, data, score);
  CHECK(score[0] ==
        doctest::Approx(-0.5 - 0.5 * std::log(2 * std::numbers::pi * 9)).epsilon(1e-13));
  model.variances = {4, 6, 6, 9};
  CHECK_THROWS_AS(hmm_score(model, data, score), std::invalid_argument);
}

TEST_CASE("a layered model gets a second state for each step when answers go together") {
  const std::vector<std::int64_t> symbols{0, 2, 4, 1, 3, 5, 1, -1, 5};
  const std::vector<std::int32_t> repeats{300, 90, 10};
  const Hmm model = hmm_fit_layered({symbols.data(), 3, 3}, repeats).model;
  CHECK(model.n_states() == 6);
  const std::vector<std::int64_t> lengths{3, 3, 3};
  std::vector<double> scores(3);
  hmm_score(model, {symbols, {}, lengths}, scores);
  CHECK(std::exp(scores[0]) == doctest::Approx(0.75).epsilon(0.01));
  CHECK_THROWS_AS(hmm_fit_layered({symbols.data() + 1, 1, 3}, std::span(repeats).first(1)),
                  std::invalid_argument);
}

}  // namespace medfast
