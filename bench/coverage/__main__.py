"""Measure by simulation how often noise wins, and how often the 95% intervals hold the truth.

    python -m bench.coverage [--runs 300] [--seed 0]

Each run draws a table from a known population and runs a real study on it, with five families of
model. Its columns are normal, skewed or half categorical, and it has 3, 5 or 10 folds, each by
turns. The truth is what a model that was fitted on the whole table scores on many new patients.
"""

import argparse
import itertools
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
import pandas as pd

from medfast.data.dataset import Dataset
from medfast.data.outcome import Outcome
from medfast.data.schema import Feature, Schema
from medfast.options import StudyOptions
from medfast.stats.metrics import METRICS
from medfast.stats.predictions import Predictions
from medfast.stats.ranking import NULL_MODEL, rank
from medfast.study.cross_validation import cross_validate
from medfast.study.design import design_study
from medfast.study.executor import Executor
from medfast.study.final_fit import FinalFit
from medfast.study.protocol import learners_of, scheme_of
from medfast.study.thread_limits import thread_limit
from medfast.study.verdict import beats_null_model

N_COLUMNS, N_NEW = 10, 6000
FAMILIES = ("logistic", "tree", "forest", "boosting", "mlp")
SETTINGS = list(itertools.product(("normal", "skewed", "categorical"), (3, 5, 10)))
SHOWN = ("accuracy", "sensitivity", "specificity", "brier", "log_loss", "calibration_slope")
SHOWN += ("calibration_intercept",)


class Population(NamedTuple):
    n_patients: int
    n_events: int
    separation: float
    visits: int = 1

    @property
    def title(self) -> str:
        visits = f" × {self.visits} rows" if self.visits > 1 else ""
        strength = {0: "noise", 0.9: "weak", 1.5: "good", 3.4: "near perfect"}[self.separation]
        return f"{strength}, {self.n_events} of {self.n_patients:,}{visits}"

    def draw(self, rng: np.random.Generator, kind: str, n_patients: int, visits: int) -> Dataset:
        n_events = self.n_events * n_patients // self.n_patients
        patients = np.arange(n_patients, dtype=np.int32).repeat(visits)
        labels = (patients < n_events).astype(np.int32)
        X = 0.9 * rng.normal(size=(n_patients, N_COLUMNS))[patients]
        X += 0.19**0.5 * rng.normal(size=X.shape)
        X[:, :4] += self.separation / 2 * labels[:, None]
        categories = [None] * N_COLUMNS
        if kind == "skewed":
            X = np.exp(X)
        elif kind == "categorical":
            X[:, ::2] = np.digitize(X[:, ::2], [-0.5, 0.5, 1.5])
            categories[::2] = [list("abcd")] * (N_COLUMNS // 2)
        schema = Schema([Feature(f"x{at}", levels) for at, levels in enumerate(categories)])
        return Dataset(schema, X, Outcome(labels, ["0", "1"], 1), patients if visits > 1 else None)


NOISE = [
    Population(n_patients, n_events, 0)
    for n_patients, n_events in [(1000, 2), (300, 3), (300, 5), (200, 10), (200, 20), (100, 50)]
]
SIGNAL = [
    Population(300, 2, 1.5),
    Population(300, 5, 1.5),
    Population(100, 12, 1.5),
    Population(100, 40, 0.9),
    Population(300, 90, 1.5),
    Population(150, 45, 3.4),
    Population(40, 20, 1.5, 5),
    Population(1000, 200, 1.5),
]


def simulate(population: Population, number: int, seed: int):
    """One study's cross-validation, and each model's true metrics."""
    rng = np.random.default_rng([seed, number, *population[:2], int(10 * population.separation)])
    kind, n_folds = SETTINGS[number % len(SETTINGS)]
    data = population.draw(rng, kind, population.n_patients, population.visits)
    n_new = max(N_NEW, 100 * population.n_patients // population.n_events)
    new = population.draw(rng, kind, n_new, 1)
    options = StudyOptions(FAMILIES, n_folds, seed=int(rng.integers(2**31)))
    learners, truths = learners_of(options), {}
    with thread_limit(1), Executor(1) as executor:
        design = design_study(data, scheme_of(options, data), options, executor, whole=True)
        finals = {entry.name: FinalFit(entry.name, learners, design, options) for entry in learners}
        executor.submit(task for final in finals.values() for task in final.tasks)
        validation = cross_validate(design, learners, options, executor)
        executor.wait()
        for name, final in finals.items():
            risks = final.result().pipeline.predict_proba(new.values)
            rows = Predictions(new.outcome, risks, np.zeros(len(new), np.int32))
            truths[name] = {metric: METRICS[metric].value(rows) for metric in ("auc", *SHOWN)}
    return validation, truths


def judge(population: Population, number: int, seed: int) -> dict[str, object]:
    """Whether each interval of one study held, and whether its models beat the majority."""
    validation, truths = simulate(population, number, seed)
    models = {name: model.replicates for name, model in validation.finished.items()}

    def held(estimate, truth):
        return np.nan if np.isnan(estimate.low + truth) else estimate.low <= truth <= estimate.high

    def ranked(*names):
        chosen = {name: models[name] for name in (NULL_MODEL, *names)}
        return rank(chosen, METRICS["auc"], validation.bootstrap, ["logistic"])

    ranking, (kind, n_folds) = ranked(*FAMILIES), SETTINGS[number % len(SETTINGS)]
    choice = ranking.recommended
    row = {"table": population.title, "columns": f"{kind} columns", "folds": f"{n_folds} folds"}
    row |= {
        f"AUC, {n}": held(models[n].scores().metrics["auc"], truths[n]["auc"]) for n in FAMILIES
    }
    row["AUC, recommended"] = held(choice.scores.metrics["auc"], truths[choice.name]["auc"])
    for metric in SHOWN:
        row[METRICS[metric].title] = held(
            choice.scores.metrics[metric], truths[choice.name][metric]
        )
    row["wins, one model"] = np.mean([beats_null_model(ranked(name)) for name in FAMILIES])
    return row | {"wins, all five": beats_null_model(ranking)}


def print_table(rows: pd.DataFrame, columns: list[str], *keys: str) -> None:
    print(f"\n| table | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for key in keys:
        for title, means in rows.groupby(key, sort=False)[columns].mean().iterrows():
            print(f"| {title} | {' | '.join(f'{100 * mean:.0f}' for mean in means)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    calls = itertools.product(NOISE + SIGNAL, range(options.runs), [options.seed])
    with ProcessPoolExecutor() as pool:
        rows = pd.DataFrame(pool.map(judge, *zip(*calls, strict=True), chunksize=20))
    measures = list(rows.columns[3:])
    rows[measures] = rows[measures].astype(float)
    of_auc = [name for name in measures if name.startswith(("AUC", "wins"))]
    print_table(rows, of_auc, "table")
    print_table(rows[rows.table.str.startswith("noise")], of_auc, "columns", "folds")
    print_table(rows, [name for name in measures if name not in of_auc], "table")


if __name__ == "__main__":
    main()
