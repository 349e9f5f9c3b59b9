"""Finding, recognising and listing names."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.fields import ROW_ID

_CLASS_WORDS = ["class", "label", "target", "diagnosis", "outcome", "group", "condition", "phenotype"]
_CLASS_WORDS += ["disease", "status", "response", "type", "y"]
_NOT_MEASURED = [word for word in _CLASS_WORDS if word not in ("response", "y")]
_CLASS_ENDING = re.compile(rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:{'|'.join(_NOT_MEASURED)})\s*$")

_PERSON = "subject|subj|patient|participant|person|individual|donor|animal|mouse|patienten|proband|probanden"
_ENTITY = f"{_PERSON}|sample|specimen|record"
_ROW_NUMBER = re.compile(
    r"|#|index|idx|nr\.?|no\.|(s|sl|sr|serial|lfd)[ _.]+(no|nr|number)\.?|row[ _.]?(id|nr|no|number|index)?"
    r"|unnamed: [\d.]+|__index.*|level_0|\.\.\.1"  # what pandas and readr call a column without a name
)
_ID = re.compile(
    rf"_?({_ENTITY})s?|({_ENTITY}|case|pat|pt|study|accession)[ _.-]*(id|no\.?|nr\.?|num|number|code|name|index|key|#)"
    r"|(.*[ _.-])?(id|identifier|barcode)|id[ _.]\D*|mrn|eid|ptid|usubjid|seqn|[fipr]id"
)
_CAMEL_ID = re.compile(r"[a-z]I[Dd]$")
_COUNT = re.compile(rf"({_ENTITY})s|index|idx|x")  # R reads its row numbers back as X
_PERSON_ID = re.compile(rf"_?({_PERSON}|pat\b|pt\b|(pat|pt)_?id|mrn|usubjid)|.*[ _.-]({_PERSON})")
_SHARED = re.compile(
    r"(?<![a-z])(batch|plate|run|lane|chip|slide|well|platform|site|cent(er|re)|hospital|cohort|study|country|region"
    r"|tissue|type|sex|gender|age|year|visit|day|week|time(point)?|dose|treatment|mutation|genotype)(id)?(?![a-z])"
)
_SUMMARIES = {"__no_feature", "__ambiguous", "__too_low_aQual", "__not_aligned", "__alignment_not_unique"}  # HTSeq
_SUMMARIES |= {"N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"}  # STAR
_SUMMARIES |= {"UNMAPPED", "READS_UNMAPPED", "UNINTEGRATED", "UNGROUPED"}  # HUMAnN


def folded(name: str) -> str:
    """The name without its case and stray spaces."""
    return " ".join(name.split()).casefold()


def listed(names: Sequence[str], most: int = 5) -> str:
    """Quoted names for a message, such as ``'a', 'b' and 7 more``."""
    shown = [repr(name if len(name) <= 80 else f"{name[:77]}...") for name in names[:most]]
    if len(names) > most:
        shown.append(f"{len(names) - most:,} more")
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(number: int, noun: str) -> str:
    """A number with its noun, such as ``1 row`` or ``1,200 rows``."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class NameIndex:
    """Looks names up exactly, or else ignoring case and stray spaces where that is unambiguous."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._exact = {name: position for position, name in enumerate(names)}

    @cached_property
    def _loose(self) -> dict[str, int | None]:
        loose: dict[str, int | None] = {}
        for name, position in self._exact.items():
            key = folded(name)
            loose[key] = None if key in loose else position
        return loose

    def get(self, wanted: str) -> int | None:
        """The position of `wanted`, or None."""
        return self._exact[wanted] if wanted in self._exact else self._loose.get(folded(wanted))

    def find(self, wanted: str, role: str) -> int:
        """The position of the column `wanted`, or an InputError that names its `role` and a near miss."""
        position = self.get(wanted)
        if position is not None:
            return position
        role, key = role.removesuffix("column").strip(), folded(wanted)
        if key in self._loose:
            twins = [name for name in self.names if folded(name) == key]
            raise InputError(f"The {role} column {wanted!r} could be {listed(twins)}; spell it exactly.")
        offered = [name for name in self.names if name != ROW_ID]  # no dialog lists KNIME's RowIDs as a column
        # Only names that begin or end alike are compared, which keeps a very wide table quick.
        alike = [other for other in map(folded, offered) if other[:2] == key[:2] or other[-2:] == key[-2:]]
        near = get_close_matches(key, alike[:20_000], n=1, cutoff=0.7)
        if near:
            advice = f"did you mean {next(name for name in offered if folded(name) == near[0])!r}?"
        else:
            advice = f"choose one of its columns ({listed(offered, 8)})."
        raise InputError(f"The table has no {role} column {wanted!r}; {advice}")


def find_column(names: Sequence[str], wanted: str, role: str) -> str:
    """The column `wanted` as the table spells it. `role` ("outcome", "value") is for the message."""
    return names[NameIndex(names).find(wanted, role)]


def guess_target(names: Sequence[str], fractional: Sequence[str] = ()) -> str | None:
    """Among columns of a plausible type, the likeliest outcome column: by name, else the last that is no id.

    The `fractional` columns are mostly measurements, so one counts only if its name ends as a class's does:
    "disease status", but not "group size".
    """
    plausible = [name for name in names if not is_id_name(name)]
    last = plausible or [name for name in fractional if folded(name) == "y"]  # it may also be a coordinate
    plausible = plausible + [name for name in fractional if _CLASS_ENDING.search(name)]
    keys = [folded(name) for name in plausible]
    for word in _CLASS_WORDS:
        if word in keys:
            return plausible[keys.index(word)]
    for word in _CLASS_WORDS[:-1]:
        for name, key in zip(plausible, keys, strict=True):
            if word in key:
                return name
    return last[-1] if last else None


def is_row_number_name(name: str) -> bool:
    """Whether this is what programs and people call a column that only counts the rows."""
    return _ROW_NUMBER.fullmatch(folded(name)) is not None


def is_id_name(name: str) -> bool:
    """Whether the name says that its column identifies rows or subjects. Genes such as ID1 or BID do not."""
    return bool(_ID.fullmatch(folded(name)) or _CAMEL_ID.search(name)) or is_row_number_name(name)


def may_name_a_role(names: Sequence[str]) -> np.ndarray:
    """For many names at once, False for each that is surely not an id's or a date's."""
    tidy = pc.utf8_trim_whitespace(pc.utf8_lower(pa.array(names, pa.string())))
    pattern = rf"^({_ID.pattern}|{_ROW_NUMBER.pattern}|{_COUNT.pattern})$|id$|dat(e|um)|\s\s|[^ -~]"
    return pc.match_substring_regex(tidy, pattern).to_numpy(zero_copy_only=False)


def is_count_name(name: str) -> bool:
    """Whether the name could head ids as well as a count or a score, as "patients" and "index" can."""
    return _COUNT.fullmatch(folded(name)) is not None


def is_person_name(name: str) -> bool:
    """Whether this is the name of an id of patients, donors or animals."""
    return _PERSON_ID.match(folded(name)) is not None and is_id_name(name)


def is_shared_name(name: str) -> bool:
    """Whether the name is that of something that different subjects share, such as a batch, a tissue or an age."""
    return _SHARED.search(folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))) is not None and not is_person_name(name)


def words_of(name: str) -> list[str]:
    """The name's words in lower case, however they are joined: "OS.time", "vitalStatus", "Survival (days)"."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def places_with(names: Sequence[str], pattern: str) -> list[int]:
    """The places of the names that hold the pattern when in lower case. It spares a wide table a loop."""
    found = pc.match_substring_regex(pc.utf8_lower(pa.array(names, pa.string())), pattern)
    return np.flatnonzero(found.to_numpy(zero_copy_only=False)).tolist()


def counter_summaries(names: Iterable[str]) -> list[str]:
    """The names under which read counters sum up what they could not assign. HUMAnN adds the species after a bar."""
    return [name for name in names if name in _SUMMARIES or ("|" in name and name.partition("|")[0] in _SUMMARIES)]


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with repeats told apart as ``name (2)``, ``name (3)``."""
    result = list(names)
    taken = set(result)
    numbers = {name: count(2) for name, times in Counter(result).items() if times > 1}
    seen = set()
    for position, name in enumerate(result):
        if name in seen:
            result[position] = next(new for n in numbers[name] if (new := f"{name} ({n})") not in taken)
        seen.add(name)
    return result


def refuse_repeats(names: Sequence[str]) -> None:
    """Raise an InputError if columns share a name."""
    if len(set(names)) < len(names):
        repeated = [name for name, times in Counter(names).items() if times > 1]
        raise InputError(f"Several columns are named {listed(repeated)}; give each column its own name.")
