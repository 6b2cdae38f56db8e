"""Knowing an identifier: by its name, as a row counter, or as a run of serial codes."""

import functools
import re
from collections.abc import Sequence

import numpy as np

from medfast.data.arrays import Floats
from medfast.tables.limits import MAX_COLUMNS

_SOMEONE = "patient(?:en)?|paciente|paziente|subject|participant|proband(?:en)?|person"
_PERSON = f"{_SOMEONE}|pat|pt|subj|donor|individual|nhs"
_RECORD = "record|file|encounter|accession|case|fall|sample|specimen|study|chart|row|user"
#: With the names that public cohorts use: NHANES, ADNI, UK Biobank and eICU.
_PERSONAL = "mrn|ssn|pid|uhid|usubjid|medicalrecord|seqn|rid|eid|uniquepid"
_NUMBER = "s?id|uid|no|nr|nbr|num|number|nummer|code|key|hash|initials|name|ref"

_ID_WORD = re.compile("id|identifier|uid|uuid|guid|mrn|ssn")
_WHOLE_NAME = re.compile(
    f"(id|noof|anon|anonymi[sz]ed)?({_SOMEONE}|record|recording)(index|idx|label)?|{_PERSONAL}"
    r"|(first|last|full|given|family|sur)?name|name(first|last)|rownames?"
    r"|(row|sample)(index|idx)|visitid|patient\w*stayid"
)
_ENDING = re.compile(f"({_PERSON}|{_RECORD})({_NUMBER})+|hospital(no|number)")
_BARE_RECORD = re.compile("case|fall|sample|probe|specimen|encounter|accession|chart|barcode")
_OF_PERSON = re.compile(f"({_PERSON}|{_PERSONAL})({_NUMBER})?")
#: Words that make "ID" an inner diameter, an infectious dose or an iron deficiency.
_MEASURE = re.compile("mm|cm|score|tit(er|re)|level|count|ratio|size|days|years|dose|anti|[lr]v")
_COUNTER = re.compile("(s|sl|sr|serial|lfd)?(n|no|nr|num|number)|serial|seq|obs|row|index|idx|case")
_PHONE = re.compile("(tele)?(phone|fon|fono)|tel|mobile|fax")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|#")
_SERIAL = re.compile(r"([^\W\d_]+)[-_ ]?(\d+)")


@functools.lru_cache(maxsize=MAX_COLUMNS)  # asked many times as a table is parsed and audited
def words(name: str) -> tuple[str, ...]:
    """The words of a column's name, as in patient_id, PatientID or "Patient no."."""
    return tuple("no" if word == "#" else word.lower() for word in _WORD.findall(name))


def is_identifier_name(name: str) -> bool:
    """True for id, MRN, patient_no and FileName, but not for patient_age, lipid or ID_mm."""
    return _identify(words(name))


def is_certain_name(name: str) -> bool:
    """Whether a name such as patient_id makes an identifier, whatever the column holds."""
    parts = words(name)
    return parts[-1:] == ("mrn",) or bool(re.fullmatch(f"({_PERSON}|{_RECORD})id", "".join(parts)))


def names_a_person(name: str) -> bool:
    """Whether an identifier's name says that it stands for the patient."""
    parts = words(name)
    is_bare = parts in (("id",), ("record",), ("name",))
    return is_bare or any(map(_OF_PERSON.fullmatch, [*parts, "".join(parts)]))


def names_only_an_id(name: str) -> bool:
    """True for ward_id and type_id, which name neither a person nor a record of one."""
    parts = words(name)
    is_record = re.search(f"{_RECORD}|visit|stay|name", "".join(parts))
    return any(map(_ID_WORD.fullmatch, parts)) and not (is_record or names_a_person(name))


