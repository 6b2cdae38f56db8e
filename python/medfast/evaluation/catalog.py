"""The models that `compare` and `train` know. A new one is a line here and a grid in grids.py."""
# ruff: noqa: E501

import itertools
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import pandas as pd

from medfast.data.arrays import Codes, Floats
from medfast.evaluation import baselines, grids
from medfast.evaluation.grids import Settings, Shape
from medfast.evaluation.preprocessing import Inputs


class Sweep(NamedTuple):
    """A setting whose smaller values can be read off one fit with the largest."""

    setting: str
    probabilities: Callable[[Any, Floats, list[int]], Any]

    def runs(self, grid: list[Settings]) -> list[list[Settings]]:
        """The grid, cut into neighbours that differ only in this setting."""
        runs = itertools.groupby(grid, lambda settings: settings | {self.setting: None})
        return [list(run) for _, run in runs]


@dataclass(frozen=True)
class ModelSpec:
    """How to fit one model.

    Attributes
    ----------
    estimator
        Where the class is, as ``module:name``. It is imported on first use.
    scores
        "probabilities" are calibrated where held-out rows show that they need it. So are those of
        a "likelihood", but only if a penalty is tuned: otherwise its fit has calibrated them.
        "calibrated" ones always are, and so are "margins", which are decision values.
    slow
        Whether to tune on fewer rows.
    takes_turns
        Whether its folds alternate with those of other such models. scikit-learn's ensembles hold
        the GIL for much of a fit, so they run best beside a long native fit.
    while_tuning
        Settings that make the fits of tuning cheaper.
    max_rows, max_columns, max_classes
        The largest table on which the model runs without being named.
    """

    title: str
    estimator: str
    grid: Callable[[Shape], list[Settings]] = grids.untuned
    inputs: Inputs = "scaled"
    scores: Literal["probabilities", "likelihood", "calibrated", "margins"] = "probabilities"
    slow: bool = False
    takes_turns: bool = False
    while_tuning: Settings = field(default_factory=dict)
    sweep: Sweep | None = None
    fitter: Callable[[Any, Floats, Codes, int], None] | None = None
    max_rows: int | None = None
    max_columns: int | None = None
    max_classes: int | None = None

    @property
    def must_calibrate(self) -> bool:
        return self.scores in ("calibrated", "margins")

    def load(self) -> Any:
        """The estimator's class."""
        return pkgutil.resolve_name(self.estimator)

    def fit(self, settings: Settings, X: Floats, y: Codes, seed: int, n_threads: int) -> Any:
        """A fitted estimator."""
        settings = dict(settings)
        if categories := settings.pop(grids.CATEGORY_COLUMNS, None):
            X = pd.DataFrame(X).astype(dict.fromkeys(categories, "category"))
        estimator = self.load()(**settings)
        for name, value in {"random_state": seed, "n_threads": n_threads}.items():
            if hasattr(estimator, name):
                setattr(estimator, name, value)
        if self.fitter:
            self.fitter(estimator, X, y, n_threads)
        else:
            estimator.fit(X, y)
        return estimator

    def reason_to_skip(self, shape: Shape) -> str | None:
        """Why the model would take too long on a table of this shape, if it would."""
        sizes = [
            (shape.n_rows, self.max_rows, "rows"),
            (shape.n_inputs, self.max_columns, "columns"),
            (shape.n_classes, self.max_classes, "classes"),
        ]
        for size, limit, unit in sizes:
            if limit is not None and size > limit:
                return f"skipped: slow on more than {limit:,} {unit}; name it to run it anyway"
        return None


def _rounds(boosting: Any, X: Floats, counts: list[int]) -> list[Floats]:
    stages = enumerate(boosting.staged_predict_proba(X), 1)
    wanted = {count: stage for count, stage in stages if count in counts}
    return [wanted[count] for count in counts]


_EACH_K = Sweep("n_neighbors", lambda knn, X, ks: knn.predict_proba_at(X, ks))
_EACH_ROUND = Sweep("max_iter", _rounds)

# Quick models come first, so that Ctrl-C finds them finished.
# fmt: off
MODELS = {
    "majority": ModelSpec("Majority class", "medfast.evaluation.baselines:MajorityClassifier", inputs="raw", scores="likelihood"),
    "logistic": ModelSpec("Penalised logistic regression", "sklearn.linear_model:LogisticRegression", grids.logistic, scores="likelihood", slow=True, while_tuning={"tol": 1e-3}, fitter=baselines.fit_logistic),
    "naive-bayes": ModelSpec("Naive Bayes", "medfast:NaiveBayesClassifier", grids.naive_bayes, "raw", "calibrated"),
    "kernel-bayes": ModelSpec("Kernel naive Bayes", "medfast:NaiveBayesClassifier", grids.kernel_bayes, "raw", "calibrated"),
    "soft-set": ModelSpec("Soft set", "medfast:SoftSetClassifier", scores="calibrated"),
    "tree": ModelSpec("Decision tree", "medfast:DecisionTreeClassifier", grids.tree, "raw", "calibrated"),
    "knn": ModelSpec("k nearest neighbours", "medfast:KNNClassifier", grids.knn, scores="calibrated", sweep=_EACH_K, max_rows=300_000),
    "decision-table": ModelSpec("Decision table", "medfast:DecisionTableClassifier", grids.decision_table, "raw", "calibrated"),
    "fisher-hmm": ModelSpec("Fisher selection and HMMs", "medfast:FisherHMMClassifier", grids.fisher_hmm, scores="calibrated", slow=True),
    "mlp": ModelSpec("Multilayer perceptron", "medfast:MLPClassifier", grids.mlp, slow=True),
    "svm": ModelSpec("Support vector machine", "medfast:SVMClassifier", grids.svm, scores="margins", slow=True, max_rows=30_000),
    "rough-net": ModelSpec("Rough network", "medfast:RoughNetClassifier", grids.rough_net, slow=True),
    "forest": ModelSpec("Random forest", "sklearn.ensemble:RandomForestClassifier", grids.forest, slow=True, takes_turns=True, while_tuning={"n_estimators": 30}, fitter=baselines.fit_forest),
    "svm-pso": ModelSpec("SVM fitted by a particle swarm", "medfast:SVMClassifier", grids.svm_pso, scores="margins", slow=True, max_rows=5_000, max_classes=20),
    "boosting": ModelSpec("Gradient boosting", "sklearn.ensemble:HistGradientBoostingClassifier", grids.boosting, slow=True, takes_turns=True, sweep=_EACH_ROUND, fitter=baselines.fit_boosting, max_columns=1000, max_classes=20),
    "in-rnn": ModelSpec("Neutrosophic rough network", "medfast:NeutrosophicRoughNetClassifier", grids.rough_net, slow=True, takes_turns=True, while_tuning={"n_pairs": 1}, max_columns=1000),
}
# fmt: on
