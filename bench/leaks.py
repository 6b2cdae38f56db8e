"""Measure by simulation how often the audit finds a planted leak, and harms a clean table.

    python -m bench.leaks [--runs 400] [--seed 1] [--only KIND]

Each run draws a cohort of a new shape, with skewed, bounded, counted, categorical, derived and
partly missing columns, any of which may predict the target. Its columns are called c1, c2, ...
"""

import argparse
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from scipy.spatial import cKDTree
from scipy.special import expit, logit

import medfast
from medfast.tables.audit.cohort import Cohort

Generator = np.random.Generator
#: A table with the target `y`, and whether a cohort deals rightly with it, given the new names.
Case = tuple[pd.DataFrame, Callable[[Cohort, dict[str, str]], bool]]

#: Each turns standard normal values into a kind of column.
MEASUREMENTS = [
    lambda z, rng: np.round(100 + 15 * z, 1),
    lambda z, rng: np.round(130 + 18 * z),
    lambda z, rng: np.round(np.exp(2 + rng.uniform(0.3, 1.2) * z), 2),
    lambda z, rng: np.round(stats.gamma.ppf(stats.norm.cdf(z), rng.uniform(1, 6)) * 10, 1),
    lambda z, rng: np.round(250_000 * np.exp(0.3 * z), -3),
    lambda z, rng: np.round(z, 3),
]
OTHERS = [
    lambda z, rng: np.round(18 + 72 * stats.norm.cdf(z)),  # an age
    lambda z, rng: np.round(60 * stats.norm.cdf(z), 1),  # flat from zero
    lambda z, rng: np.ceil(-20 * stats.norm.logsf(z)),  # days of symptoms
    lambda z, rng: np.clip(np.round(26 + 5 * z), 0, 30),  # a score with a ceiling
    lambda z, rng: np.maximum(np.round(20 * z), 0),  # pack-years
    lambda z, rng: np.floor(np.exp(0.5 + 0.8 * z)),  # a count
    lambda z, rng: (z > rng.uniform(0, 1.5)) * 1.0,
    lambda z, rng: (z > 0) * 1.0,
    lambda z, rng: np.digitize(z, [-1, 0, 1]) + 1.0,
    lambda z, rng: rng.permutation([*"ABCDEF"])[np.digitize(z, [-1, -0.4, 0, 0.5, 1.2])],
]


def log_uniform(rng: Generator, low: float, high: float) -> int:
    return round(np.exp(rng.uniform(np.log(low), np.log(high))))


def draw_columns(rng: Generator, latent: np.ndarray) -> pd.DataFrame:
    """Three measurements, and then columns of any kind."""
    kinds = [MEASUREMENTS] * 3 + [MEASUREMENTS + OTHERS] * (latent.shape[1] - 3)
    columns = [
        kind[rng.integers(len(kind))](z, rng) for kind, z in zip(kinds, latent.T, strict=True)
    ]
    return pd.DataFrame({f"x{at}": column for at, column in enumerate(columns)})


def draw_latent(rng: Generator, n_rows: int, n_columns: int) -> np.ndarray:
    loadings = rng.uniform(-0.8, 0.8, n_columns)
    shared = rng.normal(size=(n_rows, 3))[:, rng.integers(3, size=n_columns)]
    return loadings * shared + np.sqrt(1 - loadings**2) * rng.normal(size=(n_rows, n_columns))


def draw_risk(rng: Generator, latent: np.ndarray) -> np.ndarray:
    """A linear predictor of up to four columns, with a deviation from 0.3 to 2."""
    weights = np.zeros(latent.shape[1])
    weights[rng.integers(len(weights), size=4)] = rng.normal(size=4)
    risk = latent @ weights
    return risk / risk.std() * rng.uniform(0.3, 2)


def draw_target(rng: Generator, risk: np.ndarray) -> np.ndarray:
    return (rng.random(len(risk)) < expit(logit(rng.uniform(0.12, 0.5)) + risk)) * 1


