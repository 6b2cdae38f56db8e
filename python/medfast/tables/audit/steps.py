"""The audit's steps, in the order in which each needs the one before."""

from collections.abc import Collection

import numpy as np

from medfast.data.arrays import Codes
from medfast.data.divisions import Periods, Sites
from medfast.data.finding import Finding
from medfast.data.follow_up import FollowUp
from medfast.data.outcome import Outcome
from medfast.errors import InputError
from medfast.options import TableOptions
from medfast.tables import identifiers
from medfast.tables.audit import (
    dividing,
    dropout,
    features,
    groups,
    horizon,
    horizon_advice,
    interpolation,
)
from medfast.tables.audit.duplicates import record_numbers
from medfast.tables.audit.leaks import without_leaks
from medfast.tables.audit.partitions import Groups
from medfast.tables.audit.profiles import Profile, profile_table
from medfast.tables.audit.resemblance import Panel
from medfast.tables.audit.target import check_target, read_target
from medfast.tables.cells.table import Table
from medfast.tables.formats.raw import is_null
from medfast.tables.wording import counted, flag, listed, quoted

#: With five groups or fewer, not even a model that wins in every one is better at the 5% level.
_LEAST_GROUPS = 6
_FEW_GROUPS = 10
_MANY_WITHOUT_TARGET = 0.1


