"""Wang and Chen, 2022: Fisher selection and hidden Markov models for heart disease."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

import medfast
from medfast.models.hmm.indicators import Condition
from medfast.papers import datasets
from medfast.papers.claims import Claim, Paper
from medfast.papers.protocol import Indices, Trial, evaluate, random_splits, scoring_all_rows
from medfast.report import charts
from medfast.report.exhibits import Exhibit, Plot, Table
from medfast.report.matrices import draw_matrices

N_RUNS = 10
TEST_SHARE = 0.2
N_STATES = (2, 3, 4, 5, 6, 8, 10)
RANKING = ["slope up", "asymptomatic", "exercise angina", "female", "resting BP > 140"]
HMM, WITHOUT_SLOPE = "Fisher and HMMs", "Fisher and HMMs, without the slope"
# Accuracy, sensitivity and specificity.
REPORTED = {
    HMM: (0.859, 0.9239, 0.8000),
    "ANN": (0.843, 0.8547, 0.8346),
    "decision tree": (0.825, 0.8718, 0.7829),
}
# Its Table 3: the indicators of RANKING, and how many diseased and healthy patients have them.
PATTERNS = {
    (0, 0, 0, 0, 0): (25, 18),
    (0, 0, 1, 0, 0): (20, 7),
    (1, 1, 0, 0, 0): (10, 36),
    (0, 0, 0, 0, 1): (9, 5),
    (0, 1, 1, 1, 0): (12, 7),
}
PROTOCOL = (
    "Rows with a resting blood pressure or cholesterol of 0 are dropped, and the rest become 19 "
    "indicators, of which five are selected on all rows. Each class's HMM is fitted to a random "
    "80% of the rows, and the higher forward score wins. The paper then scores all rows, training "
    "rows included. The held-out figures score only the other 20%, and select on the training "
    "rows too. Every score is the mean of ten splits. Inferred: stepwise selection on Wilks' "
    "lambda; “±2 variance” as two standard deviations; the number of states, chosen by training "
    "accuracy; and the settings of the ANN and the tree, which get all 19 indicators."
)


def conditions(table: pd.DataFrame) -> dict[str, Condition]:
    """The 19 indicators of the paper's Table 1."""
    mean, spread = table["MaxHR"].mean(), table["MaxHR"].std()
    return {
        "age > 40": ("Age", ">", 40),
        "female": ("Sex", "==", "F"),
        "typical angina": ("ChestPainType", "==", "TA"),
        "atypical angina": ("ChestPainType", "==", "ATA"),
        "non-anginal pain": ("ChestPainType", "==", "NAP"),
        "asymptomatic": ("ChestPainType", "==", "ASY"),
        "resting BP > 140": ("RestingBP", ">", 140),
        "cholesterol > 230": ("Cholesterol", ">", 230),
        "cholesterol < 110": ("Cholesterol", "<", 110),
        "fasting sugar > 120": ("FastingBS", "==", 1),
        "ECG normal": ("RestingECG", "==", "Normal"),
        "ECG ST": ("RestingECG", "==", "ST"),
        "ECG LVH": ("RestingECG", "==", "LVH"),
        "usual peak heart rate": ("MaxHR", "between", (mean - 2 * spread, mean + 2 * spread)),
        "exercise angina": ("ExerciseAngina", "==", "Y"),
        "oldpeak > 0.5": ("Oldpeak", ">", 0.5),
        "slope up": ("ST_Slope", "==", "Up"),
        "slope flat": ("ST_Slope", "==", "Flat"),
        "slope down": ("ST_Slope", "==", "Down"),
    }


def run(folder: datasets.Folder = None) -> Paper:
    """Run the paper's protocol, a held-out one, and that again without the slope."""
    data = datasets.heart(folder)
    kept = (data.features[["RestingBP", "Cholesterol"]] != 0).all(axis=1).to_numpy()
    table, y = data.features[kept], data.y[kept]
    method = medfast.FisherHMMClassifier(len(RANKING), N_STATES, priors="uniform", random_state=0)
    fitted = clone(method).set_params(indicators=conditions(table)).fit(table, y)
    indicators = pd.DataFrame(fitted.indicate(table), columns=fitted.indicator_names_)
    ranking = indicators.columns[fitted.ranking_].tolist()

    plan = random_splits(y, TEST_SHARE, N_RUNS)
    baselines = {
        "ANN": medfast.MLPClassifier((10,), "logistic"),
        "decision tree": medfast.DecisionTreeClassifier("gain_ratio", confidence=0.25),
    }
    X = indicators.to_numpy()
    no_slope = indicators.loc[:, ~indicators.columns.str.startswith("slope")].to_numpy()
    all_rows = {HMM: evaluate(method, X[:, fitted.ranking_], y, scoring_all_rows(plan))} | {
        name: evaluate(model, X, y, scoring_all_rows(plan)) for name, model in baselines.items()
    }
    held_out = {
        name: evaluate(model, X, y, plan) for name, model in ({HMM: method} | baselines).items()
    }
    held_out[WITHOUT_SLOPE] = evaluate(method, no_slope, y, plan)

    counts = pd.crosstab([indicators[name].astype(int) for name in RANKING], y)[[1, 0]]
    ceiling = counts.max(axis=1).sum() / len(y)
    same_counts = [tuple(counts.loc[pattern]) == pair for pattern, pair in PATTERNS.items()]
    claims = [
        Claim("rows after cleaning", 745, len(y), "count"),
        Claim("the paper's indicators among our five", 5, len({*ranking} & {*RANKING}), "count"),
        Claim("of those, ranked in the same place", 5, np.equal(ranking, RANKING).sum(), "count"),
        *(claim for name, trial in all_rows.items() for claim in _scores(name, trial)),
        Claim("patterns with the paper's class counts", len(PATTERNS), sum(same_counts), "count"),
        Claim("best possible accuracy on the five indicators", None, ceiling),
        *(
            Claim(f"{name}: held-out accuracy", None, trial.accuracy())
            for name, trial in held_out.items()
        ),
    ]
    return Paper(
        title="Intelligent Discriminant Diagnosis of Heart Disease Cases",
        authors="Wang and Chen, 2022",
        credit=data.credit,
        protocol=PROTOCOL,
        conclusion=_conclusion(ranking, all_rows[HMM], held_out, ceiling),
        claims=claims,
        exhibits=[
            _selection_table(fitted),
            *_score_plots(all_rows, held_out, data.classes),
            *_matching_plots(all_rows[HMM], X[:, fitted.ranking_], y, data.classes),
            _pattern_table(counts),
        ],
    )


