"""How often the intervals of `--site`, `--split-at` and `--baseline` hold the truth.

    python -m bench.coverage.sites [--studies N] [--seed N] [--only TEXT]

Sites differ in their case mix, their prevalence and the strength of their predictors. A study draws
its sites from a population of 200, whose patients' true risks are known, and fits logistic
regression. The truth is what the model that `train` would save scores in that population; for one
site or for later rows, what the fit that was tested there scores on that population's patients.
"""

import argparse
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from scipy.stats import qmc

import medfast

WEIGHTS = np.array([1.0, 0.7, 0.5, 0.3, 0, 0])
COLUMNS = [f"x{number}" for number in range(len(WEIGHTS))]
N_POPULATION = 200
#: Evenly spread patients, so that a truth carries next to no sampling error of its own.
EVEN = qmc.MultivariateNormalQMC(0 * WEIGHTS, seed=0).random(2**13)
SCALES = {"auc": logit, "observed_expected": np.log}
SHOWN = {
    "auc": "AUC",
    "observed_expected": "O/E",
    "calibration_slope": "slope",
    "calibration_intercept": "intercept",
}


@dataclass(frozen=True)
class Site:
    mix: float = 0
    shift: float = 0
    strength: float = 1

    def patients(self, standard=EVEN):
        """Predictors and true risks, from standard normal predictors."""
        values = standard + self.mix
        return values, expit(self.shift - 1 + self.strength * values @ WEIGHTS)

    def table(self, n_rows, rng):
        values, risks = self.patients(rng.normal(size=(n_rows, len(WEIGHTS))))
        return pd.DataFrame(values, columns=COLUMNS).assign(ill=(rng.random(n_rows) < risks) * 1)


def true_scores(predicted, risks, threshold=0.5):
    """Each metric's expected value for each row of these sites × patients."""
    ordered = np.take_along_axis(risks, predicted.argsort(axis=1), axis=1)
    wins = (ordered * ((1 - ordered).cumsum(axis=1) - (1 - ordered))).sum(axis=1)
    pairs = risks.sum(axis=1) * (1 - risks).sum(axis=1) - (risks * (1 - risks)).sum(axis=1)
    log_odds = logit(predicted)
    worth = risks - (1 - risks) * threshold / (1 - threshold)
    return {
        "auc": wins / pairs,
        "brier": ((predicted - risks) ** 2 + risks * (1 - risks)).mean(axis=1),
        "net_benefit": (worth * (predicted >= threshold)).mean(axis=1),
        "observed_expected": risks.sum(axis=1) / predicted.sum(axis=1),
        "calibration_slope": regress([log_odds, 0 * log_odds + 1], 0, risks),
        "calibration_intercept": regress([0 * log_odds + 1], log_odds, risks),
    }


def regress(terms, offset, risks):
    """The first coefficient of a logistic regression for each site, by Newton's method."""
    design = np.stack(terms, axis=1)
    point = np.zeros((len(design), 1, len(terms)))
    point[:, 0, 0] = len(terms) - 1  # a slope starts at 1, and an intercept at 0
    for _ in range(4):
        fitted = expit((point @ design)[:, 0] + offset)
        hessian = (design * (fitted * (1 - fitted))[:, None]) @ design.swapaxes(1, 2)
        step = np.linalg.solve(hessian, design @ (risks - fitted)[..., None])
        point += np.clip(step.swapaxes(1, 2), -1, 1)
    return point[:, 0, 0]


def predict(pipeline, values):
    flat = np.ascontiguousarray(values.reshape(-1, values.shape[-1]))
    return pipeline.predict_proba(flat)[:, 1].reshape(values.shape[:-1])


def train(table, **options):
    """The saved model's pipeline, and its study."""
    seen = []
    options |= {"model": "logistic", "positive": 1, "n_threads": 1, "on_comparison": seen.append}
    return medfast.train(table, "ill", **options).pipeline, seen[0]


def holds(estimate, truth):
    return np.mean((estimate.low <= truth) & (truth <= estimate.high))


