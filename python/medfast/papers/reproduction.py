"""Running the papers and collecting their claims."""

import importlib
import os
from dataclasses import dataclass
from typing import Any

import pandas as pd

from medfast.errors import InputError
from medfast.files import HTML, check_output, write_html
from medfast.papers.claims import RULE, Paper
from medfast.papers.datasets import Folder
from medfast.report.page import render

# Each has a module of its name with `run(folder) -> Paper`.
PAPERS = ("ctg", "in-rnn", "heart", "fertility")


@dataclass(frozen=True, repr=False)
class Reproduction:
    """The papers that ran, by name, and why the others did not."""

    papers: dict[str, Paper]
    skipped: dict[str, str]

    def to_dict(self) -> dict[str, Any]:
        """What `medfast reproduce --json` prints."""
        claims = [
            {"paper": name, **claim.to_dict()}
            for name, paper in self.papers.items()
            for claim in paper.claims
        ]
        return {"rule": RULE, "claims": claims, "skipped": self.skipped}

    def to_frame(self) -> pd.DataFrame:
        """One row per claim."""
        return pd.DataFrame(self.to_dict()["claims"])

    def to_html(self) -> str:
        """The report, with the papers' figures drawn from our runs, as one page."""
        return render("reproduction.html", papers=self.papers, skipped=self.skipped, rule=RULE)

    def __repr__(self) -> str:
        return self.to_frame().to_string(index=False)


def reproduce(
    paper: str | None = None,
    *,
    data: Folder = None,
    report: str | os.PathLike[str] | None = None,
) -> Reproduction:
    """Run a paper's protocol, and set each figure that it reports beside ours.

    Parameters
    ----------
    paper : {"ctg", "in-rnn", "heart", "fertility"}, optional
        By default all four. One whose data cannot be had is then skipped, with the reason.
    data : path, optional
        The folder with the papers' files; by default the one that MEDFAST_DATA names. With
        neither, the UCI files are downloaded into the user's cache.
    report : path, optional
        Where to write the HTML report.

    Returns
    -------
    Reproduction

    Examples
    --------
    >>> import medfast
    >>> medfast.reproduce("ctg", data="papers").to_frame()  # doctest: +SKIP
    """
    if paper is not None and paper not in PAPERS:
        raise InputError(f"there is no paper {paper!r}: choose from {', '.join(PAPERS)}")
    check_output(report, suffixes=HTML)
    reproduction = _run([paper] if paper else list(PAPERS), data)
    if report is not None:
        write_html(report, reproduction.to_html())
    return reproduction


def _run(names: list[str], data: Folder) -> Reproduction:
    papers, skipped = {}, {}
    for name in names:
        module = importlib.import_module(f"medfast.papers.{name.replace('-', '_')}")
        try:
            papers[name] = module.run(data)
        except InputError as error:
            skipped[name] = str(error)
    if not papers:
        raise InputError("; ".join(dict.fromkeys(skipped.values())))
    return Reproduction(papers, skipped)
