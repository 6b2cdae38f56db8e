import shutil
import subprocess
from functools import cache

import numpy as np
import pandas as pd
import pytest

import medfast
from bench.data import SEED
from bench.support import peer

SHAPES = {"3k x 10": (3_000, 10), "100k x 30": (100_000, 30)}

R_SERVER = """
library(survival)
arguments <- commandArgs(TRUE)
n <- as.integer(arguments[2])
table <- matrix(readBin(arguments[1], "double", file.size(arguments[1]) / 8), n)
X <- table[, -(1:2)]
fits <- list(
  coxph = function() coxph(Surv(table[, 1], table[, 2]) ~ X),
  direct = function() coxph.fit(X, Surv(table[, 1], table[, 2]), NULL, NULL, NULL, coxph.control(),
                                NULL, "efron", NULL, resid = FALSE)
)
input <- file("stdin", "r")
while (length(name <- readLines(input, 1))) {
  cat(sprintf("%.12g", fits[[name]]()$coefficients), "\\n")
  flush(stdout())
}
"""


@cache
def follow_up(cell):
    n_rows, n_columns = SHAPES[cell]
    rng = np.random.default_rng(SEED)
    X = rng.normal(size=(n_rows, n_columns)) + 0.5 * rng.normal(size=(n_rows, 1))
    hazards = np.exp(X @ rng.normal(size=n_columns) / np.sqrt(n_columns)) / 1500
    ends, events = rng.uniform(0, 4000, n_rows), rng.exponential(1 / hazards)
    return X, np.ceil(np.minimum(ends, events)), events < ends


def medfast_fit(cell):
    return medfast.CoxModel().fit(*follow_up(cell)).coef_


def measure_fit(measure, cell, *fits):
    expected = medfast_fit(cell)
    measure(*fits, check=lambda found: np.testing.assert_allclose(found, expected, atol=1e-4))


class TestCox:
    """Cox regression.

    An unpenalised fit with Efron's ties, on follow-up in whole days of which about 40% is censored.
    R, if `Rscript` is on the path, is timed on a matrix that it already holds.
    """

    cells, quick = SHAPES, ("3k x 10",)

    def test_medfast(self, measure, cell):
        measure_fit(measure, cell, lambda: medfast_fit(cell))

    def test_scikit_survival(self, measure, cell):
        module = peer("sksurv.linear_model")
        X, times, events = follow_up(cell)
        y = np.rec.fromarrays([events, times])
        measure_fit(
            measure, cell, lambda: module.CoxPHSurvivalAnalysis(ties="efron").fit(X, y).coef_
        )

    def test_lifelines(self, measure, cell):
        module = peer("lifelines")
        X, times, events = follow_up(cell)
        frame = pd.DataFrame(X).rename(columns=str).assign(time=times, event=events)
        measure_fit(measure, cell, lambda: module.CoxPHFitter().fit(frame, "time", "event").params_)

    def test_r_survival(self, measure, cell, tmp_path):
        if shutil.which("Rscript") is None:
            pytest.skip("needs Rscript")
        X, times, events = follow_up(cell)
        np.vstack([times, events, X.T]).tofile(tmp_path / "table")
        (tmp_path / "server.R").write_text(R_SERVER)
        command = ["Rscript", tmp_path / "server.R", tmp_path / "table", str(len(X))]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as r:

            def fit(name):
                print(name, file=r.stdin, flush=True)
                return np.array(r.stdout.readline().split(), float)

            fit("direct")  # waits for R to start
            measure_fit(measure, cell, lambda: fit("direct"), lambda: fit("coxph"))
