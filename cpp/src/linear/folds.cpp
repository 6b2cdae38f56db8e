#include "linear/folds.hpp"

#include <cmath>
#include <tuple>

#include "linear/leave_one_out.hpp"
#include "runtime/check.hpp"

namespace medfast::linear {
namespace {

constexpr size_t kDefaultFolds = 5, kMostFolds = 1000;
// So many left-out patients, besides those of the largest class, settle one penalty well enough.
constexpr size_t kEnoughEvents = 1000;

Vector mixtures(const Design& design, Job& job) {
  const Slots& slots = design.slots();
  Vector shares(design.n_columns()), mixed(slots.size());
  for (size_t j = 0; j < shares.size(); ++j) shares[j] = std::sin(1.0 + j * j);
  job.parallel_for(slots.n_blocks(), job.threads_for(1.0 * shares.size() * mixed.size()),
                   [&](size_t index, int) {
                     Buffer<double> scratch;
                     const Block block{design.block(index, scratch), shares.size(),
                                       slots.length(index), design.stride()};
                     block.score(shares.data(), 1, {}, &mixed[slots.first(index)]);
                   });
  return mixed;
}

std::vector<std::int32_t> deal(const Problem& problem, size_t n_asked, Job& job) {
  struct Patient {
    std::int32_t label;
    double mixture;
    size_t first, end;
  };
  const Sample& sample = problem.sample;
  const Vector mixed = mixtures(problem.design, job);
  std::vector<Patient> patients;
  for (size_t slot = 0; slot < mixed.size(); ++slot) {
    if (sample.slots.rows[slot] < 0) continue;
    if (slot == 0 || sample.patients.empty() ||
        sample.patients[slot] != sample.patients[slot - 1]) {
      patients.push_back({0, 0, slot, slot});
    }
    Patient& patient = patients.back();
    patient = {std::max(patient.label, sample.labels[slot]), patient.mixture + mixed[slot],
               patient.first, slot + 1};
  }
  std::ranges::stable_sort(patients, {},
                           [](const Patient& one) { return std::tie(one.label, one.mixture); });
  std::vector<size_t> class_sizes(sample.class_weights.size());
  for (const Patient& patient : patients) ++class_sizes[patient.label];
  const size_t n_events = patients.size() - std::ranges::max(class_sizes);
  const size_t n_folds = n_asked > 0 ? n_asked : kDefaultFolds;

  std::vector<std::int32_t> folds(mixed.size(), -1);
  for (size_t place = 0; place < patients.size(); ++place) {
    const size_t fold = place % n_folds;
    if (n_asked == 0 && fold * n_events >= kEnoughEvents * n_folds) continue;
    std::fill(folds.begin() + patients[place].first, folds.begin() + patients[place].end,
              static_cast<std::int32_t>(fold));
  }
  return folds;
}

void keep_lone_classes(const Sample& sample, std::vector<std::int32_t>& folds) {
  std::vector<std::int32_t> least(sample.class_weights.size(), INT32_MAX), most(least.size(), -1);
  for (size_t slot = 0; slot < folds.size(); ++slot) {
    if (sample.slots.rows[slot] < 0) continue;
    least[sample.labels[slot]] = std::min(least[sample.labels[slot]], folds[slot]);
    most[sample.labels[slot]] = std::max(most[sample.labels[slot]], folds[slot]);
  }
  for (size_t slot = 0; slot < folds.size(); ++slot) {
    if (least[sample.labels[slot]] == most[sample.labels[slot]]) folds[slot] = -1;
  }
}

}  // namespace

std::vector<std::int32_t> choose_folds(const Problem& problem, const Penalty& penalty,
                                       const PenaltySearch& search, Job& job) {
  require(search.n_folds != 1 && search.n_folds <= kMostFolds, "there must be 2 to 1000 folds");
  std::vector<std::int32_t> folds;
  if (!search.folds.empty()) {
    const auto [least, most] = std::ranges::minmax(search.folds);
    require(search.folds.size() == problem.sample.n_rows && least >= -1 &&
                most < std::int32_t{kMostFolds},
            "each row must have a fold from -1 to 999");
    folds = problem.sample.slots.gather(search.folds, -1, -1);
  } else if (search.n_folds > 0 || !can_leave_one_out(problem, penalty)) {
    folds = deal(problem, search.n_folds, job);
  }
  keep_lone_classes(problem.sample, folds);
  return folds;
}

}  // namespace medfast::linear