class Audit:
    """One table's rows, roles and groups, as far as the steps have got."""

    def __init__(
        self,
        table: Table,
        target: str,
        options: TableOptions,
        dropped: Collection[str],
        kept: Collection[str],
        coded: Collection[str],
        findings: list[Finding],
    ) -> None:
        if target not in table or (absent := is_null(table[target])).all():
            raise InputError(f"the target {quoted(target)} is empty")
        if len(table) == 1:
            raise InputError(f"the table has only one column, {quoted(target)}")
        self._time = None if options.time is None else str(options.time)
        needed = [target]
        if self._time is not None:
            if self._time not in table or (absent | is_null(table[self._time])).all():
                raise InputError(f"--time: {quoted(self._time)} is empty")
            absent = absent | is_null(table[self._time])
            needed.append(self._time)
        self._table, self._name, self._options, self._rows = table, target, options, ~absent
        self._dropped, self._kept, self._coded = dropped, kept, coded
        self.findings = findings
        self.caveats: list[str] = []
        self.group: str | None = None
        self.groups: Groups | None = None
        self.features: list[Profile] = []
        self.follow_up: FollowUp | None = None
        self.sites: Sites | None = None
        self.periods: Periods | None = None
        self._aside: set[str] = set()
        if n_absent := int(absent.sum()):
            rows, lacked = counted(n_absent, "row"), " or no ".join(needed)
            message, why = f"Left out for having no {lacked}: {rows}.", "with no outcome"
            findings.append(Finding("no-target", needed, message, excluded=(n_absent, why)))
            if absent.mean() >= _MANY_WITHOUT_TARGET:
                self.caveats.append(
                    f"{absent.mean():.0%} of the rows have no {lacked}, and the score may not hold "
                    "for patients like them."
                )
        self._profile(findings)

    @property
    def labels(self) -> Codes:
        """Each row's class. Leaks are sought against `target`, where a late event counts too."""
        if self.follow_up is None:
            return self.target.labels
        return Outcome.by_horizon(self.follow_up, self.target.classes).labels

    def remove_interpolated_rows(self) -> None:
        """Leave out the rows that oversampling made, unless the user keeps the target."""
        keep = self._name in self._kept
        made = interpolation.find_interpolated(self._usable(), self.target, self._name, keep)
        if made is None:
            return
        how = "lie on a line between two others of their class, as rows made by oversampling do"
        excluded = None if keep else (int(made.sum()), "made by oversampling")
        if keep:
            message = f"Many rows {how}. They are kept, as --keep asks."
            self.caveats.append(
                "The score may be far too high, as --keep restored interpolated rows."
            )
        else:
            rows = counted(int(made.sum()), "row")
            message = (
                f"Left out as interpolated: {rows} that {how} (SMOTE). Better use the table as it "
                f"was before. If the rows are real, pass {flag('keep', self._name)}."
            )
            self.caveats.append(
                f"The table was oversampled: {rows} made from others are left out, "
                "and any that remain raise the score."
            )
            self._rows[self._rows] = ~made
            self._profile([])
        self.findings.append(Finding("interpolated", [], message, excluded=excluded))

    def set_aside(self, divider: dividing.Divider) -> None:
        """Keep the column that divides the rows from being a feature or the patient."""
        if (column := self.columns.get(divider.column)) is None:
            raise InputError(f"{divider.flag}: {quoted(divider.column)} is empty")
        if column.name in self._kept:
            return
        self._aside.add(column.name)
        column.role = "site" if divider.start is None else "date"
        column.reason = f"named by {divider.flag}"
        if divider.start is None:
            others = (other for other in self._usable() if other.name not in self._kept)
            self._aside.update(dividing.other_names_for(column, others, self.findings))

    def divide(self, divider: dividing.Divider) -> None:
        """Give each row its site or its period, once the patients are known."""
        column = self.columns[divider.column]
        if divider.start is not None:
            self.periods = dividing.read_periods(column, divider.start, self.findings)
            return
        if self.groups is not None:
            panel = Panel(self._usable(), self.target.labels)
            self.groups = dividing.patients_across_sites(self.groups, column, panel, self.findings)
        self.sites = dividing.read_sites(column, self.groups, self.findings)

    def find_patients(self, group: str | None, folds: int) -> None:
        """Group the rows by the column that the user named, or by the one that the table shows."""
        others = self._others()
        witnesses = [c for c in others if c.kind in ("numeric", "categorical", "date")]
        panel = Panel(witnesses, self.target.labels)
        if group is not None:
            self.group = group
            self.groups = groups.named_patients(self.columns[group], self.findings, panel)
            self._check_number_of_groups(group, int(self.groups.max()) + 1)
            return
        named = [column for column in others if column.kind == "identifier"]
        unnamed = [
            column
            for column in others
            if column.kind in ("numeric", "categorical", "text") and column.name not in self._kept
        ]
        labels = self.target.labels
        if found := groups.find_patients(named, labels, folds, self.findings, unnamed, panel):
            self.group, self.groups = found

    # Moments of numbers near 1e300 overflow, and what is not finite is evidence of nothing.
    @np.errstate(over="ignore", invalid="ignore")
    def choose_features(self) -> None:
        """Leave out what identifies or leaks, and keep equal rows of what is left together."""
        others = self._others()
        self.findings += features.read_lookup_codes(
            c for c in others if c.name not in self._dropped
        )
        hiding = self._record_numbers()
        self.findings += features.leave_out(
            (column for column in others if column.reason != groups.NAMED), self._dropped
        )
        self.features = without_leaks(
            self._usable(),
            self.target,
            self._name,
            self.groups,
            self._kept,
            self.findings,
            self.caveats,
            None if self._time is None else self.columns[self._time],
        )
        self._judge_follow_up()
        if not self.features:
            why = [item.message for item in self.findings if "left out" in item.message.lower()]
            raise InputError(" ".join(["no column is left to learn from.", *why[-3:]]))
        compared = [column for column in self.features if column.name not in hiding]
        equal = groups.find_duplicates(compared or self.features, self.findings, self.groups)
        self.groups = groups.merge(self.groups, equal)
        if sites := [
            column.name for column in self.features if column.role == "site" and not self.sites
        ]:
            message = (
                f"Used as a predictor, though it looks like a site: {listed(sites)}. "
                f"For a model that is meant for other sites, pass {flag('site', sites[0])}, "
                "which tests on each site in turn."
            )
            self.findings.append(Finding("site", sites, message))

    def _profile(self, findings: list[Finding]) -> None:
        self.columns = profile_table(self._table, self._rows, self._name, self._coded)
        if self._time is None:
            self.target = read_target(self._name, self.columns, self._options.positive, findings)
        else:
            status, time = self.columns[self._name], self.columns[self._time]
            if status.n_distinct > 1:  # every row may have had the event, early or late
                check_target(status, self.columns)
            self.target, self.follow_up = horizon.read_follow_up(status, time, self._options)
            time.kind, time.role, time.reason = "numeric", "follow-up", "named by --time"
        for name, column in self.columns.items():
            if name in self._kept and name != self._name:
                features.keep(column)

    def _others(self) -> list[Profile]:
        """The columns that are no part of the outcome, and do not divide the rows."""
        taken = {self._name, self._time, *self._aside}
        return [column for column in self.columns.values() if column.name not in taken]

    def _usable(self) -> list[Profile]:
        return [c for c in self._others() if not features.why_left_out(c, self._dropped)]

    def _judge_follow_up(self) -> None:
        """Say what is known at the horizon or, if there is none, how to set one."""
        follow_up, target = self.follow_up, self.target
        if follow_up is None:
            horizon_advice.add(self.findings, self.columns, self._name, self._options)
            return
        meaning = horizon.read_meaning(self._name, [*target.class_of], self._options)
        self.findings.insert(0, horizon.describe(follow_up, self._name, meaning))
        self.caveats += horizon.thin_follow_up(follow_up)
        self.features = dropout.without_entry_dates(
            self.features, follow_up, self._kept, self.findings, self.caveats
        )

    def _record_numbers(self) -> set[str]:
        """The columns that alone tell copies of a row apart. Those like identifiers become such."""
        found = record_numbers(self._usable(), self.target.labels)
        for column in found:
            assert column.distinct is not None
            is_handed_out = column.is_first or identifiers.are_spread_evenly(column.distinct)
            if is_handed_out and column.name not in self._kept:
                column.kind = column.role = "identifier"
                column.reason = "differs between rows that are otherwise copies"
        return {column.name for column in found}

    def _check_number_of_groups(self, name: str, count: int) -> None:
        advice = f"pass {flag('site', name)} in place of --group"
        if count < _LEAST_GROUPS:
            raise InputError(
                f"--group: {quoted(name)} has only {count} values, so it looks like a site and not "
                "a patient. No interval can be drawn from so few groups. To test on each "
                f"site in turn, {advice}."
            )
        if count < _FEW_GROUPS:
            self.caveats.append(f"The intervals are rough, as {name} gives only {count} groups.")
