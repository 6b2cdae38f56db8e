"""Sahoo and Kumar, 2014: eight feature weightings and five classifiers on 100 semen samples."""

import warnings
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import medfast
from medfast.data.arrays import Floats
from medfast.papers import datasets, fertility_features
from medfast.papers import fertility_reported as reported
from medfast.papers.claims import Claim, Paper
from medfast.papers.protocol import Indices, Trial, evaluate, k_folds
from medfast.report import charts
from medfast.report.exhibits import Exhibit, Listing, Plot, Table
from medfast.report.matrices import draw_matrices
from medfast.report.tree import plot_tree

N_FOLDS, N_RUNS, N_KEPT = 10, 15, 7
# The paper's best model. Its swarm stalls as we read it, so one that converges runs beside it.
BEST, CONVERGED = "SVM+PSO", "SVM+PSO, converged"
ALTERED = 1
METRICS = ["accuracy", "sensitivity", "specificity", "PPV", "NPV"]
NINE, SEVEN = "nine columns", "the paper's seven"
ON_ALL_ROWS, IN_FOLDS = "seven chosen on all rows", "seven chosen in each fold"
PROTOCOL = (
    f"Stratified 10-fold cross-validation, which the paper ran once and we run with {N_RUNS} "
    "seeds. The paper chose its columns on all rows; we also choose ours in that way, and inside "
    "each training fold. Its swarm stalls, so our default swarm runs too, as “converged”. The "
    "first row's season is +0.33, as its Table 7 implies, where UCI has −0.33. “Altered” is the "
    "positive class. Inferred: that the SVM's class weight is that of “normal”, C = 1 and the dual "
    "for SVM+PSO, and the details of the weightings."
)

Trials = dict[str, dict[str, Trial]]


def models() -> dict[str, Any]:
    """The classifiers with the settings of the paper's Tables 2 to 6."""
    network = medfast.MLPClassifier(
        (3,),
        "logistic",
        solver="sgd",
        loss="squared_error",
        alpha=0,
        batch_size=1,
        learning_rate="constant",
        learning_rate_init=0.3,
        momentum=0.25,
        max_iter=600,
        tol=None,
    )
    return {
        "MLP": make_pipeline(MinMaxScaler((-1, 1)), network),
        "SVM": medfast.SVMClassifier(0.95, gamma=0.3, class_weight={0: 0.45}),
        "SVM+PSO": medfast.SVMClassifier(
            gamma=1,
            solver="pso",
            block_size=None,
            n_particles=10,
            n_generations=500,
            inertia=(0.7, 0),
            cognitive=0.3,
            social=0.9,
        ),
        CONVERGED: medfast.SVMClassifier(gamma=1, solver="pso"),
        "kernel naive Bayes": medfast.NaiveBayesClassifier(
            "kernel", n_kernels=10, min_bandwidth=0.01
        ),
        "tree": medfast.DecisionTreeClassifier(
            "entropy", max_depth=20, min_samples_leaf=2, min_gain=0.01, confidence=0.5
        ),
    }


def run(folder: datasets.Folder = None) -> Paper:
    """Run the paper's protocol over many seeds, and again with selection inside the folds."""
    data = datasets.fertility(folder)
    table, y = data.features.copy(), data.y
    table.loc[0, "season"] = 0.33
    seven = table.drop(columns=reported.DROPPED)
    weights = medfast.feature_weights(table, y)
    ours = table.drop(columns=weights["mean"].nsmallest(table.shape[1] - N_KEPT).index)

    with warnings.catch_warnings():
        # The paper's swarm always stalls. How far short it stops is one of the claims.
        warnings.filterwarnings("ignore", "The SVM's swarm", ConvergenceWarning)
        trials = _trials({NINE: table, SEVEN: seven, ON_ALL_ROWS: ours}, y)
        swarm = _swarm_claims(table, y)
    dropped = [name for name in table if name not in ours]
    claims = [
        *fertility_features.claims(table, weights, dropped),
        *(claim for name in reported.MODELS for claim in _score_claims(name, trials)),
        Claim(f"{CONVERGED}, seven columns: accuracy", None, trials[SEVEN][CONVERGED].accuracy()),
        *swarm,
        Claim("always “normal”: accuracy", None, (y != ALTERED).mean()),
    ]
    return Paper(
        title="Seminal quality prediction using data mining methods",
        authors="Sahoo and Kumar, 2014",
        credit=data.credit,
        protocol=PROTOCOL,
        conclusion=_conclusion(trials, dropped, y),
        claims=claims,
        exhibits=[
            *fertility_features.exhibits(table, weights),
            *_score_exhibits(trials, y, data.classes),
            *_tree_exhibits(seven, np.take(data.classes, y)),
        ],
    )


