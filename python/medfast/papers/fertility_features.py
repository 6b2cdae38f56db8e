"""The fertility paper's description of its features: their statistics and their weights."""

import pandas as pd

from medfast.papers import fertility_reported as reported
from medfast.papers.claims import Claim
from medfast.report.exhibits import Exhibit, Table


def claims(table: pd.DataFrame, weights: pd.DataFrame, dropped: list[str]) -> list[Claim]:
    """How far our statistics, weights and dropped columns are the paper's."""
    same_statistics = (_statistics(table).round(3) == reported.STATISTICS).sum().sum()
    same = (weights.round(3) == reported.WEIGHTS).sum()
    in_common = len({*dropped} & {*reported.DROPPED})
    return [
        Claim("figures of its Table 7 matched", reported.STATISTICS.size, same_statistics, "count"),
        Claim(
            "correlation weights of its Table 1 matched", len(weights), same["correlation"], "count"
        ),
        Claim("PCA weights of its Table 1 matched", len(weights), same["pca"], "count"),
        *(
            Claim(f"mean weight of {column}", reported.WEIGHTS.loc[column, "mean"], mean, "weight")
            for column, mean in weights["mean"].items()
        ),
        Claim("the paper's dropped columns among ours", len(reported.DROPPED), in_common, "count"),
    ]


def exhibits(table: pd.DataFrame, weights: pd.DataFrame) -> list[Exhibit]:
    """Tables 7 and 1, reported and measured."""

    def ranked(frame: pd.DataFrame) -> pd.DataFrame:
        ranks = frame.rank(ascending=False, method="min").map("\N{NO-BREAK SPACE}({:.0f})".format)
        return frame.map("{:.3f}".format) + ranks

    statistics = reported.STATISTICS.add_prefix("reported ").join(_statistics(table))
    return [
        Table("The data (the paper's Table 7)", "The paper's statistics, then ours.", statistics),
        Table(
            "Feature weights, reported (the paper's Table 1)",
            "Ranks in brackets. Three weightings were not scaled before the mean was taken, and "
            "several correlation and PCA weights stand against the wrong feature.",
            ranked(reported.WEIGHTS),
        ),
        Table("Feature weights, measured", "Each is scaled from 0 to 1.", ranked(weights)),
    ]


def _statistics(table: pd.DataFrame) -> pd.DataFrame:
    return table.agg(reported.STATISTICS.columns.tolist()).T
