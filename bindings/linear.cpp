#include "medfast/linear.hpp"

#include "binding.hpp"
#include "medfast/cox.hpp"
#include "medfast/points.hpp"

namespace medfast::bindings {
namespace {

using Doubles = Array<double>;
using Codes = Array<std::int32_t>;
template <class T>
using Optional = std::optional<Array<T>>;

template <class T>
std::span<const T> view_or_empty(const Optional<T>& array) {
  return array ? view(*array) : std::span<const T>();
}

// The arrays behind an Outcomes and a PenaltySearch, which the two fits share.
struct Training {
  Codes labels;
  std::size_t n_classes;
  Optional<double> weights, counts;
  Optional<std::int32_t> patients;
  Optional<double> offsets, alphas;
  Optional<std::int32_t> folds;
  std::size_t n_folds;

  Outcomes outcomes() const {
    return {view(labels),
            n_classes,
            view_or_empty(weights),
            view_or_empty(counts),
            view_or_empty(patients),
            view_or_empty(offsets)};
  }
  PenaltySearch search() const { return {view_or_empty(alphas), view_or_empty(folds), n_folds}; }
};

py::dict as_dict(const Curves& curves) {
  return py::dict("intercepts"_a = to_array(curves.intercepts),
                  "slopes"_a = to_array(curves.slopes), "starts"_a = to_array(curves.starts),
                  "knots"_a = to_array(curves.knots), "values"_a = to_array(curves.values),
                  "missing"_a = to_array(curves.missing));
}

py::dict as_dict(const PenalisedFit& fit) {
  return py::dict(**as_dict(fit.curves), "alpha"_a = fit.alpha, "alphas"_a = to_array(fit.alphas),
                  "deviances"_a = to_array(fit.deviances), "n_steps"_a = fit.n_steps,
                  "is_separated"_a = fit.convergence == Convergence::separated,
                  "is_unfinished"_a = fit.convergence == Convergence::out_of_steps);
}

py::dict logistic(const Doubles& rows, const Training& training, double l1_ratio, bool standardize,
                  const Optional<double>& penalty_factors, std::optional<int> n_threads) {
  const LogisticOptions options{training.search(), l1_ratio, standardize,
                                view_or_empty(penalty_factors)};
  return as_dict(run_native(n_threads, [&](const Execution& execution) {
    return fit_logistic(matrix(rows), training.outcomes(), options, execution);
  }));
}

py::dict cox(const Doubles& rows, const Doubles& times, const Codes& status,
             const Optional<double>& uncensored, const Optional<std::int32_t>& patients,
             const Doubles& alphas, double l1_ratio, bool standardize,
             const Optional<double>& penalty_factors, std::optional<int> n_threads) {
  const FollowUp follow_up{view(times), view(status), view_or_empty(uncensored)};
  const LogisticOptions options{
      {view(alphas)}, l1_ratio, standardize, view_or_empty(penalty_factors)};
  const CoxFit fit = run_native(n_threads, [&](const Execution& execution) {
    return fit_cox(matrix(rows), follow_up, view_or_empty(patients), options, execution);
  });
  py::dict fitted = as_dict(fit.model);
  fitted["times"] = to_array(fit.baseline.times);
  fitted["log_cumulative_hazards"] = to_array(fit.baseline.log_cumulative_hazards);
  return fitted;
}

py::dict additive(const Doubles& rows, const Codes& n_levels, const Training& training,
                  std::optional<int> n_threads) {
  return as_dict(run_native(n_threads, [&](const Execution& execution) {
    return fit_additive(matrix(rows), view(n_levels), training.outcomes(), execution);
  }));
}

py::dict points(const Doubles& rows, const Codes& n_levels, const Training& training,
                std::size_t max_items, int max_points, std::optional<int> n_threads) {
  const RiskScore score = run_native(n_threads, [&](const Execution& execution) {
    return fit_points(matrix(rows), view(n_levels), training.outcomes(), {max_items, max_points},
                      execution);
  });
  py::dict fitted = as_dict(score.curves);
  fitted["per_point"] = score.per_point;
  return fitted;
}

Doubles scores(const Doubles& rows, const Doubles& intercepts, const Doubles& slopes,
               const Codes& starts, const Doubles& knots, const Doubles& values,
               const Doubles& missing, std::optional<int> n_threads) {
  const CurvesView curves{view(intercepts), view(slopes), view(starts),
                          view(knots),      view(values), view(missing)};
  Doubles found({matrix(rows).n_rows, curves.intercepts.size()});
  run_native(n_threads, [&, out = mutable_matrix(found)](const Execution& execution) {
    additive_scores(matrix(rows), curves, out, execution);
  });
  return found;
}

Doubles platt(const Doubles& scores, const Codes& labels, const Optional<double>& weights,
              std::optional<int> n_threads) {
  return to_array(run_native(n_threads, [&](const Execution& execution) {
    return fit_platt(matrix(scores), view(labels), view_or_empty(weights), execution);
  }));
}

const Binding binding([](py::module_& module) {
  const auto none = py::none();
  py::class_<Training>(module, "LinearTraining")
      .def(py::init<Codes, std::size_t, Optional<double>, Optional<double>, Optional<std::int32_t>,
                    Optional<double>, Optional<double>, Optional<std::int32_t>, std::size_t>(),
           "labels"_a, "n_classes"_a, py::kw_only(), "weights"_a = none, "counts"_a = none,
           "patients"_a = none, "offsets"_a = none, "alphas"_a = none, "folds"_a = none,
           "n_folds"_a = 0);
  module.def("linear_fit_logistic", logistic, "rows"_a, "training"_a, "l1_ratio"_a = 0.0,
             "standardize"_a = true, "penalty_factors"_a = none, "n_threads"_a = 1);
  module.def("linear_fit_cox", cox, "rows"_a, "times"_a, "status"_a, "uncensored"_a, "patients"_a,
             "alphas"_a, "l1_ratio"_a, "standardize"_a, "penalty_factors"_a, "n_threads"_a);
  module.def("linear_fit_additive", additive, "rows"_a, "n_levels"_a, "training"_a, "n_threads"_a);
  module.def("linear_fit_points", points, "rows"_a, "n_levels"_a, "training"_a, "max_items"_a,
             "max_points"_a, "n_threads"_a);
  module.def("linear_scores", scores, "rows"_a, "intercepts"_a, "slopes"_a, "starts"_a, "knots"_a,
             "values"_a, "missing"_a, "n_threads"_a);
  module.def("linear_fit_platt", platt, "scores"_a, "labels"_a, "weights"_a = none,
             "n_threads"_a = 1);
});

}  // namespace
}  // namespace medfast::bindings
