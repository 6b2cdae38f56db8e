#include "points/cutoffs.hpp"

#include <array>
#include <cmath>

namespace medfast::points {
namespace {

// Where slices end, in thousandths of the weight.
constexpr auto kSliceEnds = [] {
  std::array<int, 47> ends = {0, 2, 5, 10};
  for (int slice = 1; slice < 40; ++slice) ends[slice + 3] = 25 * slice;
  for (int tail = 0; tail < 4; ++tail) ends[46 - tail] = 1000 - ends[tail];
  return ends;
}();
constexpr std::size_t kLowerQuartile = 13, kUpperQuartile = 33;
static_assert(kSliceEnds[kLowerQuartile] == 250 && kSliceEnds[kUpperQuartile] == 750);

// Those that a double holds exactly.
constexpr auto kPowersOfTen = [] {
  std::array<double, 23> powers = {1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

// digits * 10^exponent. With one rounding, it is the double that a reader makes of that number.
double decimal(double digits, int exponent) {
  const std::size_t size = std::abs(exponent);
  const double power = size < kPowersOfTen.size() ? kPowersOfTen[size] : std::pow(10.0, size);
  return exponent < 0 ? digits / power : digits * power;
}

Cutoff cutoff_of(std::int64_t digits, int exponent) {
  if (digits == 0) return {0, 0, INFINITY};
  for (; digits % 10 == 0; digits /= 10) ++exponent;
  const bool ends_in_five = digits % 5 == 0;
  int half_digits = -ends_in_five;
  for (std::int64_t rest = digits; rest != 0; rest /= 10) half_digits += 2;
  return {decimal(digits, exponent), std::max(half_digits, 2),
          decimal(ends_in_five ? 5 : 1, exponent)};
}

std::array<double, kSliceEnds.size()> quantiles(std::span<const ColumnSorter::Item> sorted,
                                                std::span<const double> weights) {
  double total = 0;
  for (const auto& item : sorted) total += weights[item.row];
  std::array<double, kSliceEnds.size()> found;
  std::size_t place = 0;
  double reached = weights[sorted[0].row];
  for (std::size_t end = 0; end < found.size(); ++end) {
    // The margin lets a sum that meets its aim exactly do so in any unit of weight.
    const double aim = total * kSliceEnds[end] / 1000 * (1 - 1e-12);
    while (reached < aim && place + 1 < sorted.size()) reached += weights[sorted[++place].row];
    found[end] = sorted[place].value();
  }
  return found;
}

}  // namespace

Cutoff roundest_between(double low, double high) {
  const double middle = low / 2 + high / 2;
  const double size = std::clamp(std::ceil(std::log10(high - low)), -300.0, 308.0);
  // The first step is at least the gap, so it has the only multiple of any greater step. The last
  // is at most the gap, so it has a multiple there unless a double has too few digits.
  const int top = static_cast<int>(size);
  for (const auto& [factor, exponent] : {std::pair(1, top), {5, top - 1}, {1, top - 1}}) {
    const double nearest = std::floor(middle / decimal(factor, exponent) + 0.5);
    if (std::abs(nearest) > 1e15) break;
    for (const double multiple : {nearest, nearest + 1}) {
      const double value = decimal(multiple * factor, exponent);
      if (low < value && value <= high) {
        return cutoff_of(static_cast<std::int64_t>(multiple) * factor, exponent);
      }
    }
  }
  return {high, kMostHalfDigits, INFINITY};  // no number here is round, so none is too fine
}

std::vector<Cutoff> round_cutoffs(std::span<const ColumnSorter::Item> sorted,
                                  std::span<const double> weights) {
  if (sorted.empty()) return {};
  const auto ends = quantiles(sorted, weights);
  const double least_step = ends[kUpperQuartile] / 10 - ends[kLowerQuartile] / 10;
  std::vector<Cutoff> cutoffs;
  cutoffs.reserve(ends.size());
  for (std::size_t slice = 1; slice < ends.size(); ++slice) {
    if (ends[slice - 1] == ends[slice]) continue;
    const Cutoff cutoff = roundest_between(ends[slice - 1], ends[slice]);
    if (cutoff.half_digits <= 2 || cutoff.step >= least_step * (1 - 1e-9)) {
      cutoffs.push_back(cutoff);
    }
  }
  return cutoffs;
}

}  // namespace medfast::points
