// The jobs of bench_interfaces.py through the public C++ headers. Each fits all rows, and predicts
// the first few.
#include <algorithm>
#include <array>
#include <medfast/bayes.hpp>
#include <medfast/cox.hpp>
#include <medfast/ensembles.hpp>
#include <medfast/hmm.hpp>
#include <medfast/linear.hpp>
#include <medfast/neighbors.hpp>
#include <medfast/network.hpp>
#include <medfast/points.hpp>
#include <medfast/svm.hpp>
#include <medfast/tree.hpp>
#include <memory>
#include <numeric>
#include <string_view>

namespace {

using namespace medfast;
using Rows = MatrixView<const double>;
using Labels = std::span<const std::int32_t>;
using Scores = MatrixView<double>;

constexpr std::size_t kClasses = 3;

// Two classes have one score, which goes beside a 0.
void curve_scores(const Curves& curves, Rows queries, Scores scores) {
  const CurvesView view{curves.intercepts, curves.slopes, curves.starts,
                        curves.knots,      curves.values, curves.missing};
  if (scores.n_columns > 2) return additive_scores(queries, view, scores);
  std::vector<double> log_odds(queries.n_rows);
  additive_scores(queries, view, {log_odds.data(), queries.n_rows, 1});
  for (std::size_t row = 0; row < queries.n_rows; ++row) scores.row(row)[1] = log_odds[row];
}

void logistic(Rows rows, Labels labels, Rows queries, Scores scores) {
  const std::array alpha{1.0};
  const LogisticOptions options{.search = {alpha}, .standardize = false};
  curve_scores(fit_logistic(rows, {labels, kClasses}, options).curves, queries, scores);
}

void additive(Rows rows, Labels labels, Rows queries, Scores scores) {
  const std::vector<std::int32_t> n_levels(rows.n_columns);
  curve_scores(fit_additive(rows, n_levels, {labels, kClasses}).curves, queries, scores);
}

void points(Rows rows, Labels labels, Rows queries, Scores scores) {
  const std::vector<std::int32_t> n_levels(rows.n_columns);
  curve_scores(fit_points(rows, n_levels, {labels}).curves, queries, scores);
}

void cox(Rows rows, Labels labels, Rows queries, Scores scores) {
  std::vector<double> times(rows.n_rows);
  std::iota(times.begin(), times.end(), 1.0);
  const std::array alpha{0.0};
  const CoxFit fit = fit_cox(rows, {times, labels}, {}, {.search = {alpha}});
  curve_scores(fit.model.curves, queries, scores);
}

void leaf_sums(const TreeEnsemble& trees, Rows queries, Scores scores) {
  const std::size_t n_nodes = trees.feature.size();
  const Rows values{trees.values.data(), n_nodes, trees.values.size() / n_nodes};
  sum_leaves(trees.nodes(), trees.roots, values, queries, scores);
}

void forest(Rows rows, Labels labels, Rows queries, Scores scores) {
  const auto is_categorical = std::make_unique<bool[]>(rows.n_columns);
  const TrainingTable table{rows, labels, kClasses, {is_categorical.get(), rows.n_columns}};
  const ForestOptions options{.n_trees = 10, .limits = {.max_features = 4}, .n_draws = rows.n_rows};
  leaf_sums(fit_forest(table, options), queries, scores);
}

void boosting(Rows rows, Labels labels, Rows queries, Scores scores) {
  const auto is_categorical = std::make_unique<bool[]>(rows.n_columns);
  const TrainingTable table{rows, labels, kClasses, {is_categorical.get(), rows.n_columns}};
  const Boosting fit = fit_boosting(table, {.n_rounds = 10});
  leaf_sums(fit, queries, scores);
  for (std::size_t at = 0; at < scores.size(); ++at)
    scores.data[at] += fit.intercepts[at % kClasses];
}

void knn(Rows rows, Labels labels, Rows queries, Scores scores) {
  const std::array<std::size_t, 1> k{5};
  NeighborIndex(rows, 2).vote(queries, k, {labels, kClasses}, {scores.data, scores.size()});
}

void bayes(Rows rows, Labels labels, Rows queries, Scores scores) {
  std::vector<double> means(kClasses * rows.n_columns), variances(means), priors(kClasses);
  const auto by_class = [&](auto& values) {
    return Scores{values.data(), kClasses, rows.n_columns};
  };
  fit_gaussians(rows, labels, by_class(means), by_class(variances));
  for (const std::int32_t label : labels) priors[label] += 1.0 / labels.size();
  NaiveBayesModel model{};
  model.priors = priors, model.means = by_class(means), model.variances = by_class(variances);
  naive_bayes_posteriors(model, queries, false, scores);
}

void tree(Rows rows, Labels labels, Rows queries, Scores scores) {
  const auto is_categorical = std::make_unique<bool[]>(rows.n_columns);
  const Tree fitted = fit_tree(rows, labels, kClasses, {is_categorical.get(), rows.n_columns});
  std::vector<std::int32_t> leaves(queries.n_rows);
  find_leaves(fitted.nodes(), queries, leaves);
  for (std::size_t row = 0; row < queries.n_rows; ++row) {
    std::copy_n(&fitted.class_counts[kClasses * leaves[row]], kClasses, scores.row(row));
  }
}

void mlp(Rows rows, Labels labels, Rows queries, Scores scores) {
  NetworkDesign design;
  design.hidden_sizes = {100}, design.n_classes = kClasses;
  NetworkTraining training;
  training.batch_size = 200, training.max_epochs = 3;
  training.learning_rate = 0.01, training.l2 = 1e-4;
  const TrainedNetworks nets = train_networks(rows, labels, design, training);
  std::vector<NetworkLayer<std::span<const double>>> layers;
  for (const auto& layer : nets.layers) layers.push_back({layer.weights, layer.biases});
  network_outputs(queries, design, layers, scores);
}

void svm(Rows rows, Labels labels, Rows queries, Scores scores) {
  const std::vector<double> ones(rows.n_rows, 1);
  SvmOptions options;
  options.kernel.gamma = svm_scale_gamma(rows, ones);
  const SvmFit fit = svm_fit(rows, labels, kClasses, ones, options);
  std::vector<double> vectors;
  for (const std::int32_t row : fit.support)
    vectors.insert(vectors.end(), rows.row(row), rows.row(row + 1));
  const std::size_t n_vectors = fit.support.size();
  const SvmModel model{options.kernel, {vectors.data(), n_vectors, rows.n_columns},
                       fit.n_support,  {fit.coefficients.data(), kClasses - 1, n_vectors},
                       fit.intercepts, {}};
  svm_predict(model, queries, SvmOutput::votes, scores);
}

// The labels are not used: the states take the classes' place.
void hmm(Rows rows, Labels, Rows queries, Scores scores) {
  const std::vector<std::int64_t> lengths(rows.n_rows / 100, 100);
  const Sequences data{{}, rows, lengths};
  HmmFitOptions options;
  options.tolerance = -1e300;
  const Hmm model =
      hmm_fit(hmm_random_starts(data, kClasses, rows.n_columns, 1e-3, 1, 0), data, options).model;
  const std::array length{static_cast<std::int64_t>(queries.n_rows)};
  std::array<double, 1> log_likelihood;
  hmm_posteriors(model, {{}, queries, length}, log_likelihood, scores);
}

}  // namespace

// Writes n_queries × n_classes scores, of which the highest is the prediction.
extern "C" void fit_and_predict(const char* family, const double* rows, const std::int32_t* labels,
                                int n_rows, int n_columns, double* scores, int n_queries,
                                int n_classes) {
  using Job = void (*)(Rows, Labels, Rows, Scores);
  constexpr std::pair<std::string_view, Job> kJobs[] = {
      {"logistic", logistic}, {"additive", additive}, {"points", points}, {"cox", cox},
      {"forest", forest},     {"boosting", boosting}, {"knn", knn},       {"bayes", bayes},
      {"tree", tree},         {"mlp", mlp},           {"svm", svm},       {"hmm", hmm}};
  const auto size = [](int count) { return static_cast<std::size_t>(count); };
  for (const auto& [name, job] : kJobs) {
    if (name != family) continue;
    job({rows, size(n_rows), size(n_columns)}, {labels, size(n_rows)},
        {rows, size(n_queries), size(n_columns)}, {scores, size(n_queries), size(n_classes)});
  }
}
