"""A trained model as a scikit-learn classifier."""

from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from medfast.data.arrays import Floats, Rows
from medfast.data.label_types import typed_classes
from medfast.deployment.prediction import predict_probabilities
from medfast.deployment.trained import TrainedModel
from medfast.errors import InputError
from medfast.models.base import Classifier
from medfast.options import PredictOptions
from medfast.tables.wording import counted


class ModelClassifier(ClassifierMixin, BaseEstimator):
    """What `Model.as_estimator` returns: fitted, with `classes_` in sorted order.

    A frame's columns are matched by name. An array holds the training table's columns but the
    target, or else just those of `feature_names_in_`.
    """

    def __init__(self, model: TrainedModel) -> None:
        self.model = model

    @property
    def classes_(self) -> NDArray[Any]:
        return self._labels[self._order]

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        features = self.model.pipeline.schema.features
        return np.array([*dict.fromkeys(f.notation.source or f.name for f in features)], object)

    @property
    def n_features_in_(self) -> int:
        return len(self.feature_names_in_)

    def fit(self, X: Any, y: Any) -> NoReturn:
        """Refuse. Were it to do nothing, cross-validating it would score its own training rows."""
        raise TypeError(
            "this classifier is already fitted: train a new one with medfast.train, or wrap it in "
            "sklearn.frozen.FrozenEstimator"
        )

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability, rows × classes, in the order of `classes_`."""
        return self._probabilities(X)[:, self._order]

    predict_log_proba = Classifier.predict_log_proba

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class: by the model's threshold if it has one, else the most probable."""
        return self._labels[self.model.pipeline.decide(self._probabilities(X))]

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    @property
    def _labels(self) -> NDArray[Any]:
        return typed_classes(self.model.classes, self.model.label_type)

    @property
    def _order(self) -> Rows:
        return np.argsort(self._labels)

    def _probabilities(self, X: Any) -> Floats:
        table = X if hasattr(X, "columns") else self._named(X)
        probabilities = predict_probabilities(self.model, table, PredictOptions())
        if n_withheld := int(np.isnan(probabilities[:, 0]).sum()):
            raise InputError(
                f"most predictors are missing in {counted(n_withheld, 'row')}. "
                "Model.predict marks such rows, and predicts the others."
            )
        return probabilities

    def _named(self, X: Any) -> pd.DataFrame:
        frame = pd.DataFrame(X)
        but_target = [name for name in self.model.table_columns if name != self.model.target]
        for names in (but_target, self.feature_names_in_):
            if len(names) == frame.shape[1]:
                return frame.set_axis(names, axis=1)
        raise InputError(
            f"X has {frame.shape[1]} columns, and the model's table had {len(but_target)}"
        )
