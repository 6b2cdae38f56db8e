#include "linear/terms.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

#include "columns/sorted_column.hpp"
#include "linear/curves.hpp"
#include "runtime/check.hpp"

namespace medfast::linear {
namespace {

constexpr size_t kMostWaves = 8, kFewestWaves = 2;
// Waves are dropped to keep the coefficients within this number.
constexpr size_t kRoomyModel = 600;
// Rarer levels than so many get no effect of their own.
constexpr size_t kMostLevels = 100;
constexpr int kIntervals = 20;
// How much of a wave's phase is the value itself, not its rank. It lets a long tail bend too.
constexpr double kValueShare = 0.25;

// A column's distinct values, rising, with their weights.
struct Distribution {
  Vector values, weights;
  double total = 0;
  bool has_missing = false;
};

Distribution distribution_of(std::span<const ColumnSorter::Item> sorted, const Vector& weights,
                             size_t n_weighted) {
  Distribution found;
  found.values.reserve(sorted.size());
  found.weights.reserve(sorted.size());
  size_t n_known = 0;
  for (const auto& item : sorted) {
    const double weight = weights[item.row];
    if (weight == 0) continue;
    if (found.values.empty() || item.value() != found.values.back()) {
      found.values.push_back(item.value());
      found.weights.push_back(0);
    }
    found.weights.back() += weight;
    found.total += weight;
    ++n_known;
  }
  found.has_missing = n_known < n_weighted;
  return found;
}

Vector quantile_knots(const Distribution& column) {
  // The outer knots leave out two rows at each end, or more of a long table.
  const double tail = std::clamp(2.5 / column.total, 0.002, 0.05);
  Vector levels = {tail, std::max(tail, 0.025), 1 - std::max(tail, 0.025), 1 - tail}, knots;
  for (int step = 1; step < kIntervals; ++step) levels.push_back(1.0 * step / kIntervals);
  std::ranges::sort(levels);
  size_t place = 0;
  double reached = column.weights[0];
  for (const double level : levels) {
    while (place + 1 < column.values.size() && reached < (level - 1e-9) * column.total) {
      reached += column.weights[++place];
    }
    if (knots.empty() || knots.back() != column.values[place])
      knots.push_back(column.values[place]);
  }
  if (knots.size() < 3) {  // nearly all rows have one or two values, so the tails are all there is
    if (column.values.front() < knots.front()) knots.insert(knots.begin(), column.values.front());
    if (column.values.back() > knots.back()) knots.push_back(column.values.back());
  }
  return knots;
}

// Each knot's share of the rows, of which one between two knots counts partly for each.
Vector knot_shares(const Distribution& column, const Vector& knots) {
  Vector shares(knots.size());
  size_t place = 0;
  for (size_t knot = 0; knot + 1 < knots.size(); ++knot) {
    const double low = knots[knot], high = knots[knot + 1];
    double whole = 0, upper = 0;
    for (; place < column.values.size() && (column.values[place] < high || high == knots.back());
         ++place) {
      whole += column.weights[place];
      upper += column.weights[place] *
               share_of_way(low, high, std::clamp(column.values[place], low, high));
    }
    shares[knot] += (whole - upper) / column.total;
    shares[knot + 1] += upper / column.total;
  }
  return shares;
}

Vector centred(Vector values, const Vector& shares) {
  const double mean = dot(values, shares);
  for (double& value : values) value -= mean;
  return values;
}

Term measurement_term(const Distribution& column) {
  Term term;
  term.knots = quantile_knots(column);
  const Vector &knots = term.knots, shares = knot_shares(column, knots);
  const size_t n_knots = knots.size();
  Vector positions(n_knots), ranks(n_knots);
  for (size_t knot = 1; knot < n_knots; ++knot) {
    positions[knot] = share_of_way(knots.front(), knots.back(), knots[knot]);
    ranks[knot] = ranks[knot - 1] + (shares[knot - 1] + shares[knot]) / 2;
  }
  // The line rises by 1 over a standard deviation, or between a column's only two values.
  Vector line = centred(positions, shares);
  double variance = 0;
  for (size_t knot = 0; knot < n_knots; ++knot) variance += shares[knot] * line[knot] * line[knot];
  for (double& value : line) value /= n_knots > 2 ? std::sqrt(std::max(variance, 1e-12)) : 1;
  term.functions.push_back(std::move(line));

  term.n_waves = n_knots > 2 ? std::min(kMostWaves, n_knots - 1) : 0;
  Vector phases(n_knots), before(n_knots), wave(n_knots, 1);
  for (size_t knot = 0; knot < n_knots; ++knot) {
    phases[knot] = 2 * std::lerp(ranks[knot] / ranks.back(), positions[knot], kValueShare) - 1;
  }
  for (size_t k = 1; k <= term.n_waves; ++k) {
    for (size_t knot = 0; knot < n_knots; ++knot) {  // Bonnet's recursion
      before[knot] = ((2 * k - 1) * phases[knot] * wave[knot] - (k - 1) * before[knot]) / k;
    }
    wave.swap(before);
    Vector& function = term.functions.emplace_back(centred(wave, shares));
    for (double& value : function) value *= std::sqrt(2 * k + 1) / std::pow(k, 1.5);
  }
  return term;
}

// The difference between two levels has the same prior as that between a column's only two values.
Term category_term(const Distribution& column, size_t n_levels) {
  std::vector<size_t> commonest(column.values.size());
  std::iota(commonest.begin(), commonest.end(), size_t{0});
  std::ranges::stable_sort(commonest, std::greater(), [&](size_t i) { return column.weights[i]; });
  const bool is_pair = commonest.size() == 2;
  const size_t n_effects = is_pair ? 1 : std::min(commonest.size(), kMostLevels);
  const size_t rare = n_effects, unseen = n_effects + 1;

  Term term;
  term.knots.resize(n_levels);
  std::iota(term.knots.begin(), term.knots.end(), 0.0);
  term.entry_of_code.assign(n_levels, unseen);
  for (size_t rank = 0; rank < commonest.size(); ++rank) {
    term.entry_of_code[static_cast<size_t>(column.values[commonest[rank]])] = std::min(rank, rare);
  }
  const double height = is_pair ? 1 : 1 / std::numbers::sqrt2;
  for (size_t rank = 0; rank < n_effects; ++rank) {
    const double share = column.weights[commonest[rank]] / column.total;
    Vector& effect = term.functions.emplace_back(unseen + 1, -height * share);
    effect[rank] += height;
    effect[unseen] = 0;
  }
  return term;
}

Term make_term(const Distribution& column, std::int32_t n_levels, double total_weight) {
  if (column.values.empty()) return {};
  require(all_finite(column.values), "the input holds infinity");
  const auto is_code = [&](double x) { return x >= 0 && x < n_levels && x == std::floor(x); };
  require(n_levels == 0 || std::ranges::all_of(column.values, is_code),
          "a categorical column holds a value that is not one of its codes");
  Term term;
  if (column.values.size() > 1) {
    term = n_levels > 0 ? category_term(column, n_levels) : measurement_term(column);
  }
  if (column.has_missing) term.missing_share = std::max(1 - column.total / total_weight, 1e-16);
  return term;
}

void limit_waves(std::vector<Term>& terms, size_t n_scores) {
  for (size_t limit = kMostWaves; limit > kFewestWaves; --limit) {
    size_t n_columns = 1;
    for (const Term& term : terms) n_columns += term.n_columns();
    if (n_columns * n_scores <= kRoomyModel) return;
    for (Term& term : terms) {
      if (term.n_waves < limit) continue;
      term.functions.pop_back();
      --term.n_waves;
    }
  }
}

void write_table(Term& term) {
  const size_t width = round_up(term.n_columns(), kLanes), missing = term.n_entries();
  term.table.assign((missing + 2) * width, 0.0);  // interpolation reads one entry further
  for (size_t entry = 0; entry <= missing; ++entry) {
    double* values = term.table.data() + entry * width;
    for (const Vector& function : term.functions) *values++ = entry < missing ? function[entry] : 0;
    if (term.missing_share > 0) *values = (entry == missing) - term.missing_share;
  }
}

// Replaces values by their positions among the entries of the term's table.
void find_positions(const Term& term, std::span<double> values) {
  if (term.entry_of_code.empty() && !term.knots.empty()) {
    return linear_kernels().locate(term.knots.data(), term.knots.size(), values.size(),
                                   values.data());
  }
  for (double& value : values) {
    value = std::isnan(value)    ? term.n_entries()
            : term.knots.empty() ? 0
                                 : term.entry_of_code[static_cast<size_t>(value)];
  }
}

}  // namespace

std::vector<Term> make_terms(MatrixView<const double> rows, std::span<const std::int32_t> n_levels,
                             const Sample& sample, Job& job) {
  Vector weights(rows.n_rows);
  for (size_t slot = 0; slot < sample.slots.size(); ++slot) {
    if (sample.slots.rows[slot] >= 0) weights[sample.slots.rows[slot]] = sample.weights[slot];
  }
  const size_t n_weighted = rows.n_rows - std::ranges::count(weights, 0.0);
  std::vector<Term> terms(rows.n_columns);
  const int n_threads = job.threads_for(40.0 * rows.size());
  std::vector<ColumnSorter> sorters(n_threads);
  job.parallel_for(rows.n_columns, n_threads, [&](size_t j, int thread) {
    const auto column =
        distribution_of(sorters[thread].sort_known(rows, j, job), weights, n_weighted);
    terms[j] = make_term(column, n_levels[j], sample.total_weight);
  });
  limit_waves(terms, sample.n_scores());
  std::ranges::for_each(terms, write_table);
  return terms;
}

std::vector<Component> components_of(const std::vector<Term>& terms) {
  std::vector<Component> components;
  for (const Term& term : terms) {
    components.push_back({Component::plain, term.n_functions() - term.n_waves});
    components.push_back({Component::waves, term.n_waves});
    components.push_back({Component::plain, term.missing_share > 0});
  }
  std::erase_if(components, [](const Component& component) { return component.size == 0; });
  return components;
}

void fill_terms(MatrixView<const double> rows, const Slots& slots, const std::vector<Term>& terms,
                size_t block, double* out, size_t stride) {
  const size_t length = slots.length(block);
  const std::int32_t* row_of = &slots.rows[slots.first(block)];
  std::fill_n(out, length, 1.0);
  out += stride;
  Buffer<double> values(length);
  for (size_t j = 0; j < terms.size(); ++j) {
    const Term& term = terms[j];
    for (size_t i = 0; i < length; ++i) values[i] = row_of[i] < 0 ? NAN : rows.row(row_of[i])[j];
    find_positions(term, values);
    const FunctionTable table{term.table.data(), term.n_columns(),
                              round_up(term.n_columns(), kLanes)};
    linear_kernels().interpolate(table, values.data(), length, out, stride);
    out += term.n_columns() * stride;
  }
}

Curves tabulate(const std::vector<Term>& terms, const Vector& coefficients, size_t n_scores) {
  const size_t n_columns = coefficients.size() / n_scores;
  Curves curves;
  curves.starts = {0};
  for (size_t k = 0; k < n_scores; ++k) curves.intercepts.push_back(coefficients[k * n_columns]);
  size_t first = 1;
  for (const Term& term : terms) {
    curves.knots.insert(curves.knots.end(), term.knots.begin(), term.knots.end());
    curves.starts.push_back(static_cast<std::int32_t>(curves.knots.size()));
    for (size_t knot = 0; knot < term.knots.size(); ++knot) {
      for (size_t k = 0; k < n_scores; ++k) {
        const double* own = &coefficients[k * n_columns + first];
        double value = 0;
        for (const Vector& function : term.functions)
          value += *own++ * function[term.entry_of(knot)];
        curves.values.push_back(value);
      }
    }
    first += term.n_columns();
    for (size_t k = 0; k < n_scores; ++k) {
      const double effect = term.missing_share > 0 ? coefficients[k * n_columns + first - 1] : 0;
      curves.missing.push_back(effect);
      curves.intercepts[k] -= effect * term.missing_share;
    }
  }
  return curves;
}

}  // namespace medfast::linear
