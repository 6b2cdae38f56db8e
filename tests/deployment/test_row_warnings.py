from types import SimpleNamespace

import numpy as np
import pytest

from medfast.data.training_columns import Ranges
from medfast.deployment.row_warnings import row_warnings
from medfast.tables.wording import listed


@pytest.mark.parametrize("n_columns", [1, 4, 330])
def test_warnings_are_those_worded_row_by_row(n_columns):
    generator = np.random.default_rng(n_columns)
    names = np.array([f"c{at}" * (1 + 50 * (at == 2)) for at in range(n_columns)])
    is_category = np.arange(n_columns) % 3 == 1
    model = SimpleNamespace(
        ranges=Ranges(np.zeros(n_columns), np.ones(n_columns), is_category),
        pipeline=SimpleNamespace(schema=SimpleNamespace(names=names.tolist())),
    )
    mixes = [(1, 0, 0), (0, 0, 1), *generator.dirichlet([1, 1, 1], 80)]
    rows = np.array([generator.choice([0, -1, np.nan], n_columns, p=mix) for mix in mixes])
    is_refused = np.isnan(rows).sum(axis=1) > n_columns // 2

    def worded(row, refused):
        faults = {
            "no prediction, too few values; blank" if refused else "filled in": np.isnan(row),
            "outside training range": (row < 0) & ~is_category,
            "unseen category": (row < 0) & is_category,
        }
        parts = [f"{fault}: {listed(names[own], 100)}" for fault, own in faults.items() if any(own)]
        return "no values" if np.isnan(row).all() else "; ".join(parts)

    assert row_warnings(model, rows.T, is_refused).to_pylist() == [*map(worded, rows, is_refused)]
