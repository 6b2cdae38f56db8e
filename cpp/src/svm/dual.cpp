#include "svm/dual.hpp"

namespace medfast::svm {

std::vector<Variable*> pointers_to(std::span<Variable> variables) {
  std::vector<Variable*> pointers(variables.size());
  std::ranges::transform(variables, pointers.begin(), [](Variable& each) { return &each; });
  return pointers;
}

std::vector<const double*> rows_of(Variables variables) {
  std::vector<const double*> rows(variables.size());
  std::ranges::transform(variables, rows.begin(), &Variable::row);
  return rows;
}

std::size_t add_violators(std::span<Variable*> variables, std::size_t n_chosen,
                          std::size_t n_each) {
  n_chosen += bring_forward(variables.subspan(n_chosen), n_each,
                            [](const Variable& each) { return each.rise_gain(); });
  return n_chosen + bring_forward(variables.subspan(n_chosen), n_each,
                                  [](const Variable& each) { return each.fall_gain(); });
}

Snapshot::Snapshot(Variables variables) {
  betas_.reserve(variables.size());
  for (const Variable* variable : variables) betas_.emplace_back(variable, variable->beta);
}

bool Snapshot::update(Variables others, const KernelSpace& space) const {
  std::vector<const double*> centres;
  std::vector<double> changes;
  for (const auto& [variable, before] : betas_) {
    if (variable->beta == before) continue;
    centres.push_back(variable->row);
    changes.push_back(variable->beta - before);
  }
  if (centres.empty()) return false;
  const std::vector<double> sums = space.expand(rows_of(others), centres, changes);
  for (std::size_t index = 0; index < others.size(); ++index)
    others[index]->gradient -= sums[index];
  return true;
}

Objectives objectives(std::span<const Variable> variables, double intercept) {
  double alphas = 0, norm = 0, hinge = 0;
  for (const Variable& variable : variables) {
    alphas += variable.label * variable.beta;
    norm += variable.beta * (variable.label - variable.gradient);
    hinge += variable.cost() * std::max(variable.label * (variable.gradient - intercept), 0.0);
  }
  return {alphas - norm / 2, norm / 2 + hinge};
}

std::optional<double> mean_free_gradient(std::span<const Variable> variables) {
  double sum = 0, count = 0;
  for (const Variable& variable : variables) {
    if (!variable.is_free()) continue;
    sum += variable.gradient;
    ++count;
  }
  return count > 0 ? std::optional(sum / count) : std::nullopt;
}

}  // namespace medfast::svm
