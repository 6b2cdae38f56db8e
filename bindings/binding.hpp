// What every binding shares: arrays as views, and running without the GIL.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "medfast/runtime.hpp"

namespace medfast::bindings {

namespace py = pybind11;
using namespace py::literals;

// A file adds its functions to `_core` by defining one of these at namespace scope.
struct Binding {
  using Function = void (*)(py::module_&);
  explicit Binding(Function function) { all().push_back(function); }
  static std::vector<Function>& all() {
    static std::vector<Function> functions;
    return functions;
  }
};

// NumPy copies an argument that is not already contiguous, aligned and of this type.
template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast |
                                 py::detail::npy_api::NPY_ARRAY_ALIGNED_>;

template <class T>
std::span<const T> view(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
std::span<T> mutable_view(Array<T>& array) {
  return {array.mutable_data(), static_cast<std::size_t>(array.size())};
}

template <class T>
MatrixView<const T> matrix(const Array<T>& array) {
  if (array.ndim() != 2) throw py::value_error("expected an array with two dimensions");
  return {array.data(), static_cast<std::size_t>(array.shape(0)),
          static_cast<std::size_t>(array.shape(1))};
}

template <class T>
MatrixView<T> mutable_matrix(Array<T>& array) {
  const auto shape = matrix(array);
  return {array.mutable_data(), shape.n_rows, shape.n_columns};
}

template <class T>
Array<T> to_array(const std::vector<T>& values) {
  return Array<T>(static_cast<py::ssize_t>(values.size()), values.data());
}

// Lets arrays keep native memory alive, where a copy would take longer than Ctrl-C should.
template <class T>
py::capsule owner_of(std::unique_ptr<T> memory) {
  const py::capsule owner(memory.get(), [](void* owned) {
    std::default_delete<T>()(static_cast<std::remove_extent_t<T>*>(owned));
  });
  static_cast<void>(memory.release());
  return owner;
}

// The callback that `medfast.progress` set for this thread, or None.
py::object progress_callback();

// Calls work(execution) without the GIL, answering Ctrl-C and reporting progress meanwhile.
template <class Work>
auto run_native(std::optional<int> n_threads, Work&& work) {
  if (n_threads && *n_threads < 1) throw py::value_error("n_threads must be at least 1, or None");
  const Execution execution{n_threads.value_or(0), [](double done) {
                              py::gil_scoped_acquire gil;
                              if (PyErr_CheckSignals() != 0) throw py::error_already_set();
                              if (auto report = progress_callback(); !report.is_none())
                                report(done);
                            }};
  py::gil_scoped_release no_gil;
  return work(execution);
}

}  // namespace medfast::bindings
