"""The record of a Baum–Welch fit."""

import sys
from collections import deque
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Monitor:
    """How a fit went. `history` is the log-likelihood plus the log prior before each update."""

    history: deque[float]
    iter: int
    converged: bool
    tol: float
    n_iter: int

    def print_history(self) -> None:
        """Each iteration's number, objective and gain, on standard error."""
        gains = np.diff(self.history, prepend=np.nan)
        for number, (value, gain) in enumerate(zip(self.history, gains, strict=True), 1):
            print(f"{number:10} {value:16.8f} {gain:+16.8f}", file=sys.stderr)