def draw_cohort(rng: Generator, blanks: bool = True) -> tuple[pd.DataFrame, np.ndarray]:
    """100 to 3,000 patients with 4 to 60 columns, and their risks."""
    latent = draw_latent(rng, log_uniform(rng, 100, 3000), log_uniform(rng, 4, 60))
    table, risk = draw_columns(rng, latent), draw_risk(rng, latent)
    for name in table.columns[3:] if blanks else []:
        if rng.random() < 0.2:
            table[name] = table[name].mask(rng.random(len(table)) < rng.uniform(0, 0.5))
    return table.assign(y=draw_target(rng, risk)), risk


def has_roles(**roles: str) -> Callable[[Cohort, dict[str, str]], bool]:
    def check(cohort: Cohort, names: dict[str, str]) -> bool:
        found = {column.name: column.role for column in cohort.columns if not column.used}
        return all(found.get(names[name]) in role.split("/") for name, role in roles.items())

    return check


def clean(rng: Generator) -> Case:
    """With the look-alikes of real tables: bands, wards, first names, strong markers, sorting."""
    table, _ = draw_cohort(rng)
    n_rows = len(table)
    if rng.random() < 0.5:
        age = np.round(rng.normal(60, 12, n_rows))
        table = table.assign(age=age, band=age // 10, square=(age - 60) ** 2)
    if rng.random() < 0.3:
        ward = rng.integers(rng.integers(4, 20), size=n_rows)
        table = table.assign(ward=ward + 1, beds=rng.integers(10, 60, 20)[ward])
    if rng.random() < 0.3:
        name = rng.zipf(1.3, n_rows) % 60
        spelled = np.array([f"{'BDKLMN'[k % 6]}a{'bdgklmnprs'[k // 6]}" for k in range(60)])
        table = table.assign(first_name=spelled[name], sex=rng.integers(2, size=60)[name])
    if rng.random() < 0.3:
        z = rng.normal(size=n_rows) + rng.choice([-1, 1]) * rng.uniform(1, 3) * table["y"]
        table["marker"] = MEASUREMENTS[rng.choice([0, 1, 2, 4, 5])](z, rng)
    if rng.random() < 0.3:
        table = table.sort_values(rng.choice(table.columns))

    def is_whole(cohort: Cohort, _: dict[str, str]) -> bool:
        return cohort.features.shape == (n_rows, table.shape[1] - 1) and cohort.group is None

    return table, is_whole


def draw_visits(rng: Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """30 to 500 patients with 2 to 12 visits on average, and each row's patient."""
    n_patients, n_columns = log_uniform(rng, 30, 500), log_uniform(rng, 4, 30)
    visits = 1 + rng.poisson(rng.uniform(1, 11), n_patients)
    patient = np.repeat(np.arange(n_patients), visits)
    own = draw_latent(rng, n_patients, n_columns)[patient]
    shares = rng.uniform(0, 0.9, n_columns)
    latent = np.sqrt(shares) * own + np.sqrt(1 - shares) * rng.normal(size=own.shape)
    table = draw_columns(rng, latent)
    table["age"] = rng.integers(20, 90, n_patients)[patient]
    table["sex"] = rng.integers(2, size=n_patients)[patient]
    if rng.random() < 0.5:  # the years go by
        table["age"] += table.groupby(patient).cumcount() // 2
    table["y"] = draw_target(rng, draw_risk(rng, latent))
    if rng.random() < 0.5:
        table["y"] = table["y"].groupby(patient).transform("first")
    return table, patient


def draw_ids(rng: Generator, count: int) -> np.ndarray:
    numbers = rng.choice(900_000, count, replace=False) + 100_000
    return [np.arange(1, count + 1), numbers, np.array([f"{n:x}z" for n in numbers])][
        rng.integers(3)
    ]


def same_groups(patient: np.ndarray) -> Callable[[Cohort, dict[str, str]], bool]:
    def check(cohort: Cohort, _: dict[str, str]) -> bool:
        return np.array_equal(cohort.groups, pd.factorize(patient)[0])

    return check


def patient_number(rng: Generator) -> Case:
    table, patient = draw_visits(rng)
    table["id"] = draw_ids(rng, patient.max() + 1)[patient]
    order = rng.permutation(len(table)) if rng.random() < 0.5 else np.arange(len(table))
    return table.iloc[order], same_groups(patient[order])


def first_row_only(rng: Generator) -> Case:
    table, patient = draw_visits(rng)
    ids = pd.Series(draw_ids(rng, patient.max() + 1)[patient])
    table["id"] = ids.mask(ids.duplicated())
    return table, same_groups(patient)


def hidden_duplicates(rng: Generator) -> Case:
    table, _ = draw_cohort(rng)
    copies = rng.integers(len(table), size=int(len(table) * rng.uniform(0.2, 2)))
    source = rng.permutation(np.r_[np.arange(len(table)), copies])
    numbers = rng.choice(900_000, len(source), replace=False) + 100_000
    return table.iloc[source].assign(number=numbers), same_groups(source)


def draw_censoring(rng: Generator, n_rows: int, design: str) -> np.ndarray:
    """In units of the study's length. In all designs, some are lost along the way."""
    if design == "drop-out":
        return rng.exponential(0.5, n_rows)
    earliest = {"staggered": rng.uniform(0.2, 0.8), "open": 0, "fixed": 1}[design]
    return np.minimum(rng.uniform(earliest, 1, n_rows), rng.exponential(rng.uniform(3, 30), n_rows))


def draw_events(rng: Generator, risk: np.ndarray, censoring: np.ndarray) -> np.ndarray:
    """Weibull times, of which 15 to 60% come before the censoring."""
    times = (rng.exponential(size=len(risk)) / np.exp(risk / 2)) ** (1 / rng.uniform(0.7, 1.5))
    return times / np.quantile(times / censoring, rng.uniform(0.15, 0.6))


def in_units(rng: Generator, times: np.ndarray) -> np.ndarray:
    length, decimals = [(rng.integers(365, 4000), 0), (rng.integers(24, 120), 1), (8, 2)][
        rng.integers(3)
    ]
    return np.round(times * length, decimals)


def follow_up(rng: Generator, design: str) -> Case:
    table, risk = draw_cohort(rng)
    censoring = draw_censoring(rng, len(table), design)
    event = draw_events(rng, risk, censoring)
    table = table.assign(
        time=in_units(rng, np.minimum(event, censoring)), y=(event < censoring) * 1
    )
    return table, has_roles(time="follow-up/copy of the target")


def other_outcome(rng: Generator) -> Case:
    """Relapse and death, each with its time. Either is the target."""
    table, risk = draw_cohort(rng)
    censoring = draw_censoring(rng, len(table), rng.choice(["staggered", "open", "fixed"]))
    relapse = draw_events(rng, risk, censoring)
    death = np.minimum(relapse + rng.exponential(0.4, len(table)), rng.exponential(8, len(table)))
    end = np.minimum(death, censoring)
    table["first"], table["second"] = in_units(rng, np.array([np.minimum(relapse, end), end]))
    table["y"], table["other"] = rng.permutation([relapse < end, death < censoring]) * 1
    time = "follow-up/copy of the target"
    return table, has_roles(first=time, second=time, other="another outcome/copy of the target")


def cut(rng: Generator) -> Case:
    table, risk = draw_cohort(rng)
    z = (risk + rng.normal(size=len(table))) / np.hypot(risk.std(), 1)
    table["defining"] = values = MEASUREMENTS[rng.integers(len(MEASUREMENTS))](z, rng)
    thresholds = np.quantile(values, [rng.uniform(0.1, 0.9)] if rng.random() < 0.8 else [0.3, 0.7])
    table["y"] = np.digitize(values, thresholds)
    if rng.random() < 0.3:  # a slip of the pen in one row of 200
        table.loc[rng.random(len(table)) < 0.005, "y"] = rng.integers(2)
    return table, has_roles(defining="copy of the target/follow-up")


def blank(rng: Generator) -> Case:
    table, _ = draw_cohort(rng)
    is_done = (table["y"] == rng.integers(2)).to_numpy(copy=True)
    for label in (0, 1):
        rows = np.flatnonzero(table["y"] == label)
        is_done[rng.choice(rows, int(len(rows) * rng.uniform(0, 0.1)), replace=False)] ^= True
    table["test"] = np.where(is_done, rng.normal(50, 10, len(table)).round(1), np.nan)
    return table, has_roles(test="copy of the target")


def oversampled(rng: Generator, rounded: bool) -> Case:
    """SMOTE on the smaller class, up to the size of the larger or by a half at least."""
    table = draw_cohort(rng, blanks=False)[0].select_dtypes("number")
    real = table[table["y"] == table["y"].value_counts().idxmin()].to_numpy()
    n_made = max(len(table) - 2 * len(real), len(real) // 2)
    space = real / (real.std(axis=0) + 1e-9) if rng.random() < 0.5 else real
    neighbours = cKDTree(space).query(space, min(6, len(real)))[1]
    first = rng.integers(len(real), size=n_made)
    second = neighbours[first, rng.integers(1, neighbours.shape[1], n_made)]
    made = real[first] + rng.random((n_made, 1)) * (real[second] - real[first])
    made = pd.DataFrame(made, columns=table.columns)
    for name in table if rounded else ["y"]:
        decimals = next(d for d in range(-3, 4) if np.allclose(table[name].round(d), table[name]))
        made[name] = made[name].round(decimals)

    def are_gone(cohort: Cohort, _: dict[str, str]) -> bool:
        return abs(len(cohort.labels) - len(table)) <= max(n_made / 10, 2)

    return pd.concat([table, made]).sample(frac=1, random_state=rng), are_gone


KINDS: dict[str, Callable[[Generator], Case]] = {
    "clean": clean,
    "patient number": patient_number,
    "id on the first row only": first_row_only,
    "duplicates behind a record number": hidden_duplicates,
    "follow-up, fixed length": partial(follow_up, design="fixed"),
    "follow-up, staggered entry": partial(follow_up, design="staggered"),
    "follow-up, entry until the end": partial(follow_up, design="open"),
    "follow-up, drop-out alone": partial(follow_up, design="drop-out"),
    "another outcome with its time": other_outcome,
    "defining measurement": cut,
    "blank gives the target": blank,
    "interpolated rows": partial(oversampled, rounded=False),
    "interpolated and rounded rows": partial(oversampled, rounded=True),
}


def is_handled(kind: str, seed: int, run: int) -> bool:
    """Whether the audit deals rightly with one table, whose columns are shuffled and renamed."""
    rng = np.random.default_rng([seed, run, list(KINDS).index(kind)])
    table, check = KINDS[kind](rng)
    names = {name: f"c{at}" for at, name in enumerate(rng.permutation(table.columns), 1)}
    table = table[list(names)].rename(columns=names).reset_index(drop=True)
    try:
        return check(medfast.inspect(table, names["y"]), names)
    except medfast.InputError as error:
        return "oversampling" in str(error) and kind.startswith("interpolated")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400, help="and five times as many clean tables")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="the kinds whose name has this in it")
    arguments = parser.parse_args()
    print("| table | runs | right | 95% interval |\n|---|--:|--:|--:|")
    for kind in (kind for kind in KINDS if arguments.only in kind):
        n_runs = arguments.runs * (5 if kind == "clean" else 1)
        n_right = sum(is_handled(kind, arguments.seed, run) for run in range(n_runs))
        low, high = stats.binomtest(n_right, n_runs).proportion_ci()
        print(
            f"| {kind} | {n_runs:,} | {n_right / n_runs:.1%} | {low:.1%} to {high:.1%} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
