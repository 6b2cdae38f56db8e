"""Amin and others, 2021: an interval neutrosophic rough neural network on cardiotocograms."""

from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import medfast
from medfast.data.arrays import Floats
from medfast.models.networks.neutrosophic import Memberships
from medfast.papers import datasets
from medfast.papers.claims import Claim, Paper
from medfast.papers.protocol import Plan, Run, Trial, evaluate, k_folds
from medfast.report import charts
from medfast.report.exhibits import Exhibit, Plot, Table
from medfast.report.matrices import draw_matrices

N_FOLDS = 5
PAIR, DEFAULT, SELECTED = "IN-RNN, one pair", "IN-RNN, our default", "IN-RNN after selection"
N_RUNS = 3
# These are slow, and there is no reported figure to judge them by.
FEWER_RUNS = {SELECTED: 2, "rough net": 1, "MLP": 1}
METRICS = {
    "accuracy": (0.951, Trial.accuracy),
    "precision": (0.9495, Trial.ppv),
    "recall": (0.952, Trial.sensitivity),
    "F1": (0.951, Trial.f1),
}
AUC = {"normal": 0.90, "suspect": 0.85, "pathological": 0.93}
BANDS = [0, 0.05, 0.2, 0.5, 1]
PROTOCOL = (
    "Stratified five-fold cross-validation of 2,126 rows: three runs (two after selection, one of "
    "the rough net and the MLP), and one with every recording kept in one fold. Precision, recall "
    "and F1 are weighted by class size. The paper's model is one pair of rough nets on min-max "
    "inputs, sized by the Baum–Haussler rule. Inferred: the rough neuron's equations, an error "
    "tolerance of 0.1 (seven neurons), and 300 epochs of online descent on the squared error, with "
    "momentum 0.5 and a rate that falls from 0.1. The MLP and the decision table follow WEKA's "
    "defaults. Our default averages four pairs on binned columns. Selection, the paper's future "
    "work, is by Fisher's criterion inside each fold."
)


def models(n_columns: int, n_classes: int) -> dict[str, Any]:
    """The paper's model, our default, and the paper's baselines."""
    online: dict[str, Any] = {"solver": "sgd", "loss": "squared_error", "batch_size": 1, "alpha": 0}
    rough: dict[str, Any] = online | {
        "hidden_layer_sizes": "baum-haussler",
        "n_bins": None,
        "standardize": False,
        "dropout": 0,
        "learning_rate_init": 0.1,
        "momentum": 0.5,
        "max_iter": 300,
    }
    perceptron = medfast.MLPClassifier(
        (n_columns + n_classes) // 2,
        "logistic",
        learning_rate="constant",
        learning_rate_init=0.3,
        momentum=0.2,
        max_iter=500,
        **online,
    )
    in_rnn = medfast.NeutrosophicRoughNetClassifier
    return {
        PAIR: make_pipeline(MinMaxScaler(), in_rnn(n_pairs=1, **rough)),
        DEFAULT: in_rnn(),
        SELECTED: make_pipeline(medfast.FisherSelector(), in_rnn()),
        "rough net": make_pipeline(MinMaxScaler(), medfast.RoughNetClassifier(**rough)),
        "MLP": make_pipeline(MinMaxScaler((-1, 1)), perceptron),
        "decision table": medfast.DecisionTableClassifier(),
        "nearest neighbour": make_pipeline(MinMaxScaler(), medfast.KNNClassifier(1)),
    }


