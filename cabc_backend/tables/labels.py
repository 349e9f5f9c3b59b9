"""The class, subject and site of each row."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.table import TableSettings
from cabc_backend.tables.columns import as_text, by_first_appearance, read_words
from cabc_backend.tables.letter_case import same_values
from cabc_backend.tables.names import counted, folded, listed
from cabc_backend.tables.numeric_roles import MISSING_CODES

_POSITIVE = {"pos", "positive", "+", "+ve", "case", "cases", "yes", "y", "true", "patient", "patients"}
_POSITIVE |= {"disease", "diseased", "tumor", "tumour", "cancer", "malignant"}
_NEGATIVE = {"neg", "negative", "-", "-ve", "control", "controls", "ctrl", "no", "n", "false", "0"}
_NEGATIVE |= {"healthy", "normal", "benign", "non", "not", "without"}
_WORD = re.compile(r"[-+]ve\b|\+|-(?![^\W_])|[^\W_]+")  # a dash between words is no minus
_SIGN_AT_THE_END = re.compile(r"(?<=[^\W_])(neg|negative|pos|positive)\b")  # ERneg, seropositive
_ZERO_DECIMALS = re.compile(r"([-+]?\d+)(?:\.0+(?:e\+00)?|,00?)")  # but 1,000 is a thousand
CODES_AS_TEXT = [f"{code}{ending}" for code in MISSING_CODES for ending in ("", ".0")]
CLASSES_SETTING = 'the "classes" setting (Classes to compare)'


class Labels(NamedTuple):
    """The table rows in use, the class code of each, the labels by code, and warnings."""

    rows: np.ndarray
    y: np.ndarray
    classes: list[str]
    warnings: list[str]


def read_labels(column: pa.ChunkedArray, settings: TableSettings, keep: tuple[str, ...] = ()) -> Labels:
    """Read the class column. With two classes, the positive one gets the code 1.

    R writes a missing label as NA, but it can also be North America. Such a label is a class if the settings
    or `keep` name it.
    """
    target = str(settings.target)
    keep = (*keep, *settings.classes, settings.positive_class or "")
    words, codes = read_words(column, target, keep, CODES_AS_TEXT)
    if not words:
        raise InputError(f"The outcome column {target!r} is empty; choose the column that holds the outcome.")
    warnings, hint = [], ""
    if n_missing := int((codes < 0).sum()):
        spelt = [word.strip() for word in pc.unique(as_text(column, target).filter(codes < 0)).drop_null().to_pylist()]
        if named := [word for word in spelt if word not in ("", "nan")]:
            hint = (
                f" The label {listed(named[:1])} counts as missing; if it is a class, name it with the others "
                f"in {CLASSES_SETTING}."
            )
        warnings.append(f"Left out {counted(n_missing, 'row')} with no class in {target!r}.{hint}")
    counts = np.bincount(codes[codes >= 0])
    spellings = _spellings(words, counts, target, settings.letter_case)
    labels = [words[group[0]].strip() for group in spellings]
    sizes = [int(counts[group].sum()) for group in spellings]
    if len(spellings) < len(words):
        merged = [f"{listed([words[i] for i in group])}" for group in spellings if len(group) > 1]
        warnings.append(
            f"Labels in {target!r} that differ only in case or spaces count as one class: "
            f"{'; '.join(merged[:5])}. The classes are {with_counts(labels, sizes)}."
        )

    chosen = sorted(
        {_find_class(labels, label, target) for label in settings.classes} or range(len(labels)),
        key=lambda code: _label_order(labels[code]),
    )
    if len(chosen) < 2:
        advice = "name at least two classes to compare" if settings.classes else "at least two are needed"
        raise InputError(f"There is only one class in {target!r}, {labels[chosen[0]]!r}; {advice}.{hint}")
    if settings.positive_class is not None:
        positive = _find_class([labels[code] for code in chosen], settings.positive_class, target)
        if len(chosen) > 2:
            warnings.append("The positive class has no effect, because there are more than two classes.")
    else:
        first_named = _find_class(labels, settings.classes[0], target) if settings.classes else None
        leanings = _leanings(labels[chosen[0]], labels[chosen[1]])
        positive = min((1, 0), key=lambda i: (-leanings[i], chosen[i] != first_named, sizes[chosen[i]]))
    if len(chosen) == 2 and positive == 0:
        chosen.reverse()

    class_of_word = np.full(len(words) + 1, -1, np.int32)
    for code, group in enumerate(chosen):
        class_of_word[spellings[group]] = code
    y = class_of_word[codes]
    return Labels(np.flatnonzero(y >= 0), y[y >= 0], [labels[code] for code in chosen], warnings)


def _spellings(words: list[str], counts: np.ndarray, target: str, letter_case: str) -> list[list[int]]:
    """The words of each class, the most frequent first."""
    same = same_values(pa.array(words), target, letter_case).tolist()
    groups = defaultdict(list)
    for code in sorted(range(len(words)), key=lambda code: (-counts[code], words[code])):
        groups[same[code]].append(code)
    return list(groups.values())


def _leanings(one: str, other: str) -> tuple[int, int]:
    """For each of two labels, 1 if it reads as the positive class, -1 as the negative one, or else 0.

    Only the words in which they differ count, and a negative word outweighs a positive one: "Non-Tumor".
    """

    def words(label: str) -> set[str]:
        spaced = _SIGN_AT_THE_END.sub(r" \g<0>", plain_label(label))
        return set(_WORD.findall(re.sub("[−–]", "-", spaced)))

    def leaning(label: str, opposite: str) -> int:
        own = words(label) - words(opposite)
        if own & _NEGATIVE or any(f"{prefix}{word}" in own for word in words(opposite) for prefix in ("non", "un")):
            return -1
        return int(bool(own & _POSITIVE) or plain_label(label) == "1")

    return leaning(one, other), leaning(other, one)


def _label_order(label: str) -> tuple[int, str, str]:
    """Alphabetical, but with 2 before 10."""
    return (len(label) if label.isdecimal() else 1000), label.casefold(), label


def plain_label(label: str) -> str:
    """The label without its case, stray spaces and a whole number's decimals. One program writes 1, another 1.0."""
    label = folded(label)
    return whole[1] if (whole := _ZERO_DECIMALS.fullmatch(label)) else label


