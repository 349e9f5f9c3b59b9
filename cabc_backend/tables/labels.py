"""The class, subject and site of each row."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cabc_backend.outcomes.samples import subjects_per_class
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.limits import MOST_CLASSES
from cabc_backend.settings.table import TableSettings
from cabc_backend.tables.columns import by_first_appearance, read_words
from cabc_backend.tables.names import NameIndex, counted, folded, listed

_POSITIVE = {"pos", "positive", "+", "case", "cases", "yes", "y", "true", "1", "patient", "patients"}
_POSITIVE |= {"disease", "diseased", "tumor", "tumour", "cancer", "malignant"}
_NEGATIVE = {"neg", "negative", "-", "control", "controls", "ctrl", "no", "n", "false", "0"}
_NEGATIVE |= {"healthy", "normal", "benign"}
_CLASSES = 'the "classes" setting (Classes to compare)'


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
    words, codes = read_words(column, target, keep)
    if not words:
        raise InputError(f"The class column {target!r} is empty; choose the column that holds the classes.")
    warnings, hint = [], ""
    if n_missing := int((codes < 0).sum()):
        if len(read_words(column, target, (*keep, "NA"))[0]) > len(words):
            hint = f" The label 'NA' counts as missing; if it is a class, name it with the others in {_CLASSES}."
        warnings.append(f"Left out {counted(n_missing, 'row')} with no class in {target!r}.{hint}")
    counts = np.bincount(codes[codes >= 0])
    spellings = _spellings(words, counts)
    labels = [words[group[0]].strip() for group in spellings]
    sizes = [int(counts[group].sum()) for group in spellings]
    if len(spellings) < len(words):
        merged = [f"{listed([words[i] for i in group])}" for group in spellings if len(group) > 1]
        warnings.append(
            f"Labels in {target!r} that differ only in case or spaces count as one class: "
            f"{'; '.join(merged[:5])}. The classes are {_with_counts(labels, sizes)}."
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
        names = [folded(labels[group]) for group in chosen]
        positive = min((1, 0), key=lambda i: (names[i] not in _POSITIVE, names[i] in _NEGATIVE, sizes[chosen[i]]))
    if len(chosen) == 2 and positive == 0:
        chosen.reverse()

    class_of_word = np.full(len(words) + 1, -1, np.int32)
    for code, group in enumerate(chosen):
        class_of_word[spellings[group]] = code
    y = class_of_word[codes]
    return Labels(np.flatnonzero(y >= 0), y[y >= 0], [labels[code] for code in chosen], warnings)


def _spellings(words: list[str], counts: np.ndarray) -> list[list[int]]:
    """The words of each class, the most frequent first. Case counts only if nothing else differs."""
    for key in (folded, str.strip):
        groups = defaultdict(list)
        for code in np.argsort(-counts, kind="stable").tolist():
            groups[key(words[code])].append(code)
        if len(groups) > 1:
            break
    return list(groups.values())


def _label_order(label: str) -> tuple[int, str, str]:
    """Alphabetical, but with 2 before 10."""
    return (len(label) if label.isdecimal() else 1000), label.casefold(), label


def _find_class(labels: list[str], wanted: str, target: str) -> int:
    index = NameIndex(labels)
    for spelling in (wanted, wanted.removesuffix(".0")):  # Arrow writes the float 1.0 as "1"
        if (code := index.get(spelling)) is not None:
            return code
    raise InputError(f"There is no class {wanted!r} in {target!r}; choose from {listed(sorted(labels), 10)}.")


def _with_counts(labels: list[str], counts: list[int]) -> str:
    shown = [f"{label!r} ({count:,})" for label, count in zip(labels[:10], counts, strict=False)]
    return ", ".join(shown) + ", ..." * (len(labels) > 10)


def read_units(column: pa.ChunkedArray, name: str, role: str, rows: np.ndarray) -> np.ndarray:
    """The codes of a subject or site column at `rows`, from 0 in order of appearance."""
    words, codes = read_words(column, name)
    missing = rows[codes[rows] < 0]
    if len(missing):
        raise InputError(
            f"The {role} column {name!r} has no value in {counted(len(missing), 'row')}, first in row "
            f"{missing[0] + 1}; fill in every {role} or remove those rows."
        )
    seen: dict[str, int] = {}
    unit_of_word = np.array([seen.setdefault(folded(word), len(seen)) for word in words])
    return by_first_appearance(unit_of_word[codes[rows]])


def check_class_sizes(labels: Labels, subjects: np.ndarray, target: str, smallest: int) -> None:
    """Refuse classes that are too small to split, and a column that holds no classes at all."""
    n_classes, n_rows = len(labels.classes), len(labels.y)
    sizes = subjects_per_class(labels.y, subjects, n_classes)
    too_small = sizes.min() < smallest
    if n_classes > MOST_CLASSES or (too_small and n_classes > min(20, max(4, n_rows / 3))):
        raise InputError(
            f"The class column {target!r} has {n_classes:,} different values in {n_rows:,} rows "
            f"({listed(labels.classes, 3)}) and looks like a continuous measurement or an id; "
            f"choose a column of classes, or bin this one into a few (at most {MOST_CLASSES})."
        )
    if too_small:
        unit = "subject" if subjects.max() + 1 < n_rows else "sample"
        advice = (
            f"leave it out by naming the others in {_CLASSES}"
            if (sizes >= smallest).sum() >= 2
            else f"more {unit}s are needed"
        )
        raise InputError(
            f"The class {labels.classes[sizes.argmin()]!r} in {target!r} has only "
            f"{counted(sizes.min(), unit)} and each needs {smallest}; {advice}. "
            f"The classes are {_with_counts(labels.classes, sizes.tolist())}."
        )