def by_site(sizes, spread, n_studies, rng):
    """`spread` is the standard deviation of the sites' intercepts."""
    draws = rng.normal(size=(N_POPULATION, 3)) * spread
    sites = [Site(0.3 * mix, shift, np.exp(0.4 * strength)) for mix, shift, strength in draws]
    values, risks = map(np.array, zip(*(s.patients(EVEN[:256]) for s in sites), strict=True))
    for _ in range(n_studies):
        chosen = rng.choice(N_POPULATION, len(sizes), replace=False)
        tables = [sites[at].table(n, rng) for at, n in zip(chosen, sizes, strict=True)]
        table = pd.concat(part.assign(site=f"s{at:02}") for at, part in enumerate(tables))
        pipeline, study = train(table.reset_index(drop=True), site="site")
        predicted = predict(pipeline, values)
        each = true_scores(predicted, risks)
        overall = true_scores(predicted.reshape(1, -1), risks.reshape(1, -1))
        overall["auc"] = each["auc"].mean()
        first_values, first_risks = sites[chosen[0]].patients()
        first = true_scores(predict(study.pipelines[0], first_values)[None], first_risks[None])
        for name in SHOWN:
            pooled, scale = study.by_site.pooled[name], SCALES.get(name, np.asarray)
            mean = replace(pooled.mean, low=scale(pooled.mean.low), high=scale(pooled.mean.high))
            yield "all rows", name, holds(study.recommended_scores.metrics[name], overall[name])
            yield "one site", name, holds(study.by_site.sites[0].scores.metrics[name], first[name])
            yield "pooled", name, holds(mean, scale(each[name]).mean())
            yield "new site", name, holds(pooled.new_site, each[name])


def by_time(n_earlier, n_later, n_studies, rng):
    later = Site(0.2, -0.5, 0.8)
    values, risks = later.patients()
    for _ in range(n_studies):
        parts = Site().table(n_earlier, rng), later.table(n_later, rng)
        table = pd.concat(part.assign(year=2000 + at) for at, part in enumerate(parts))
        _, study = train(table.reset_index(drop=True), split_at="year=2001")
        truth = true_scores(predict(study.pipelines[0], values)[None], risks[None])
        for name in SHOWN:
            yield "later rows", name, holds(study.recommended_scores.metrics[name], truth[name])


def gain(n_rows, n_columns, n_studies, rng):
    values, risks = Site().patients()
    columns = COLUMNS[:n_columns]
    for _ in range(n_studies):
        table = Site().table(n_rows, rng)
        full, study = train(table, baseline=columns)
        small, _ = train(table[[*columns, "ill"]], folds=2)
        own, other = (
            true_scores(predict(model, inputs)[None], risks[None], study.baseline.threshold)
            for model, inputs in ((full, values), (small, values[:, :n_columns]))
        )
        for name, estimate in study.baseline.gain.items():
            truth = (own[name] - other[name]) * (-1 if name == "brier" else 1)
            yield "gain", name, holds(estimate, truth)
            yield "above 0", name, estimate.low > 0


SCENARIOS = {
    "4 alike sites of 200": (by_site, [200] * 4, 0),
    "4 unlike sites of 200": (by_site, [200] * 4, 0.6),
    "3 unlike sites of 1,000": (by_site, [1000] * 3, 0.6),
    "10 slightly unlike sites of 150": (by_site, [150] * 10, 0.25),
    "10 unlike sites of 40 to 800": (by_site, np.geomspace(40, 800, 10).astype(int), 0.6),
    "300 earlier rows, 100 later": (by_time, 300, 100),
    "1,000 earlier rows, 1,000 later": (by_time, 1000, 1000),
    "300 rows; the baseline lacks signal": (gain, 300, 1),
    "300 rows; the baseline has it all": (gain, 300, 4),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="the scenarios whose titles hold this text")
    arguments = parser.parse_args()
    for number, (title, (simulate, *shape)) in enumerate(SCENARIOS.items()):
        if arguments.only not in title:
            continue
        found = defaultdict(lambda: defaultdict(list))
        rng = np.random.default_rng([arguments.seed, number])
        for interval, name, held in simulate(*shape, arguments.studies, rng):
            found[interval][SHOWN.get(name, name)].append(held)
        for interval, metrics in found.items():
            shares = "  ".join(f"{name} {np.mean(held):.0%}" for name, held in metrics.items())
            print(f"{title:38}{interval:12}{shares}", flush=True)


if __name__ == "__main__":
    main()
