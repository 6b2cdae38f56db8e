"""What a column's name hints at. A hint lowers or raises the evidence asked of the values."""

import functools
import re
import unicodedata
from typing import Literal, TypeAlias

from medfast.tables.identifiers import words

#: From a name that says follow-up down to one that says a baseline measurement.
TimeHint: TypeAlias = Literal["follow-up", "bare time", "some time", "none", "baseline"]

_SITE = re.compile(
    "(study|trial|clinical|recruiting|treating|care)?"
    "(site|cent(er|re|ro|rum)|zentrum|hosp(ital)?|hopital|ospedale|krankenhaus|hastane|merkez"
    "|clinic|klinik|inst|institution|facility|practice|ward|(station|icu|unit)id|department|dept"
    "|doctor|physician|surgeon|provider)(id|no|nr|num|number|code|name)?"
)
_LOOKUP = re.compile(
    "type|category|class|status|source|disposition|diagnosis|diag|dx|icd|drg|drug|medication"
    "|procedure|treatment|race|ethnicity|gender|sex|reason|concept|specialty|insurance|payer"
)
_GIVEN_NAME = re.compile("(first|last|given|family|sur|vor|nach)name|name(first|last|given|family)")

_UNIT = (
    "time|days?|weeks?|wks|months?|mos?|years?|yrs?|duration|length|period"
    "|zeit|dauer|tage|wochen|monate|jahre|tiempo|tempo|dias|semanas|meses|anos|giorni|mesi|anni"
    "|temps|duree|delai|jours|mois|tijd|dagen|maanden|czas|dni|sure|suresi|gun|ay"
    "|время|дни|дней|месяцы|месяцев|срок"
)
_FOLLOW_UP = re.compile(
    "followup|seguim(i)?ento|suivi|nachbeobacht|beobachtungs(zeit|dauer)|takip|izlem|uppfolj"
    "|наблюдени|随访|追跡|观察期|観察期間|생존기간|生存(时间|期)|personyears|lastcontact"
)
_SURVIVAL = "surv(ival)?|uberlebens?|supervivencia|sobrevida|survie|sopravvivenza|sagkalim"
_ENDPOINT = "os|dfs|pfs|rfs|efs|dss|dmfs|ttp|tte|fu|fup"
_DEATH = (
    "deaths?|dead|died|deceased|dth|mortality|expired?|exitus|tod|verstorben|muerte|fallecido"
    "|obito|deces|decesso|olum|смерть|死亡"
)
_EVENT = (
    f"{_DEATH}|{_SURVIVAL}|survived|alive|events?|evento|cens(or|ored|oring)?|outcome"
    "|recur(rence|red)?|relapsed?|progression|rezidiv|recidiva|recidive"
)
_FILLER = "to|of|in|at|until|overall|free|total|obs|observation|last|any|all|cause|is|flag|ind"
_BEFORE = re.compile(
    "age|alter|edad|idade|eta|yas|since|seit|desde|depuis|prior|previous|prev|past|history|hx"
    "|family|father|mother|baseline|onset|gestation(al)?|(symptom|sintom|semptom|beschwerde).*"
    "|pro(thrombin.*|time)|pt|a?ptt|clotting|bleeding|wait(ing)?|smok.*"
)
_MEASURED = re.compile("[mnpuµμ]?(g|mol|l)|dl|iu|mmhg|kg|cm|mm|count|score|ratio|percent|pct|index")

_IS_UNIT = re.compile(_UNIT)
_SAYS_FOLLOW_UP = re.compile(
    f"({_FILLER})*(({_EVENT}|{_ENDPOINT})({_FILLER})*({_UNIT})+"
    f"|({_UNIT})+({_FILLER})*({_EVENT}|{_ENDPOINT})({_UNIT})*|{_SURVIVAL})"
)
_BARE_TIME = re.compile(
    f"({_FILLER})*({_UNIT})+|stop|tstop|{_ENDPOINT}|[a-z]{{1,3}}time|time[a-z]{{1,3}}|时间"
)
_OUTCOME = re.compile(
    f"({_FILLER}|hospital|{_UNIT})*"
    f"(({_EVENT}|{_ENDPOINT}|vital)({_FILLER}|{_UNIT}|event|stat|status)*|status|delta)"
)
_DIED = re.compile(f"({_FILLER}|hospital|{_UNIT})*({_DEATH})({_FILLER}|{_UNIT}|event|status)*")
_SPARED = re.compile("alive|surviv|cens|living|vivo|vivant|uberleb|free")


@functools.lru_cache(maxsize=256)  # wide tables number one word: x1, x2
def _plain(parts: tuple[str, ...]) -> tuple[str, ...]:
    """Words without the accents of Latin letters."""
    apart = (unicodedata.normalize("NFD", part) for part in parts)
    bare = (re.sub("(?<=[a-z])[\u0300-\u036f]+", "", part) for part in apart)
    return tuple(unicodedata.normalize("NFC", part) for part in bare)


def _words(name: str) -> tuple[str, ...]:
    return _plain(words(name))


def _joined(name: str) -> str:
    # The patterns backtrack, and no name that they are meant for is longer.
    joined = "".join(_words(name))
    return joined if len(joined) <= 40 else ""


def names_a_site(name: str) -> bool:
    """True for hospital, study_site and ward_id, but not for tumour_site."""
    return bool(_SITE.fullmatch(_joined(name)))


def names_a_lookup(name: str) -> bool:
    """True for admission_type_id and icd_code."""
    return any(map(_LOOKUP.fullmatch, _words(name)))


def names_part_of_a_name(name: str) -> bool:
    """True for first_name and surname, which many people share."""
    return bool(_GIVEN_NAME.search(_joined(name)))


def names_an_outcome(name: str) -> bool:
    """True for death, relapse and os_status, but not for prior_relapse or smoking_status."""
    return bool(_OUTCOME.fullmatch(_joined(name)))


def names_a_death(name: str) -> bool:
    """True for died and 30_day_mortality, which no baseline table can hold."""
    return bool(_DIED.fullmatch(_joined(name)))


def names_the_spared(name: str) -> bool:
    """True for alive and censored, where a yes means that the event did not happen."""
    return bool(_SPARED.search(_joined(name)))


def time_hint(name: str) -> TimeHint:
    """How far a name suggests a follow-up time."""
    parts = _words(name)
    joined = _joined(name)
    has_unit = any(map(_IS_UNIT.fullmatch, parts))
    if _FOLLOW_UP.search("".join(parts)) or _SAYS_FOLLOW_UP.fullmatch(joined):
        return "follow-up"
    if any(map(_BEFORE.fullmatch, parts)) or (
        not has_unit and any(map(_MEASURED.fullmatch, parts))
    ):
        return "baseline"
    if joined in ("year", "month", "day", "period"):  # of the calendar, or of a visit
        return "none"
    if _BARE_TIME.fullmatch(joined) or name == "t":  # but not T3 or T4
        return (
            "some time" if re.search("dur|dauer|sure|delai|length|period", joined) else "bare time"
        )
    return "some time" if has_unit or "time" in joined else "none"


def is_just_time(name: str) -> bool:
    """True for time, days and stime, but not for year, which may be that of the diagnosis."""
    return bool(re.fullmatch("s?time|days|weeks|months|zeit|tiempo|tempo|temps", _joined(name)))