def class_code(labels: Sequence[str], wanted: str) -> int | None:
    """The place of the label that is spelt so, or else of the only one with the same `plain_label`."""
    if wanted in labels:
        return labels.index(wanted)
    key = plain_label(wanted)
    alike = [code for code, label in enumerate(labels) if plain_label(label) == key]
    return alike[0] if len(alike) == 1 else None


def _find_class(labels: list[str], wanted: str, target: str) -> int:
    if (code := class_code(labels, wanted)) is not None:
        return code
    raise InputError(f"There is no class {wanted!r} in {target!r}; choose from {listed(sorted(labels), 10)}.")


def with_counts(labels: list[str], counts: list[int]) -> str:
    """The first labels for a message, each with its number."""
    shown = [f"{label!r} ({count:,})" for label, count in zip(labels[:10], counts, strict=False)]
    return ", ".join([*shown, "..."] if len(labels) > 10 else shown)


def read_units(
    column: pa.ChunkedArray, name: str, role: str, rows: np.ndarray, letter_case: str = "auto"
) -> np.ndarray:
    """The codes of a subject or site column at `rows`, from 0 in order of appearance."""
    words, codes = read_words(column, name)
    missing = rows[codes[rows] < 0]
    if len(missing):
        raise InputError(
            f"The {role} column {name!r} has no value in {counted(len(missing), 'row')}, first in row "
            f"{missing[0] + 1}; fill in every {role} or remove those rows."
        )
    return by_first_appearance(same_values(pa.array(words), name, letter_case)[codes[rows]])