def _scores(name: str, trial: Trial) -> list[Claim]:
    measured = {
        "accuracy": trial.accuracy(),
        "sensitivity": trial.sensitivity(1),
        "specificity": trial.specificity(1),
    }
    return [
        Claim(f"{name}: {metric}", reported, runs)
        for (metric, runs), reported in zip(measured.items(), REPORTED[name], strict=True)
    ]


def _conclusion(
    ranking: list[str], all_rows: Trial, held_out: dict[str, Trial], ceiling: float
) -> str:
    return (
        f"Selection takes {', '.join(ranking)}, in that order. Scored on all rows, the HMMs are "
        f"right for {all_rows.accuracy().mean():.1%} against the paper's {REPORTED[HMM][0]:.1%}; "
        f"no rule on these five indicators can pass {ceiling:.1%}. On held-out rows they score "
        f"{held_out[HMM].accuracy().mean():.1%}. The slope column leaks the label: where the UCI "
        "sources record no slope, this file has “Up” for the healthy and “Flat” for the diseased. "
        "Without that column, and so without the recorded slopes too, they score "
        f"{held_out[WITHOUT_SLOPE].accuracy().mean():.1%}."
    )


def _selection_table(fitted: Any) -> Table:
    names = fitted.indicator_names_[fitted.ranking_]
    columns = {
        "place in the paper": [RANKING.index(n) + 1 if n in RANKING else "–" for n in names],
        "F to enter": fitted.f_values_,
        "Wilks' lambda": fitted.wilks_lambda_,
        "direction": fitted.directions_[0, fitted.ranking_],
    }
    caption = "In order of entry, on all rows. The discriminant direction rises towards disease."
    return Table(
        "Fisher selection", caption, pd.DataFrame(columns, pd.Index(names, name="indicator"))
    )


def _score_plots(
    all_rows: dict[str, Trial], held_out: dict[str, Trial], classes: list[str]
) -> list[Exhibit]:
    accuracy: dict[str, dict[str, Any]] = {
        "reported": {name: scores[0] for name, scores in REPORTED.items()},
        "all rows": {name: trial.accuracy() for name, trial in all_rows.items()},
        "held out": {name: trial.accuracy() for name, trial in held_out.items()},
    }
    matrices = {
        f"{name}, {rows}": trials[name].confusions.mean(axis=0)
        for rows, trials in (("all rows", all_rows), ("held out", held_out))
        for name in REPORTED
    }
    return [
        Plot(
            "Accuracy",
            "Whiskers span one standard deviation between splits, either way.",
            lambda: charts.bars(accuracy, "Accuracy"),
        ),
        Plot(
            "Confusion matrices",
            "Patients, as the mean of the splits.",
            lambda: draw_matrices(matrices, classes),
        ),
    ]


def _matching_plots(
    trial: Trial, X: NDArray[np.float64], y: Indices, classes: list[str]
) -> list[Exhibit]:
    scores = trial.runs[0].models[0].matching_scores(X)
    names = ("Log-likelihood, healthy HMM", "Log-likelihood, diseased HMM")
    return [
        Plot(
            "Matching scores",
            "Each pattern under the two HMMs of the first split; a dot grows with its patients. "
            "Above the line the diagnosis is disease.",
            lambda: charts.scatter(scores[:, 0], scores[:, 1], y, classes, names),
        )
    ]


def _pattern_table(counts: pd.DataFrame) -> Table:
    counts = counts.loc[counts.sum(axis=1).sort_values(ascending=False, kind="stable").index]
    frame = counts.set_axis(["diseased", "healthy"], axis=1)
    frame["in the paper"] = [" / ".join(map(str, PATTERNS.get(key, ()))) for key in counts.index]
    findings = [", ".join(np.compress(key, RANKING)) or "none" for key in counts.index]
    return Table(
        "Patients per pattern",
        "Patients with the same five indicators get the same diagnosis, so the smaller count in "
        "each row is always wrong.",
        frame.set_axis(pd.Index(findings, name="indicators that hold")),
    )
