// The search for the card of least cost: its log loss with a ridge penalty, plus its price.
//
// Conditions are first added one by one, with free coefficients. Then each in turn is taken out,
// and the best replacement looked for, until no exchange, removal or addition helps. A change is
// judged by the cost of the card in whole points. The free fit bounds that from below, so most
// changes are refused without rounding.
//
// Replacements are shortlisted by Rao's score test: the gain that one Newton step promises, with
// the other coefficients free to move. Its sums over a condition's rows come from one table of
// weights by bin and cell, so a pass over a column ranks all its cut-offs, and a cut-off that says
// the same as a condition on the card promises nothing. On a wide table each pass also drops the
// columns that promise least.
#pragma once

#include "points/cells.hpp"

namespace medfast::points {

struct Card {
  std::vector<Condition> conditions = {};
  // None is 0.
  std::vector<int> points = {};
  double intercept = 0, per_point = 0;
  // The penalised log loss, without the price.
  double loss = 0;
};

struct CardLimits {
  size_t max_items;
  int max_points;
};

// `blank` is the card with no conditions.
Card search_cards(const ConditionTable& table, const Cohort& cohort, const Card& blank,
                  CardLimits limits, Job& job);

}  // namespace medfast::points
