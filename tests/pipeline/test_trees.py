import numpy as np
import pytest
from numpy.testing import assert_allclose

from medfast import DecisionTreeClassifier, GradientBoostingClassifier, RandomForestClassifier
from medfast.pipeline.trees import Trees
from tests.reference.ensembles import patients


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "kind", [DecisionTreeClassifier, RandomForestClassifier, GradientBoostingClassifier]
)
def test_the_predictor_reads_the_inputs_own_codes(kind, n_classes):
    X, y = patients(400, n_classes, missing=0.1)
    # Training lacks some codes, so the estimator's differ.
    X[:, 1], X[:, 2] = 2 * (X[:, 1] + 20), 3 + 4 * np.clip(X[:, 2], 0, 1)
    model = kind(categorical_features=[1, 2], random_state=0).fit(X, y)
    X[::7, 1] += 1
    assert_allclose(Trees.of(model).raw(X), model.predict_proba(X), atol=1e-14)
