"""Another site's status and time as follow-up to a model's horizon."""

from dataclasses import replace

import numpy as np

from medfast.data.arrays import Floats, Mask
from medfast.data.finding import Finding
from medfast.data.follow_up import CENSORED, Endpoint, FollowUp
from medfast.data.notation import Notation
from medfast.deployment.intake import Intake
from medfast.deployment.site_labels import match_labels, unknown_labels
from medfast.deployment.trained import TrainedModel
from medfast.errors import InputError
from medfast.options import TableOptions
from medfast.tables.audit import horizon
from medfast.tables.audit.profiles import profile_column
from medfast.tables.cells.parser import ColumnParser
from medfast.tables.formats.raw import RawTable, is_null
from medfast.tables.names import find_column
from medfast.tables.wording import quoted


def asks_for_follow_up(model: TrainedModel, options: TableOptions) -> bool:
    """Whether the model has a horizon, or the user gives one."""
    given = options.time, options.horizon, options.censored
    return model.endpoint is not None or any(value is not None for value in given)


def read_site_follow_up(
    intake: Intake,
    raw: RawTable,
    status: ColumnParser,
    options: TableOptions,
    findings: list[Finding],
) -> tuple[FollowUp, Mask]:
    """The follow-up of the rows that have a status and a time, and which rows those are."""
    endpoint = _endpoint(intake.model, raw, options, findings)
    meaning, kinds = _read_status(intake.model, status, options)
    parser = intake.parser(raw, endpoint.time, Notation())
    times = parser.infer()
    findings += parser.findings
    intake.codes.count(endpoint.time, "", parser.n_blanked)
    known = ~np.isnan(kinds) & ~is_null(times)
    if not known.any():
        raise InputError(f"no row has both {quoted(status.name)} and {quoted(endpoint.time)}")
    endpoint = replace(endpoint, censored=[x for x, kind in meaning.items() if kind == CENSORED])
    time = profile_column(endpoint.time, times[known])
    follow_up = horizon.follow_up_of(endpoint, time, kinds[known].astype(np.int32))
    findings.append(horizon.describe(follow_up, status.name, meaning))
    findings += (Finding("horizon", [], text) for text in horizon.thin_follow_up(follow_up))
    return follow_up, known


def _endpoint(
    model: TrainedModel, raw: RawTable, options: TableOptions, findings: list[Finding]
) -> Endpoint:
    """The model's own, but for what the options say of this table."""
    if (own := model.endpoint) is not None:
        options = replace(
            options,
            time=own.time if options.time is None else options.time,
            horizon=own.horizon if options.horizon is None else options.horizon,
        )
    elif model.classes[1:] != [model.positive]:
        raise InputError("--time needs a model of two classes, of which the second is positive")
    horizon.check_options(options)
    time = find_column(options.time, raw.names, "--time")
    endpoint = Endpoint(time, float(options.horizon or 0), [])
    if own is not None and endpoint.horizon != own.horizon:
        if time == own.time:
            raise InputError(
                f"--horizon: the model gives the risk {own}, and by no other time. "
                "Train another for that horizon."
            )
        message = (
            f"The model gives the risk {own}, and is scored {endpoint}. Its calibration means "
            "something only if that is the same time in another unit."
        )
        findings.append(Finding("horizon", [time], message))
    return endpoint


def _read_status(
    model: TrainedModel, parser: ColumnParser, options: TableOptions
) -> tuple[dict[str, int], Floats]:
    """What each label means, as the options say or else as in training; and each row's status."""
    if model.endpoint is None or options.positive is not None or options.censored is not None:
        texts = parser.as_categories()
        meaning = horizon.read_meaning(parser.name, texts.levels.to_pylist(), options)
        return meaning, np.array([*meaning.values(), np.nan])[texts.codes]
    events = [label for label, name in model.class_of.items() if name == model.positive]
    meaning = horizon.meaning_of([*model.class_of], events, model.endpoint.censored)
    places, unknown = match_labels(model, parser, [*meaning])
    if unknown:
        raise unknown_labels(model, parser.name, unknown, "--positive and --censored")
    return meaning, np.array([*meaning.values(), np.nan])[np.nan_to_num(places, nan=-1).astype(int)]
