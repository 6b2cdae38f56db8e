"""Checks on parameters and data.

On small tables scikit-learn's checks cost more than the fit. So input that is plainly valid takes
a short path here, and all else goes to scikit-learn, which also words the errors.
"""

import math
import numbers
from collections.abc import Collection, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import assert_all_finite, check_array, column_or_1d, validate_data

from medfast import _core
from medfast.data.arrays import Codes, Floats
from medfast.data.labels import encode_labels

Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
ClassWeight: TypeAlias = Mapping[Any, float] | str | None

MAX_INT = 2**31 - 1
WHOLE = (int, np.integer)
#: A sparse matrix is made dense up to this many cells, which then take 1 GB.
MAX_DENSE_CELLS = 125_000_000


def check_int(name: str, value: object, low: int = 1, high: int = MAX_INT) -> int:
    """`value` as an int from `low` to `high`."""
    if isinstance(value, WHOLE) and not isinstance(value, bool) and low <= value <= high:
        return int(value)
    raise ValueError(f"{name} must be a whole number from {low} to {high}, not {value!r}")


def check_real(
    name: str, value: object, low: float = 0, high: float = math.inf, ends: str = "[)"
) -> float:
    """`value` as a float in the interval whose brackets are `ends`."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        number = float(value)
        above = number >= low if ends[0] == "[" else number > low
        below = number <= high if ends[1] == "]" else number < high
        if above and below:
            return number
    raise ValueError(f"{name} must be a number in {ends[0]}{low}, {high}{ends[1]}, not {value!r}")


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    """`value`, which must be one of `choices`."""
    if isinstance(value, str) and value in choices:
        return value
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def check_threads(n_threads: object) -> int | None:
    """The thread count to hand to the core, where None means all."""
    return None if n_threads is None else check_int("n_threads", n_threads)


def threads_of(estimator: object) -> int | None:
    """An estimator's `n_threads`, or else its `n_jobs`, in which -2 is all threads but one."""
    n_threads, n_jobs = getattr(estimator, "n_threads", 1), getattr(estimator, "n_jobs", None)
    if n_jobs is not None and (n_jobs := check_int("n_jobs", n_jobs, -MAX_INT)) == 0:
        raise ValueError("n_jobs must not be 0: -1 or None uses every thread")
    if n_threads is not None or n_jobs is None:
        return check_threads(n_threads)
    available = _core.default_threads()
    return min(n_jobs, available) if n_jobs > 0 else max(available + 1 + n_jobs, 1)


def check_flag(name: str, value: object) -> bool:
    """`value`, which must be True or False."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise ValueError(f"{name} must be True or False, not {value!r}")


def check_seed(random_state: Seed) -> int:
    """A seed for the core. None draws it from NumPy's global state, as scikit-learn does."""
    if random_state is None:
        random_state = check_random_state(None)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(7), "little")
    return check_int("random_state", random_state, 0, 2**63 - 1)


def check_fitted(estimator: object) -> None:
    """Raise scikit-learn's NotFittedError before `fit` has run."""
    if not hasattr(estimator, "n_features_in_"):
        raise NotFittedError(f"This {type(estimator).__name__} is not fitted yet. Call fit first.")


def check_training(
    estimator: Any, X: ArrayLike, y: ArrayLike, *, allow_nan: bool = False, scan: bool = True
) -> tuple[Floats, Codes]:
    """Rows as C-ordered float64, which may be the caller's own array, and labels as class codes.

    Sets `classes_`, `n_features_in_` and `feature_names_in_` on the estimator. `scan=False` saves
    a pass over the values where the core itself refuses NaN and infinity.
    """
    X = as_dense(X)
    rows, names = _plain_rows(estimator, X, allow_nan, scan)
    if rows is None or getattr(y, "shape", None) != (len(rows),):
        rows, y = validate_data(estimator, X, y, **_options(allow_nan))
    else:
        estimator.n_features_in_ = rows.shape[1]
        vars(estimator).pop("feature_names_in_", None)
        if names is not None:
            estimator.feature_names_in_ = np.array(names, dtype=object)
    estimator.classes_, codes = check_labels(y)
    return rows, codes


def check_labels(y: ArrayLike) -> tuple[NDArray[Any], Codes]:
    """The sorted classes, and each label's index among them, if `y` holds class labels."""
    labels = y.to_numpy() if isinstance(y, pd.Series) else y
    if not _plain_labels(labels):
        labels = column_or_1d(y, warn=True)
        assert_all_finite(labels, input_name="y")
        check_classification_targets(labels)
    return encode_labels(np.asarray(labels))


def check_rows(
    estimator: Any, X: ArrayLike, *, allow_nan: bool = False, scan: bool = True
) -> Floats:
    """Rows to predict, as C-ordered float64 with the columns that the estimator was fitted on."""
    check_fitted(estimator)
    X = as_dense(X)
    rows, names = _plain_rows(estimator, X, allow_nan, scan)
    fitted = getattr(estimator, "feature_names_in_", None)
    same_names = names == (None if fitted is None else fitted.tolist())
    if rows is not None and rows.shape[1] == estimator.n_features_in_ and same_names:
        return rows
    return validate_data(estimator, X, reset=False, **_options(allow_nan))


