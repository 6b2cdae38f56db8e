"""How a study divides its rows, and what that means for its intervals."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from medfast.data.arrays import Codes, Rows
from medfast.data.dataset import Dataset, Split
from medfast.data.disclosure import MIN_PATIENTS
from medfast.data.divisions import EARLIER, LATER, UNKNOWN, Periods, Sites
from medfast.errors import InputError
from medfast.stats.bootstrap import Bootstrap
from medfast.stats.jackknife import MIN_SITES, WithoutSite, without_each_site
from medfast.stats.metrics import METRICS
from medfast.stats.predictions import Predictions
from medfast.stats.sampling import Step, derive_seed, stratified_splits
from medfast.stats.scores import Replicates, between_fits, replicate
from medfast.tables.wording import counted, quoted

INNER_FOLDS = 3
#: With fewer sites, tuning and calibration would follow the quirks of one or two.
SITES_FOR_INNER_FOLDS = 6
#: A split must leave at least this part of the rows to fit on, or its fit stands for no other.
_LEAST_INNER_TRAINING = 1 / 3


class Scheme(ABC):
    """The outer splits, on which models are scored, and the inner ones, on which they are tuned."""

    #: Whether each tested row also trains the other folds' fits, which adds to a score's variance.
    is_cross_validation = True
    #: What a score from these splits is called.
    tested_how = "cross-validated"

    @abstractmethod
    def outer(self, data: Dataset, seed: int) -> list[list[Split]]:
        """The splits of each repeat. Each repeat tests the same rows, and each of them once."""

    def inner(self, data: Dataset, rows: Rows, seed: int) -> Iterator[Split]:
        """Splits of these training rows. There are none if they hold one patient."""
        n_folds = min(INNER_FOLDS, data.count_patients(rows))
        if n_folds > 1:
            strata, patients = data.outcome.strata[rows], data.patients_of(rows)
            for train, test in stratified_splits(strata, patients, n_folds, seed):
                yield Split(rows[train], rows[test])

    @property
    def has_unlike_inner_splits(self) -> bool:
        """Whether tuning needs them all, since none can stand for the others however long it is."""
        return False

    def jackknife(self, folds: Codes) -> Bootstrap | None:
        """The replicates that show how much a score depends on which sites there are, if any."""
        return None

    def replicate(self, repeats: Sequence[Predictions], bootstrap: Bootstrap) -> Replicates:
        """The metrics of held-out predictions, with the variances that suit these splits."""
        model = replicate(repeats, bootstrap, cross_validated=self.is_cross_validation)
        if (jackknife := self.jackknife(repeats[0].folds)) is None:
            return model
        without = {
            key: WithoutSite.of(item.values, jackknife, METRICS[key[0]])
            for key, item in replicate(repeats, jackknife, cross_validated=False).metrics.items()
        }
        return replace(model, without_site=without)

    def notes(self, data: Dataset, splits: Sequence[Split]) -> Iterator[str]:
        """What a reader should know of the rows that these outer splits pass over."""
        yield from ()

    @property
    @abstractmethod
    def description(self) -> str:
        """The words that follow "We compared the models by" in the methods."""

    @property
    def heading(self) -> str:
        """The same, or less, to stand over a table of scores."""
        return self.description


@dataclass(frozen=True)
class KFold(Scheme):
    """Stratified folds that keep each patient whole."""

    n_folds: int
    n_repeats: int = 1

    def outer(self, data: Dataset, seed: int) -> list[list[Split]]:
        seeds = (derive_seed(seed, Step.FOLDS, repeat) for repeat in range(self.n_repeats))
        strata = data.outcome.strata
        return [list(stratified_splits(strata, data.patients, self.n_folds, s)) for s in seeds]

    def replicate(self, repeats: Sequence[Predictions], bootstrap: Bootstrap) -> Replicates:
        model = super().replicate(repeats, bootstrap)
        return replace(model, between_fits=between_fits(model, repeats[0]))

    @property
    def description(self) -> str:
        repeats = f", repeated {self.n_repeats} times" if self.n_repeats > 1 else ""
        return f"stratified {self.n_folds}-fold cross-validation{repeats}"

    @property
    def heading(self) -> str:
        repeats = f", {self.n_repeats} repeats" if self.n_repeats > 1 else ""
        return f"{self.n_folds}-fold cross-validation{repeats}"


@dataclass(frozen=True)
class BySite(Scheme):
    """Each site is tested on a fit to the others, less the patients whom it shares with them."""

    sites: Sites

    def outer(self, data: Dataset, seed: int) -> list[list[Split]]:
        codes = self.sites.codes
        known, splits = codes != UNKNOWN, []
        for code in range(codes.max() + 1):
            test = np.flatnonzero(codes == code)
            train = data.apart_from(np.flatnonzero(known & (codes != code)), test)
            if data.count_patients(train) < MIN_PATIENTS:
                raise InputError(
                    f"--site: nearly every patient of the other sites was also seen at "
                    f"{self._name(code)}, so too few are left to train on. If each site numbers "
                    "its own patients, add the site to each number."
                )
            splits.append(Split(train, test))
        if all(len(np.unique(data.outcome.labels[test])) == 1 for _, test in splits):
            raise InputError(
                "--site: each site has only one class, so what tells the classes apart cannot be "
                "told from what tells the sites apart"
            )
        return [splits]

    def inner(self, data: Dataset, rows: Rows, seed: int) -> Iterator[Split]:
        by_site = self._inner_by_site(data, rows, seed) if self.has_unlike_inner_splits else []
        return iter(by_site) if by_site else super().inner(data, rows, seed)

    @property
    def has_unlike_inner_splits(self) -> bool:
        return len(self.sites.names) >= SITES_FOR_INNER_FOLDS

    def jackknife(self, folds: Codes) -> Bootstrap | None:
        return without_each_site(folds)

    def notes(self, data: Dataset, splits: Sequence[Split]) -> Iterator[str]:
        if len(splits) >= MIN_SITES:
            yield "The intervals of scores over all rows allow for how much the sites differ."
        n_known = int(np.sum(self.sites.codes != UNKNOWN))
        if n_shared := max(n_known - len(train) - len(test) for train, test in splits):
            yield (
                "Some patients were seen at several sites. While one site was tested, their rows "
                f"from the others were kept out of training: up to {counted(n_shared, 'row')}."
            )
        for code, split in enumerate(splits):
            if np.count_nonzero(data.outcome.take(split.train).counts) < 2:
                yield (
                    f"The other sites have only one class, so no model that was tested on "
                    f"{self._name(code)} could learn anything."
                )

    @property
    def description(self) -> str:
        n_sites = len(self.sites.names)
        return (
            f"internal-external cross-validation, leaving out each of {n_sites} sites "
            f"({self.sites.column}) in turn"
        )

    @property
    def heading(self) -> str:
        return f"Each of {len(self.sites.names)} sites left out in turn"

    def _inner_by_site(self, data: Dataset, rows: Rows, seed: int) -> list[Split]:
        """Folds of whole sites; none if one site holds most of the rows, or all of a class."""
        rows = rows[self.sites.codes[rows] != UNKNOWN]
        strata, codes = data.outcome.strata, self.sites.codes[rows]
        if len(np.unique(codes)) < INNER_FOLDS:
            return []
        splits = [
            Split(data.apart_from(rows[train], rows[test]), rows[test])
            for train, test in stratified_splits(strata[rows], codes, INNER_FOLDS, seed)
        ]
        n_strata = len(np.unique(strata[rows]))
        are_fair = all(
            len(train) >= _LEAST_INNER_TRAINING * len(rows)
            and len(np.unique(strata[train])) == n_strata
            for train, _ in splits
        )
        return splits if are_fair else []

    def _name(self, code: int) -> str:
        names = self.sites.names
        return quoted(names[code]) if code < len(names) else "the smallest sites"


@dataclass(frozen=True)
class ByTime(Scheme):
    """One fit to the earlier rows, tested on the later rows of patients whom it did not see."""

    periods: Periods

    is_cross_validation = False
    tested_how = "tested on the later rows"

    def outer(self, data: Dataset, seed: int) -> list[list[Split]]:
        train, later = (np.flatnonzero(self.periods.codes == code) for code in (EARLIER, LATER))
        test = data.apart_from(later, train)
        if not len(test):
            raise InputError(
                f"--split-at: every patient with {self._later} has an earlier row too, so no new "
                "patient is left to test on"
            )
        for rows, side, use in ((train, self._earlier, "train"), (test, self._later, "test")):
            if (n_patients := data.count_patients(rows)) < MIN_PATIENTS:
                raise InputError(
                    f"--split-at: {side} leaves {counted(n_patients, 'patient')} to {use} on, "
                    f"and each side needs at least {MIN_PATIENTS}"
                )
            outcome = data.outcome.take(rows)
            if not outcome.total_weight:
                raise InputError(
                    f"--split-at: no row with {side} was followed to the horizon. Split at another "
                    "value, or choose an earlier --horizon."
                )
            if np.count_nonzero(outcome.counts) < 2:
                raise InputError(
                    f"--split-at: the rows with {side} are all of one class, so there is nothing "
                    f"to {use} on. Split at another value."
                )
        return [[Split(train, test)]]

    def notes(self, data: Dataset, splits: Sequence[Split]) -> Iterator[str]:
        n_later = int(np.sum(self.periods.codes == LATER))
        if n_seen := n_later - len(splits[0].test):
            yield (
                f"Not tested, because the patient or an equal row is among the earlier ones: "
                f"{counted(n_seen, 'row')} with {self._later}."
            )

    @property
    def description(self) -> str:
        return (
            f"temporal validation, training on the rows with {self._earlier} and testing on the "
            f"new patients with {self._later}"
        )

    @property
    def heading(self) -> str:
        return f"Trained on {self._earlier}, tested on the rest"

    @property
    def _earlier(self) -> str:
        return f"{self.periods.column} before {self.periods.start}"

    @property
    def _later(self) -> str:
        return f"{self.periods.column} from {self.periods.start} on"
