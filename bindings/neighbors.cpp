#include "medfast/neighbors.hpp"

#include "binding.hpp"

namespace medfast::bindings {
namespace {

// Keeps alive the array that the index views.
struct OwningIndex {
  Array<double> rows;
  NeighborIndex index;
};

template <class Distance>
OwningIndex build(const Array<double>& rows, Distance distance, std::optional<int> n_threads) {
  const auto training = matrix(rows);
  return {rows,
          run_native(n_threads, [&](auto& run) { return NeighborIndex(training, distance, run); })};
}

OwningIndex cosine(const Array<double>& rows, std::optional<int> n_threads) {
  return build(rows, CosineDistance{}, n_threads);
}

OwningIndex gower(const Array<double>& rows, const Array<bool>& is_categorical,
                  std::optional<int> n_threads) {
  return build(rows, GowerDistance{view(is_categorical)}, n_threads);
}

auto find(const OwningIndex& self, const Array<double>& rows, std::size_t k,
          std::optional<int> n_threads) {
  const auto queries = matrix(rows);
  Array<double> distances({queries.n_rows, k});
  Array<std::int64_t> indices({queries.n_rows, k});
  run_native(n_threads, [&, d = mutable_matrix(distances), i = mutable_matrix(indices)](auto& run) {
    self.index.find(queries, d, i, run);
  });
  return std::pair(distances, indices);
}

auto vote(const OwningIndex& self, const Array<double>& rows, const std::vector<std::size_t>& ks,
          const Array<std::int32_t>& labels, std::size_t n_classes, bool by_distance,
          std::optional<std::uint64_t> lot_seed, const Array<double>& counts,
          std::optional<int> n_threads) {
  const auto queries = matrix(rows);
  const NeighborVote rule{view(labels), n_classes, by_distance, lot_seed, view(counts)};
  Array<double> probabilities({ks.size(), queries.n_rows, n_classes});
  run_native(n_threads, [&, out = mutable_view(probabilities)](auto& run) {
    self.index.vote(queries, ks, rule, out, run);
  });
  return probabilities;
}

const Binding binding([](py::module_& module) {
  py::class_<OwningIndex>(module, "NeighborIndex")
      .def(py::init(&build<double>), "rows"_a, "p"_a, "n_threads"_a)
      .def_static("cosine", cosine, "rows"_a, "n_threads"_a)
      .def_static("gower", gower, "rows"_a, "is_categorical"_a, "n_threads"_a)
      .def("find", find, "queries"_a, "k"_a, "n_threads"_a)
      .def("vote", vote, "queries"_a, "ks"_a, "labels"_a, "n_classes"_a, "by_distance"_a,
           "lot_seed"_a, "counts"_a, "n_threads"_a);
});

}  // namespace
}  // namespace medfast::bindings