def _trials(tables: dict[str, pd.DataFrame], y: Indices) -> Trials:
    """Each model's trial, by the columns that it gets and then by its name."""
    plan = k_folds(y, N_FOLDS, N_RUNS)
    trials: Trials = {columns: {} for columns in (*tables, IN_FOLDS)}
    for name, model in models().items():
        for columns, table in tables.items():
            trials[columns][name] = evaluate(model, table.to_numpy(), y, plan)
        selecting = make_pipeline(_SharedSelection(), model)
        trials[IN_FOLDS][name] = evaluate(selecting, tables[NINE].to_numpy(), y, plan)
    return trials


class _SharedSelection(TransformerMixin, BaseEstimator):
    """ConsensusSelector, run once for a fold and not once for each of the five models."""

    def fit(self, X: Floats, y: Indices) -> Self:
        self.kept_ = _select(tuple(map(tuple, X.tolist())), tuple(y.tolist()))
        return self

    def transform(self, X: Floats) -> Floats:
        return X[:, self.kept_]


@lru_cache(N_FOLDS * N_RUNS)
def _select(rows: tuple[tuple[float, ...], ...], labels: tuple[int, ...]) -> Indices:
    selector = medfast.ConsensusSelector(N_KEPT, n_threads=1)
    return selector.fit(np.array(rows), np.array(labels)).get_support(indices=True)


def _metrics(trial: Trial) -> dict[str, Floats]:
    rates = trial.sensitivity, trial.specificity, trial.ppv, trial.npv
    return dict(zip(METRICS, [trial.accuracy(), *(rate(ALTERED) for rate in rates)], strict=True))


def _reported_metrics(name: str) -> dict[str, float]:
    """With seven columns, from the counts of Table 8; Table 9 swaps some of the names."""
    metrics = _metrics(Trial([], np.array([reported.CONFUSIONS[name]])))
    return {metric: float(values[0]) for metric, values in metrics.items()}


def _score_claims(name: str, trials: Trials) -> list[Claim]:
    nine, seven = trials[NINE][name], trials[SEVEN][name]
    figures = _reported_metrics(name)
    nine_reported = reported.NINE_COLUMNS.loc[name, "accuracy"]
    return [
        Claim(f"{name}, nine columns: accuracy", nine_reported, nine.accuracy()),
        *(
            Claim(f"{name}, seven columns: {metric}", figures[metric], runs)
            for metric, runs in _metrics(seven).items()
        ),
        Claim(f"{name}, seven columns: AUC", reported.AUC[name], seven.auc(ALTERED), "score"),
        Claim(f"{name}, {IN_FOLDS}: accuracy", None, trials[IN_FOLDS][name].accuracy()),
    ]


def _swarm_claims(table: pd.DataFrame, y: Indices) -> list[Claim]:
    """How near each swarm comes to the optimum of its dual on all rows, which the gap bounds."""
    default = models()[CONVERGED]
    exact = clone(default).set_params(tol=1e-5, random_state=0).fit(table, y)
    optimum = exact.dual_objective_ + exact.duality_gap_
    claims = []
    for whose, model in {"the paper's": models()[BEST], "our default": default}.items():
        fits = (clone(model).set_params(random_state=seed).fit(table, y) for seed in range(N_RUNS))
        shares = [fit.dual_objective_ / optimum for fit in fits]
        claims.append(
            Claim(f"share of the dual's optimum that {whose} swarm reaches", None, shares)
        )
    return claims


