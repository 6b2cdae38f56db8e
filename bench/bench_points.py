from sklearn.metrics import roc_auc_score

from bench import risk_scores
from bench.data import suite_folds
from bench.support import peer


def measure_model(measure, cell, model):
    train, labels, test, truth, is_categorical = next(suite_folds(cell))

    def check(risks):
        assert roc_auc_score(truth, risks) > 0.5

    measure(lambda: model(train, labels, test, is_categorical), check=check, target=20)


class TestPoints:
    """The risk score, fit + predict.

    Six items, on one fold of each table of two classes in `MEDFAST_SUITE`. FasterRisk chooses among
    deciles, categories and missingness. The target is 20×; [accuracy](methods/points.md) is
    compared over all five folds.
    """

    cells = risk_scores.TABLES
    quick = tuple(cells)[3:4]

    def test_medfast(self, measure, cell):
        measure_model(measure, cell, risk_scores.points)

    def test_fasterrisk(self, measure, cell):
        peer("fasterrisk")
        measure_model(measure, cell, risk_scores.fasterrisk)