def as_dense(X: Any) -> Any:
    """A sparse matrix, such as a `OneHotEncoder` gives, as an array. Anything else as it is."""
    if type(X) is np.ndarray or not issparse(X):
        return X
    if math.prod(X.shape) > MAX_DENSE_CELLS:
        raise ValueError(
            f"medfast makes a sparse matrix dense, up to {MAX_DENSE_CELLS:,} cells, but this one "
            f"is {' × '.join(f'{size:,}' for size in X.shape)}. Use fewer columns, as with "
            "OneHotEncoder(max_categories=...), or predict fewer rows at a time."
        )
    return X.toarray(order="C")


def check_sample_weight(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """One finite, non-negative weight per row, in a new array."""
    if sample_weight is None:
        return np.ones(n_rows)
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(
        sample_weight, dtype=np.float64, ensure_2d=False, copy=True, input_name="sample_weight"
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows")
    if weights.min() < 0:
        raise ValueError("sample_weight must not be negative")
    if weights.max() == 0:
        raise ValueError("sample_weight must hold at least one weight that is not zero")
    if not 1e-100 <= weights.max() <= 1e100:  # so that sums of their squares stay in range
        raise ValueError("the largest sample_weight must lie between 1e-100 and 1e100")
    return weights


def weigh_rows(
    rows: NDArray[Any], labels: Codes, sample_weight: ArrayLike | None
) -> tuple[NDArray[Any], Codes, Floats | None]:
    """The rows that have any weight, their labels, and their weights unless all of those are 1."""
    if sample_weight is None:
        return rows, labels, None
    weights = check_sample_weight(sample_weight, len(rows))
    if not weights.all():
        kept = weights.nonzero()[0]
        rows, labels, weights = rows[kept], labels[kept], weights[kept]
    return rows, labels, None if (weights == 1).all() else weights


def as_counts(weights: Floats | None) -> Floats | None:
    """Weights for a rule that asks how many rows there are.

    They stay as they are, unless they add up to less than Kish's effective number of rows, as
    weights that sum to 1 do. Then they are scaled up to it. Whole numbers never are.
    """
    return None if weights is None else weights * max(weights.sum() / np.square(weights).sum(), 1)


def or_empty(weights: Floats | None) -> ArrayLike:
    """Weights as the core takes them."""
    return () if weights is None else weights


def check_class_weight(
    class_weight: ClassWeight, classes: NDArray[Any], labels: Codes, weights: Floats | None = None
) -> Floats:
    """A factor for each class. "balanced" gives every class the same total of the rows' weights."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, str):
        check_choice("class_weight", class_weight, ["balanced"])
        totals = np.bincount(labels, weights, len(classes))
        return totals.sum() / (np.count_nonzero(totals) * np.where(totals > 0, totals, np.inf))
    factors = compute_class_weight(class_weight, classes=classes, y=classes)
    if not (np.isfinite(factors).all() and factors.min() >= 0 and factors.max() > 0):
        raise ValueError("class_weight must be finite and not negative, and not all zero")
    return factors


def check_batch_labels(
    y: ArrayLike, n_rows: int, classes: ArrayLike | None, earlier: NDArray[Any] | None
) -> tuple[NDArray[Any], Codes]:
    """For `partial_fit`: all the classes, given now or `earlier`, and each label's code."""
    if classes is not None:
        given = check_labels(np.asarray(classes))[0]
        if earlier is not None and given.tolist() != earlier.tolist():
            raise ValueError(f"classes={given} is not the same as in the earlier fit: {earlier}")
        earlier = given
    if earlier is None:
        raise ValueError("classes must be passed on the first call to partial_fit.")
    present, codes = check_labels(y)
    if len(codes) != n_rows:
        raise ValueError(f"there are {n_rows} rows, but {len(codes)} labels")
    indices = pd.Index(earlier).get_indexer(present).astype(np.int32)
    if indices.min() < 0:
        raise ValueError(f"y has the labels {present[indices < 0]}, which are not among {earlier}")
    return earlier, indices[codes]


def _options(allow_nan: bool) -> dict[str, Any]:
    finite = "allow-nan" if allow_nan else True
    return {"dtype": np.float64, "order": "C", "ensure_all_finite": finite}


def _plain_rows(
    estimator: Any, X: Any, allow_nan: bool, scan: bool = True
) -> tuple[Floats | None, list[str] | None]:
    """A valid numeric array or frame as rows and column names; no rows for anything else."""
    names = None
    if type(X) is pd.DataFrame:
        names = X.columns.tolist()
        if not (X.columns.is_unique and all(type(name) is str for name in names)):
            return None, None
        X = X.to_numpy()
    if type(X) is not np.ndarray or X.ndim != 2 or X.size == 0 or X.dtype.kind not in "fiub":
        return None, None
    rows = np.ascontiguousarray(X, dtype=np.float64)
    n_threads = threads_of(estimator)
    if not scan or _core.all_finite(rows, n_threads) or (allow_nan and not np.isinf(rows).any()):
        return rows, names
    return None, None


def _plain_labels(y: Any) -> bool:
    if type(y) is not np.ndarray or y.ndim != 1:
        return False
    if y.dtype.kind == "f":
        return _core.all_finite(y) and bool((y == np.rint(y)).all())
    if y.dtype.kind == "O":
        return pd.api.types.infer_dtype(y, skipna=False) == "string"
    return y.dtype.kind in "iubU"