def _conclusion(trials: Trials, dropped: list[str], y: Indices) -> str:
    goal = _reported_metrics(BEST)["accuracy"]
    stalled, converged = (trials[SEVEN][name].accuracy().mean() for name in (BEST, CONVERGED))
    runs = np.ravel(
        [trial.accuracy() for by_model in trials.values() for trial in by_model.values()]
    )
    fair = {name: trial.accuracy().mean() for name, trial in trials[IN_FOLDS].items()}
    leader = max(fair, key=fair.__getitem__)
    aucs = [trial.auc(ALTERED).mean() for trial in trials[IN_FOLDS].values()]
    return (
        f"The paper reports {goal:.0%} for {BEST}. Under its protocol we get {stalled:.1%} with "
        f"its swarm and {converged:.1%} with one that converges. Of {len(runs)} runs of any model "
        f"on any set of columns, {(runs >= goal).sum()} reach {goal:.0%}, and the best scores "
        f"{runs.max():.0%}. Always answering “normal” scores {(y != ALTERED).mean():.0%}. With "
        f"selection inside the folds the most accurate model is {leader}, at {fair[leader]:.1%}, "
        f"and AUC runs from {min(aucs):.2f} to {max(aucs):.2f}. Our weights drop "
        f"{' and '.join(dropped)}; the paper's, {' and '.join(reported.DROPPED)}."
    )


def _score_exhibits(trials: Trials, y: Indices, classes: list[str]) -> list[Exhibit]:
    accuracy = {
        columns: {name: trial.accuracy() for name, trial in by_model.items()}
        for columns, by_model in trials.items()
    }
    marks = {name: _reported_metrics(name)["accuracy"] for name in reported.MODELS}
    majority = "always “normal”", float((y != ALTERED).mean())

    matrices = {name: trial.confusions.mean(axis=0) for name, trial in trials[SEVEN].items()}
    return [
        Plot(
            "Accuracy of each 10-fold run",
            "A dot's area is the share of runs with that score. The paper's figure, for its seven "
            "columns, comes from one run.",
            lambda: charts.distributions(accuracy, "Accuracy", marks, majority),
        ),
        Table(
            "The five metrics (the paper's Table 9)",
            "Means over the runs. PPV is undefined in a run that calls no sample altered. The "
            "paper's PPV and NPV have changed places, so that “altered” is positive throughout.",
            _metric_table(trials),
        ),
        Plot(
            "Confusion matrices, reported (the paper's Table 8)",
            "With the paper's seven columns.",
            lambda: draw_matrices(reported.CONFUSIONS, classes),
        ),
        Plot(
            "Confusion matrices, measured",
            "The same columns; means over the runs.",
            lambda: draw_matrices(matrices, classes),
        ),
        *(_roc_plot(columns, trials[columns]) for columns in (SEVEN, IN_FOLDS)),
    ]


def _metric_table(trials: Trials) -> pd.DataFrame:
    rows: dict[str, Any] = {}
    for name in trials[NINE]:
        for columns, by_model in trials.items():
            if name in reported.MODELS and columns == NINE:
                rows[f"{name}, {columns}, reported"] = reported.NINE_COLUMNS.loc[name].to_dict()
            if name in reported.MODELS and columns == SEVEN:
                figures = _reported_metrics(name) | {"AUC": reported.AUC[name]}
                rows[f"{name}, {columns}, reported"] = figures
            runs = _metrics(by_model[name]) | {"AUC": by_model[name].auc(ALTERED)}
            rows[f"{name}, {columns}"] = pd.DataFrame(runs).mean().to_dict()
    return pd.DataFrame.from_dict(rows, orient="index")


def _roc_plot(columns: str, by_model: dict[str, Trial]) -> Plot:
    curves = {
        name: (
            np.concatenate([run.truth == ALTERED for run in trial.runs]),
            np.concatenate([run.scores[:, ALTERED] for run in trial.runs]),
        )
        for name, trial in by_model.items()
        if name in reported.MODELS
    }
    return Plot(
        f"ROC: {columns}", "The test rows of all runs together.", lambda: charts.roc(curves)
    )


def _tree_exhibits(table: pd.DataFrame, labels: Any) -> list[Exhibit]:
    tree = models()["tree"].fit(table, labels)
    return [
        Plot(
            "The tree",
            "Fitted on all rows, with the paper's seven columns.",
            lambda: plot_tree(tree),
        ),
        Listing(
            "Its rules", "Each leaf gives its class and how many of its rows have it.", tree.rules()
        ),
    ]
