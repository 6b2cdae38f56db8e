// What every algorithm's interface shares: array views, threads, progress and cancellation.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string_view>

namespace medfast {

// A row-major matrix that the caller owns.
template <class T>
struct MatrixView {
  T* data = nullptr;
  std::size_t n_rows = 0;
  std::size_t n_columns = 0;

  std::size_t size() const { return n_rows * n_columns; }
  T* row(std::size_t index) const { return data + index * n_columns; }
  std::span<T> values() const { return {data, size()}; }
  operator MatrixView<const T>() const { return {data, n_rows, n_columns}; }
};

// How one call runs. Neither member changes its result.
struct Execution {
  // 0 means default_threads().
  int n_threads = 0;
  // Called on the caller's thread about every 20 ms with the fraction of the work that is done.
  // To cancel, throw from it: the call stops its threads and lets that exception out.
  std::function<void(double)> on_progress;
};

// All that this thread may use: the least of OpenMP's limits, the affinity mask, the CPU quota and
// limit_default_threads().
int default_threads();

// Caps default_threads() on every thread, where omp_set_num_threads() caps only its caller's.
void limit_default_threads(int limit);

// "avx512", "avx2", "baseline" or "neon": the processor's best, or lower where MEDFAST_ISA asks.
std::string_view instruction_set();

// Whether no value is NaN or infinite.
bool all_finite(std::span<const double> values);
bool all_finite(std::span<const double> values, const Execution& execution);

}  // namespace medfast
