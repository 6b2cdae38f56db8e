// A column's rows in order of value.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "medfast/runtime.hpp"
#include "runtime/buffer.hpp"
#include "runtime/parallel.hpp"

namespace medfast {

// Equal values share a rank. Missing values come last.
struct RankedRow {
  static constexpr std::uint32_t kMissing = UINT32_MAX;
  std::uint32_t row;
  std::uint32_t rank;
};

// Holds one thread's scratch space.
class alignas(64) ColumnSorter {
 public:
  struct Item {
    // An integer that sorts as the value does.
    std::uint64_t key;
    std::uint32_t row;

    static std::uint64_t key_of(double value) {
      const auto bits = std::bit_cast<std::int64_t>(value + 0.0);  // turns -0 into 0
      return static_cast<std::uint64_t>(bits ^ ((bits >> 63) | INT64_MIN));
    }
    double value() const { return std::bit_cast<double>(key >> 63 ? key ^ (1ull << 63) : ~key); }
  };

  // The values that are not missing, valid until the next call.
  std::span<const Item> sort_known(MatrixView<const double> rows, std::size_t column, Job& job);

  // All the rows. Returns the number of values that are not missing.
  std::size_t sort(MatrixView<const double> rows, std::size_t column, std::span<RankedRow> sorted,
                   Job& job);

 private:
  static void radix_sort(std::span<Item> items, Item* spare, Job& job);

  Buffer<Item> items_, spare_;
};

// A cut with low <= cut < high, halfway unless the two are neighbouring doubles.
inline double cut_between(double low, double high) {
  const double middle = low / 2 + high / 2;
  return middle >= low && middle < high ? middle : low;
}

}  // namespace medfast