def why_handed_out(name: str, distinct: Floats, n_filled: int) -> str:
    """What shows nearly unique whole numbers to be handed out rather than measured, or nothing."""
    if len(distinct) < 20 or distinct[0] < 0:
        return ""
    low, high = distinct[len(distinct) // 20], distinct[-1 - len(distinct) // 20]
    if low >= 1e5 and any(map(_PHONE.fullmatch, words(name))):
        return "by its name"
    n_digits = len(f"{high:.0f}")
    is_rounded = n_digits < 16 and np.mean(distinct % 10 == 0) > 0.5
    are_alike = len(f"{low:.0f}") >= n_digits - (n_digits > 9) and not is_rounded
    # Counts of sequencing reads have eight or nine digits too, but thin out on either side.
    is_long = n_digits > 9 or (
        n_digits >= 8 and len(distinct) >= 100 and are_spread_evenly(distinct)
    )
    if are_alike and is_long:
        return f"numbers of {n_digits} digits that hardly repeat"
    # Of measured pairs that lie within 1 of each other, a third are equal. So 30 such pairs
    # without a tie have a chance of 5 in a million. A run without gaps is left to `is_row_counter`.
    n_adjacent = np.count_nonzero(np.diff(distinct) == 1)
    if len(distinct) == n_filled and 30 <= n_adjacent < len(distinct) - 1:
        return "never repeats, though its values lie side by side"
    return ""


def are_spread_evenly(distinct: Floats) -> bool:
    """Whether sorted numbers fill their range as random ones do, with no thin tails."""
    shares = (distinct - distinct[0]) / (distinct[-1] - distinct[0])
    distance = np.abs(shares - np.linspace(0, 1, len(distinct))).max()
    return bool(distance <= 1.6 / np.sqrt(len(distinct)))


def numbers_records(name: str, n_distinct: int, n_filled: int) -> bool:
    """Whether whole numbers under a name such as Case or Sample are too varied to be a code."""
    is_varied = n_distinct > 20 or n_distinct == n_filled >= 5
    return is_varied and bool(_BARE_RECORD.fullmatch("".join(words(name))))


def is_row_counter(name: str, values: Floats, is_first: bool) -> bool:
    """Whether whole numbers count the rows, perhaps with gaps or in another order."""
    filled = values[~np.isnan(values)]
    n_rows, low = len(filled), filled.min()
    if n_rows < max(5, 0.9 * len(values)):
        return False
    is_named = is_first and _COUNTER.fullmatch("".join(words(name)))
    # Ages can run 20, 21, 22 too, but counters start at the beginning or at a serial number.
    if not (is_named or low in (0, 1) or low >= (100 if is_first else 10_000)):
        return False
    steps = np.diff(filled)
    in_step = max((steps == 1).mean(), (steps == -1).mean())
    n_repeats = np.count_nonzero(np.diff(np.sort(filled)) == 0)
    if is_named:
        return bool(not n_repeats or in_step >= 0.9)  # a second list may start again at 1
    if n_repeats:  # a number typed twice
        return bool(in_step >= 0.9 and n_repeats <= n_rows / 20)
    if n_rows >= 10 and filled.max() - low == n_rows - 1:
        return True
    return bool(in_step >= (0.7 if n_rows >= 20 else 1))


def are_serial_codes(levels: Sequence[str], is_first: bool) -> bool:
    """Whether categories are numbered people, as P1 to P40 are, under any column name."""
    if len(levels) < 10 or not all(codes := [_SERIAL.fullmatch(level) for level in levels]):
        return False
    prefixes = {code[1].lower() for code in codes if code}
    if len(prefixes) == 1 and re.fullmatch(f"{_PERSON}|sub|id|mrn", min(prefixes)):
        return True
    is_padded = all(code and len(code[2]) >= 3 for code in codes)
    return is_first and len(prefixes) == 1 and (is_padded or prefixes <= {"p", "s"})


@functools.lru_cache(maxsize=256)  # wide tables number one word: x1, x2
def _identify(parts: tuple[str, ...]) -> bool:
    if not parts or any(map(_MEASURE.fullmatch, parts)):
        return False
    return bool(
        parts[-1] == "file"
        or any(map(_ID_WORD.fullmatch, parts))
        or _WHOLE_NAME.fullmatch("".join(parts))
        or any(_ENDING.fullmatch("".join(parts[-count:])) for count in (2, 3))
    )
