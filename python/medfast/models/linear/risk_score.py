"""A risk score: a few conditions with small whole points."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.data.codebook import Codebook
from medfast.models.base import atomic_fit
from medfast.models.category_names import as_text
from medfast.models.checks import ClassWeight, check_int, threads_of
from medfast.models.columns import column_names
from medfast.models.linear.curve_classifier import KnotClassifier
from medfast.models.linear.risk_card import PointScale, RiskCard


class RiskScoreClassifier(KnotClassifier):
    """A score for two classes that can be added up by hand, with a table from score to risk.

    The conditions, their round cut-offs and their points are searched for together. The card also
    says what a missing value scores. Nothing needs tuning or scaling, and every fit is repeatable.

    Parameters
    ----------
    max_items : int
        How many cut-offs and sets of categories there may be, up to 16.
    max_points : int
        The most that one of them is worth. Those on the same column add up.
    categorical_features : list of int or str, or mask, optional
        Numeric columns that hold categories. Text and `category` columns always do.
    class_weight : dict, "balanced" or None
    n_jobs, verbose : int, optional
        A limit on the threads, as in scikit-learn, and whether `fit` prints its progress.
    n_threads : int, optional

    Attributes
    ----------
    intercept_, per_point_
        The log-odds of the second class are ``intercept_[0] + per_point_ * score``.
    knot_starts_, knots_, values_, missing_values_ : ndarray
        The other arrays of `curves_`, in which a cut-off is a step.
    two_valued_ : ndarray
        The card's numeric columns that held two values 1 apart, which it names as values.

    Examples
    --------
    >>> age = np.arange(30.0, 90)[:, None]
    >>> model = RiskScoreClassifier(max_items=1).fit(age, age[:, 0] >= 65)
    >>> [(item.condition, item.points) for item in model.card().items]
    [('65 or more', 1)]
    >>> model.points([[64.9], [65]])
    array([0, 1])
    """

    def __init__(
        self,
        max_items: int = 6,
        *,
        max_points: int = 5,
        categorical_features: ArrayLike | None = None,
        class_weight: ClassWeight = None,
        n_threads: int | None = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.max_items = max_items
        self.max_points = max_points
        self.categorical_features = categorical_features
        self.class_weight = class_weight
        self.n_threads = n_threads
        self.n_jobs = n_jobs
        self.verbose = verbose

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    @atomic_fit
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit. `groups` names each row's patient, so that repeated rows are not taken as evidence.

        Without `groups`, a row of weight 3 counts as three patients.
        """
        max_items = check_int("max_items", self.max_items, high=16)
        max_points = check_int("max_points", self.max_points, high=100)
        threads = threads_of(self)
        rows, labels = self._encode_training(X, y, self._declared_categorical)
        training = self._training(labels, sample_weight, groups)
        if len(self.classes_) > 2:
            raise ValueError(
                "Only binary classification is supported. A score gives the risk of one outcome, "
                f"but y has {len(self.classes_)} classes: fit one class against the rest."
            )
        fitted = _core.linear_fit_points(
            rows, self._n_levels(), training, max_items, max_points, threads
        )
        self._keep_curves(fitted)
        self.per_point_: float = fitted["per_point"]
        self.two_valued_ = self._two_valued(rows)
        return self

    def points(self, X: ArrayLike) -> NDArray[np.int64]:
        """Each row's score: the sum of its points on the card."""
        steps = (self.decision_function(X) - self.intercept_[0]) / self.per_point_
        return np.rint(steps).astype(np.int64)

    def card(self) -> RiskCard:
        """The card, to print or to read as `items` and `risks`."""
        names, categories = column_names(self), self._categories_by_column()
        levels = {column: list(map(as_text, values)) for column, values in categories.items()}
        columns = [(name, levels.get(column)) for column, name in enumerate(names)]
        outcome = f"class {as_text(self.classes_[1])}"
        return RiskCard.read(self.curves_, self.point_scale_, columns, outcome, Codebook())

    @property
    def point_scale_(self) -> PointScale:
        """What a card needs besides `curves_`."""
        return PointScale(self.per_point_, self.two_valued_)

    def _two_valued(self, rows: Floats) -> Codes:
        found = []
        for column in self.curves_.columns_in_use():
            cutoff, values = self.knots_[self.knot_starts_[column + 1] - 1], rows[:, column]
            if not self.is_categorical_[column] and all(
                ((part == cutoff) | (part == cutoff - 1) | np.isnan(part)).all()
                for part in (values[:16], values)  # the first few rule out most measurements
            ):
                found.append(column)
        return np.array(found, dtype=np.int32)
