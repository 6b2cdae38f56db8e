"""Cox regression."""

import warnings
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import validate_data

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.data.follow_up import (
    CENSORED,
    COMPETING,
    EVENT,
    chance_uncensored,
    times_at_risk,
)
from medfast.models.base import TakesSparse, atomic_fit
from medfast.models.checks import check_rows, check_threads
from medfast.models.linear.curve_classifier import codes_of_patients
from medfast.models.linear.curves import Curves, risk_of
from medfast.models.linear.penalty import ElasticNetMixin


class CoxModel(TakesSparse, ElasticNetMixin, BaseEstimator):
    """Cox's proportional hazards, with Efron's ties; with competing events, Fine and Gray's model.

    It minimises minus the log partial likelihood plus the penalty of `LogisticClassifier`, by
    default none. So a ridge's ``alpha`` is scikit-survival's. Nothing in the fit is random.

    Parameters
    ----------
    alpha : float, list of float, or None
        The penalty's strength. Of a list, or with None of a fine path, the one is chosen that has
        the best partial likelihood in up to five folds.
    l1_ratio, standardize, penalty_factor
        As for `LogisticClassifier`.
    n_threads : int, optional

    Attributes
    ----------
    coef_ : ndarray
        The log hazard ratios, in the columns' own units.
    intercept_ : float
        What makes the score 0 for a row at the columns' training means.
    event_times_, baseline_hazard_ : ndarray
        The distinct times of the event, and that row's cumulative hazard by each.
    last_time_ : float
        The longest follow-up.
    alpha_, alphas_, deviances_, n_iter_
        As for `LogisticClassifier`.

    Examples
    --------
    >>> treated, months = [[0], [0], [0], [1], [1], [1]], [2, 3, 8, 5, 9, 12]
    >>> model = CoxModel().fit(treated, months, [1, 1, 1, 1, 1, 0])
    >>> np.exp(model.coef_).round(2), model.predict_risk([[0], [1]], 6).round(2)
    (array([0.18]), array([0.73, 0.22]))
    """

    def __init__(
        self,
        alpha: float | ArrayLike | None = 0,
        l1_ratio: float = 0,
        *,
        standardize: bool | Literal["auto"] = "auto",
        penalty_factor: ArrayLike | None = None,
        n_threads: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.standardize = standardize
        self.penalty_factor = penalty_factor
        self.n_threads = n_threads

    @atomic_fit
    def fit(
        self,
        X: ArrayLike,
        time: ArrayLike,
        event: ArrayLike | None = None,
        *,
        competing: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit to rows that were followed for `time`, until the `event` (1) or censoring (0).

        Without `event`, `time` is a structured array of events and times, as in scikit-survival.
        `competing` is 1 where another event ended follow-up and ruled this one out. `groups` names
        each row's patient, whose rows share a fold when `alpha` is chosen.
        """
        alphas, threads = self._alphas(), check_threads(self.n_threads)
        rows = validate_data(self, X, dtype=np.float64, order="C", ensure_all_finite=False)
        times, status = _follow_up(len(rows), time, event, competing)
        fitted = _core.linear_fit_cox(
            rows,
            times,
            status,
            uncensored=None if competing is None else chance_uncensored(times, status == CENSORED),
            patients=None if groups is None else codes_of_patients(groups, len(rows)),
            alphas=alphas,
            n_threads=threads,
            **self._penalty(),
        )
        self.coef_, self.intercept_ = fitted["slopes"], float(fitted["intercepts"][0])
        self.event_times_, self.last_time_ = fitted["times"], float(times.max())
        self._log_hazards = np.append(-np.inf, fitted["log_cumulative_hazards"])
        self.alpha_, self.alphas_ = fitted["alpha"], fitted["alphas"]
        self.deviances_, self.n_iter_ = fitted["deviances"], fitted["n_steps"]
        if fitted["is_separated"] or fitted["is_unfinished"]:
            warnings.warn(
                "The fit reached no optimum, as happens when some columns put all events in order "
                "or a category has none. The size of their coefficients means nothing. A larger "
                "alpha helps.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self

    @property
    def baseline_hazard_(self) -> Floats:
        """The cumulative hazard of a row whose score is 0, by each of `event_times_`."""
        return np.exp(self._log_hazards[1:])

    def curves_at(self, time: float) -> Curves:
        """The model as one whose score is the logarithm of the cumulative hazard by this time."""
        return Curves(self.intercept_ + self._log_baseline([time]), self.coef_[None])

    def predict(self, X: ArrayLike) -> Floats:
        """Each row's score: the logarithm of its hazard's ratio to the baseline."""
        rows = check_rows(self, X, scan=False)
        curves = Curves(np.array([self.intercept_]), self.coef_[None])
        return curves.scores(rows, check_threads(self.n_threads))[:, 0]

    def predict_risk(self, X: ArrayLike, times: ArrayLike) -> Floats:
        """The chance of the event by a time, for each row; or by several, as rows × times."""
        return risk_of(np.add.outer(self.predict(X), self._log_baseline(times)))

    def score(
        self,
        X: ArrayLike,
        time: ArrayLike,
        event: ArrayLike | None = None,
        *,
        competing: ArrayLike | None = None,
    ) -> float:
        """Harrell's C-index, or NaN if no two rows can be compared."""
        scores = self.predict(X)
        times, status = _follow_up(len(scores), time, event, competing)
        ones = np.ones(len(scores))
        pairs = _core.metrics_pairs(
            scores, times_at_risk(times, status), status == EVENT, ones, ones
        )
        return float(pairs[0].sum() / pairs[1].sum()) if pairs[1].any() else np.nan

    def _log_baseline(self, times: ArrayLike) -> Floats:
        times = np.asarray(times, float)
        if not np.all((times >= 0) & (times <= self.last_time_)):
            raise ValueError(f"a time must lie within follow-up, from 0 to {self.last_time_:.15g}")
        return self._log_hazards[self.event_times_.searchsorted(times, "right")]


def _follow_up(
    n_rows: int, time: ArrayLike, event: ArrayLike | None, competing: ArrayLike | None
) -> tuple[Floats, Codes]:
    """The times, and the status with which each ended."""
    if event is None:
        pairs = np.asarray(time)
        if len(names := pairs.dtype.names or ()) != 2 or pairs.dtype[0].kind != "b":
            raise ValueError("give time and event, or a structured array of events and times")
        event, time = (pairs[name] for name in names)
    flags = {"event": event, "competing": np.zeros(n_rows) if competing is None else competing}
    for name, values in (flags | {"time": time}).items():
        if np.shape(values) != (n_rows,):
            raise ValueError(f"{name} has shape {np.shape(values)}, but there are {n_rows} rows")
    times, is_event, is_competing = (np.asarray(x, float) for x in (time, *flags.values()))
    if not np.all((times >= 0) & (times < np.inf)):
        raise ValueError("time must be finite, and not negative")
    for name, values in zip(flags, (is_event, is_competing), strict=True):
        if not np.all((values == 0) | (values == 1)):
            raise ValueError(f"{name} must hold only 0 and 1, or False and True")
    if np.any(is_event * is_competing):
        raise ValueError("a row cannot end with both the event and a competing one")
    return times, (EVENT * is_event + COMPETING * is_competing).astype(np.int32)