def run(folder: datasets.Folder = None) -> Paper:
    """Run the paper's protocol, and again with each recording in one fold."""
    data = datasets.ctg(folder)
    X, y = data.X, data.y
    classifiers = models(X.shape[1], len(data.classes))
    plans = k_folds(y, N_FOLDS, N_RUNS), k_folds(y, N_FOLDS, 1, data.groups)
    by_row, by_recording = (
        {
            name: evaluate(model, X, y, plan[: FEWER_RUNS.get(name)])
            for name, model in classifiers.items()
        }
        for plan in plans
    )
    n_selected = [len(model[0].ranking_) for run in by_row[SELECTED].runs for model in run.models]
    memberships = _memberships(by_row[DEFAULT], plans[0], X)
    tested = {
        "random folds": _test_rows(by_row[DEFAULT], memberships),
        "unseen recordings": _test_rows(
            by_recording[DEFAULT], _memberships(by_recording[DEFAULT], plans[1], X)
        ),
    }
    samples = _samples(data.classes, by_row[DEFAULT].runs[0], memberships[0])

    claims = []
    for name in (PAIR, DEFAULT):
        trial, is_ours = by_row[name], name == DEFAULT
        for metric, (reported, measure) in METRICS.items():
            claims.append(Claim(f"{name}: {metric}", reported, measure(trial), is_ours=is_ours))
        for label, state in enumerate(data.classes):
            areas = trial.auc(label)
            claims.append(Claim(f"{name}: AUC, {state}", AUC[state], areas, "score", is_ours))
    claims += [
        *(
            Claim(f"{name}: accuracy", None, trial.accuracy())
            for name, trial in by_row.items()
            if name not in (PAIR, DEFAULT)
        ),
        Claim(f"{SELECTED}: columns kept", None, n_selected, "weight"),
        *(
            Claim(f"{name}: accuracy on unseen recordings", None, trial.accuracy())
            for name, trial in by_recording.items()
        ),
    ]
    for name, rows in tested.items():
        errors = rows.groupby(rows["indeterminacy"] > 0.5)["wrong"].mean()
        claims.append(Claim(f"errors where I ≤ 0.5, {name}", None, errors.get(False, np.nan)))
        claims.append(Claim(f"errors where I > 0.5, {name}", None, errors.get(True, np.nan)))
    return Paper(
        title="Intelligent Neutrosophic Diagnostic System for Cardiotocography Data",
        authors="Amin, Salama, El-Henawy, Mahfouz and Gafar, 2021",
        credit=data.credit,
        protocol=PROTOCOL,
        conclusion=_conclusion(by_row, by_recording),
        claims=claims,
        exhibits=_exhibits(data, by_row, by_recording) + _uncertainty(samples, tested),
    )


def _memberships(trial: Trial, plan: Plan, X: Floats) -> list[Memberships]:
    """For each run, those of its test rows, from the models that did not see them."""
    runs = [
        [model.memberships(X[test]) for model, (_, test) in zip(run.models, folds, strict=True)]
        for run, folds in zip(trial.runs, plan, strict=True)
    ]
    return [Memberships(*map(np.vstack, zip(*parts, strict=True))) for parts in runs]


def _test_rows(trial: Trial, memberships: list[Memberships]) -> pd.DataFrame:
    """For each test row of each run: its highest indeterminacy, and whether it was missed."""
    highest = [run.indeterminacy.max(axis=1) for run in memberships]
    wrong = [run.predicted != run.truth for run in trial.runs]
    return pd.DataFrame({"indeterminacy": np.concatenate(highest), "wrong": np.concatenate(wrong)})


def _conclusion(by_row: dict[str, Trial], by_recording: dict[str, Trial]) -> str:
    pair, default, selected = (by_row[name].accuracy().mean() for name in (PAIR, DEFAULT, SELECTED))
    reported = METRICS["accuracy"][0]
    return (
        f"The paper's model, one pair of rough nets, is right for {pair:.1%} of rows, against the "
        f"{reported:.1%} that it reports. Our default, a larger model that is not the paper's, "
        f"reaches {default:.1%}, which {'exceeds' if default > reported else 'falls short of'} "
        f"that figure, and {selected:.1%} "
        "after selection. Its settings were chosen partly on these rows, which may flatter it a "
        "little. Random folds put parts of one recording on both sides; on unseen recordings the "
        f"pair scores {by_recording[PAIR].accuracy().mean():.1%} and our default "
        f"{by_recording[DEFAULT].accuracy().mean():.1%}."
    )


