"""The table of feature weights."""

import pandas as pd
from numpy.typing import ArrayLike

from medfast.models.checks import Seed
from medfast.selection.consensus import ConsensusSelector
from medfast.selection.weightings import WEIGHTINGS


def feature_weights(
    X: ArrayLike,
    y: ArrayLike,
    *,
    ranks: bool = False,
    random_state: Seed = 0,
    n_threads: int | None = None,
) -> pd.DataFrame:
    """Weigh each column in eight ways, each scaled from 0 to 1, and take their mean.

    Weights from all rows describe a table. To score a model on chosen columns, put
    `ConsensusSelector` in a pipeline, so that it chooses inside each training fold.

    Parameters
    ----------
    X : array or frame of finite numbers
    y : array of labels, of two classes or more
    ranks : bool
        Give ranks in place of weights, with 1 for the heaviest. Equal weights share a rank.
    random_state : int, Generator or None
    n_threads : int or None

    Returns
    -------
    DataFrame
        A row for each column of X, and the columns `svm`, `network`, `evolutionary_lr`,
        `svm_pso`, `correlation`, `pca`, `t_test`, `chi_square` and `mean`.

    Examples
    --------
    >>> X = pd.DataFrame({"age": [31, 35, 62, 70], "visits": [2, 1, 1, 2]})
    >>> feature_weights(X, ["well", "well", "ill", "ill"])["mean"].to_dict()
    {'age': 1.0, 'visits': 0.0}
    """
    selector = ConsensusSelector(random_state=random_state, n_threads=n_threads).fit(X, y)
    names = X.columns if isinstance(X, pd.DataFrame) else selector.get_feature_names_out()
    table = pd.DataFrame(selector.weights_, index=names, columns=list(WEIGHTINGS))
    table["mean"] = selector.scores_
    return table.rank(ascending=False, method="min").astype(int) if ranks else table
