"""The choices that define a study."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from medfast import _core
from medfast.errors import InputError
from medfast.evaluation.catalog import MODELS
from medfast.models.checks import check_choice, check_int, check_real, check_threads

if TYPE_CHECKING:
    from medfast.tables.audit.cohort import Cohort

RANKING_METRICS = (
    "auc",
    "accuracy",
    "balanced_accuracy",
    "f1",
    "brier",
    "sensitivity",
    "specificity",
)
MAX_FOLDS = 1000
MAX_REPEATS = 100


@dataclass(frozen=True)
class Options:
    """The options of `medfast.compare` that are not about reading the table, checked.

    `models` is None for all that suit the table's shape. `majority` always runs.
    """

    models: tuple[str, ...] | None = None
    folds: int = 5
    repeats: int = 1
    seed: int = 0
    metric: str = "auc"
    select: int | None = None
    sensitivity: float | None = None
    prevalence: float | None = None
    subgroups: tuple[str, ...] = ()
    time_limit: float | None = None
    scheduler: str | None = None
    n_threads: int | None = None

    def __post_init__(self) -> None:
        try:
            checked = self._checked()
        except ValueError as error:
            raise InputError(str(error)) from None
        vars(self).update(checked)  # plain numbers, where NumPy's were given

    @property
    def thread_count(self) -> int:
        return self.n_threads or _core.default_threads()

    def check_against(self, cohort: "Cohort") -> None:
        """Refuse options that this table cannot serve."""
        n_columns = cohort.features.shape[1]
        if self.select is not None and self.select > n_columns:
            raise InputError(f"cannot select {self.select} columns: there are {n_columns} features")
        needs = {
            "a wanted sensitivity": self.sensitivity is not None,
            "a prevalence": self.prevalence is not None,
            f"ranking by {self.metric}": self.metric in ("sensitivity", "specificity"),
        }
        for what, is_asked in needs.items():
            if is_asked and cohort.positive is None:
                classes = ", ".join(cohort.classes)
                raise InputError(f"{what} needs a positive class: give --positive one of {classes}")

    def _checked(self) -> dict[str, object]:
        for name in self.models or ():
            check_choice("a model", name, MODELS)
        checked: dict[str, object] = {
            "folds": check_int("folds", self.folds, 2, MAX_FOLDS),
            "repeats": check_int("repeats", self.repeats, 1, MAX_REPEATS),
            "seed": check_int("seed", self.seed, 0, 2**63 - 1),
            "metric": check_choice("metric", self.metric, RANKING_METRICS),
            "n_threads": check_threads(self.n_threads),
        }
        if self.select is not None:
            checked["select"] = check_int("select", self.select)
        if self.sensitivity is not None:
            checked["sensitivity"] = check_real("sensitivity", self.sensitivity, 0, 1, "(]")
        if self.prevalence is not None:
            checked["prevalence"] = check_real("prevalence", self.prevalence, 0, 1, "()")
        if self.time_limit is not None:
            checked["time_limit"] = check_real("the time limit", self.time_limit, ends="(]")
        return checked