def _exhibits(
    data: datasets.PaperTable, by_row: dict[str, Trial], by_recording: dict[str, Trial]
) -> list[Exhibit]:
    accuracy: dict[str, dict[str, Any]] = {
        "reported": {PAIR: METRICS["accuracy"][0]},
        "measured": {name: trial.accuracy() for name, trial in by_row.items()},
        "unseen recordings": {name: trial.accuracy() for name, trial in by_recording.items()},
    }
    metrics = {
        metric: {name: measure(trial) for name, trial in by_row.items()}
        for metric, (_, measure) in METRICS.items()
    }
    matrices = {name: by_row[name].confusions[0] for name in (PAIR, DEFAULT)}

    def roc(name: str) -> Plot:
        first = by_row[name].runs[0]
        curves = {
            state: (first.truth == label, first.scores[:, label])
            for label, state in enumerate(data.classes)
        }
        caption = "Each class against the rest, in the first run."
        return Plot(f"ROC: {name}", caption, lambda: charts.roc(curves))

    columns = data.features, data.y, data.classes
    whiskers = "Whiskers span one standard deviation between runs, either way."
    return [
        Plot("Histograms", "Each column, stacked by class.", lambda: charts.histograms(*columns)),
        Plot("Box plots", "Each column, by class.", lambda: charts.box_plots(*columns)),
        Plot("Accuracy", whiskers, lambda: charts.bars(accuracy, "Accuracy")),
        Plot("The paper's four measures", whiskers, lambda: charts.bars(metrics, "Score")),
        Plot(
            "Confusion matrices",
            "The five folds of the first run, pooled.",
            lambda: draw_matrices(matrices, data.classes),
        ),
        roc(PAIR),
        roc(DEFAULT),
    ]


def _uncertainty(samples: pd.DataFrame, tested: dict[str, pd.DataFrame]) -> list[Exhibit]:
    return [
        Table(
            "Memberships and code words",
            "Truth, indeterminacy and falsity (normal, suspect, pathological) from our default, "
            "for the first test rows with no bit, one bit and several bits set.",
            samples,
        ),
        Table(
            "Errors by indeterminacy",
            "Our default's test rows, by the highest indeterminacy of any class.",
            pd.concat(
                [_bands(rows).add_suffix(f", {name}") for name, rows in tested.items()], axis=1
            ),
        ),
    ]


def _samples(classes: list[str], run: Run, memberships: Memberships) -> pd.DataFrame:
    bits = memberships.truth > memberships.falsity
    n_bits = bits.sum(axis=1)
    single = [np.flatnonzero((n_bits == 1) & own)[:1] for own in bits.T]
    picks = np.concatenate(
        [np.flatnonzero(n_bits == 0)[:2], *single, np.flatnonzero(n_bits > 1)[:2]]
    )
    table = {
        letter: [" ".join(f"{value:.2f}" for value in row) for row in values[picks]]
        for letter, values in zip("TIF", memberships, strict=True)
    } | {
        "code word": ["".join(map(str, word)) for word in bits[picks].astype(int)],
        "predicted": np.take(classes, run.predicted[picks]),
        "true": np.take(classes, run.truth[picks]),
    }
    return pd.DataFrame(table, index=pd.Index(run.rows[picks] + 1, name="row"))


def _bands(rows: pd.DataFrame) -> pd.DataFrame:
    names = [f"{low} to {high}" for low, high in pairwise(BANDS)]
    band = pd.cut(rows["indeterminacy"], BANDS, labels=names, include_lowest=True)
    wrong = rows.groupby(band, observed=False)["wrong"]
    rates = {"share of rows": wrong.size() / len(rows), "error rate": wrong.mean()}
    return pd.DataFrame(rates).map("{:.1%}".format)
