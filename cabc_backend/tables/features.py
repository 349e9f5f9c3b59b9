"""Which columns are measurements or categories, and which are ids, dates or free text."""

import re

import numpy as np

from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.cells import NUMBER as ANY_NUMBER
from cabc_backend.tables.checks import levels_and_purity
from cabc_backend.tables.columns import NUMBER, Columns, Texts, is_new
from cabc_backend.tables.dataset import CONSTANT, DATE, FREE_TEXT, IDENTIFIER, ROW_NUMBER, TEXT
from cabc_backend.tables.labels import Labels
from cabc_backend.tables.names import is_id_name, is_row_number_name

_MONTH = r"(?i:jan|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DATE = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|\d\d?:\d\d(:\d\d)?"
    rf"|(\d\d?\.?[- ]?{_MONTH}[- ]?|{_MONTH} \d\d?, )\d\d(\d\d)?)([ T].*)?$"
)
_DATE_NAME = re.compile(r"(?i:(?<![a-z])date|datum)(?![a-z])|[a-z]Date(?![a-z])")
_EARLIEST_DAY = 10_000  # 1927 as a spreadsheet counts days; smaller numbers are likelier to be durations
_SUBJECT = r"(?i)^(p|s|pt|pat|patient|sub|subj|subject|donor|mouse|animal|participant|id)[ _.-]?\d+$"
_WITH_COMMA = r"^[-+]?[\d.]*\d,[\d,.]*\d([eE][-+]?\d+)?$"
_WITH_UNIT = r"^([-+]?[$€£¥] ?[-+]?\d[\d.,]*|[-+]?\d[\d.,]*( ?[%$€£¥]| [a-zµμ°][\pL/²\d]*))$"
_SHORTEST_COUNT = 8  # fewer rows can count upwards by chance
_FEWEST_REPEATS = 20
_FEWEST_SUBJECTS = 10  # a text column with fewer values is taken for categories, unless its name says id


class FeatureReader:
    """Reads numeric and text columns as float64, and notes those that are no features.

    Attributes
    ----------
    fates
        Why a column that was read is no feature. Its values come back as NaN.
    categories
        The columns whose values are codes of categories.
    numeric_ids
        The values of the numeric ids and row numbers, which can still give away a table sorted by class.
    """

    def __init__(self, columns: Columns, labels: Labels, text_features: bool) -> None:
        self._columns, self._labels, self._text_features = columns, labels, text_features
        self.fates: dict[str, str] = {}
        self.categories: set[str] = set()
        self.numeric_ids: dict[str, np.ndarray] = {}

    def read(self, positions: list[int]) -> np.ndarray:
        """The table's columns at `positions` and the rows in use, of shape (n_columns, n_rows)."""
        names, rows = [self._columns.names[position] for position in positions], self._labels.rows
        numeric = np.array([self._columns.kinds[position] == NUMBER for position in positions])
        if numeric.all():
            block = self._columns.numbers(positions)
        else:
            texts = self._read_texts(np.compress(~numeric, positions).tolist())
            block = np.empty((len(positions), texts.shape[1]))
            block[numeric] = self._columns.numbers(np.compress(numeric, positions).tolist())
            block[~numeric] = texts
        counts_up = _counts_up(block)
        if len(rows) < block.shape[1]:
            block = block[:, rows]
        # Looking at one row first spares continuous data the test of its names.
        for place in np.flatnonzero(~(np.floor(block[:, 0]) < block[:, 0])).tolist():
            name = names[place]
            if name not in self.categories and (counts_up[place] or _is_numeric_id(name, block[place])):
                self.fates[name] = ROW_NUMBER if counts_up[place] or is_row_number_name(name) else IDENTIFIER
                self.numeric_ids[name] = block[place].copy()
                block[place] = np.nan
            elif _DATE_NAME.search(name) and np.fmin.reduce(block[place]) >= _EARLIEST_DAY:
                self.fates[name] = DATE
                block[place] = np.nan
        return block

    def _read_texts(self, positions: list[int]) -> np.ndarray:
        """Text columns as numbers where they spell numbers, and as codes where they hold categories."""
        texts, rows = Texts(self._columns.select(positions)), self._labels.rows
        block, is_word = texts.numbers(texts.codes)
        codes, is_word = texts.codes[:, rows], is_word[:, rows]
        worded = np.flatnonzero(is_word.any(axis=1))
        if len(worded):
            names = [self._columns.names[positions[place]] for place in worded]
            block[worded] = np.nan
            block[np.ix_(worded, rows)] = self._read_words(texts, codes[worded], names)
        return block

    def _read_words(self, texts: Texts, codes: np.ndarray, names: list[str]) -> np.ndarray:
        keys = texts.categories(codes)
        order = np.argsort(keys, axis=1)
        ordered = np.take_along_axis(codes, order, axis=1)
        present, new = ordered >= 0, is_new(np.take_along_axis(keys, order, axis=1)) & (ordered >= 0)
        n_present, n_levels = present.sum(axis=1), new.sum(axis=1)

        def share(word_matches: np.ndarray, cells: np.ndarray = present) -> np.ndarray:
            return (word_matches[ordered] & cells).sum(axis=1) / cells.sum(axis=1)

        numeric = texts.matches(f"{ANY_NUMBER}|{_WITH_COMMA}")
        hardly_repeats = n_levels > np.maximum(2, n_present / 2)
        mostly_numbers = np.maximum(share(numeric), share(numeric, new)) >= 0.5
        mostly_numbers |= hardly_repeats & (share(numeric | texts.matches(_WITH_UNIT)) >= 0.5)  # unlike doses
        named_id = np.array([is_id_name(name) for name in names]) & (n_levels > 2)
        if len(spoilt := np.flatnonzero(mostly_numbers & ~named_id)):
            raise _not_a_number(texts, codes[spoilt[0]], names[spoilt[0]], self._labels.rows, len(spoilt))

        levels = np.empty(codes.shape)
        np.put_along_axis(levels, order, np.where(present, new.cumsum(axis=1), np.nan), axis=1)
        # Many values that each keep to one class, over enough repeats to rule out chance, are subjects.
        one_class_each = levels_and_purity(levels, self._labels.y)[1] & (n_present - n_levels >= _FEWEST_REPEATS)
        like_subjects = (n_levels >= _FEWEST_SUBJECTS) & (one_class_each | (share(texts.matches(_SUBJECT)) == 1))
        fates = np.select(
            [
                n_levels == 1,
                named_id,
                share(texts.matches(_DATE)) > 0.9,
                hardly_repeats & (share(texts.matches(r"(?s).*\s.*")) > 0.5),
                hardly_repeats | like_subjects,
            ],
            [CONSTANT, IDENTIFIER, DATE, FREE_TEXT, IDENTIFIER],
            "" if self._text_features else TEXT,
        )
        for name, fate in zip(names, fates.tolist(), strict=True):
            if fate:
                self.fates[name] = fate
            else:
                self.categories.add(name)
        levels[fates != ""] = np.nan
        return levels


def _counts_up(block: np.ndarray) -> np.ndarray:
    """Whether each column goes up, or down, by one from row to row."""
    result = np.zeros(len(block), bool)
    if block.shape[1] >= _SHORTEST_COUNT:
        with np.errstate(over="ignore", invalid="ignore"):
            likely = np.flatnonzero(abs(block[:, -1] - block[:, 0]) == block.shape[1] - 1)
            result[likely] = (abs(np.diff(block[likely])) == 1).all(axis=1)
    return result


def _is_numeric_id(name: str, values: np.ndarray) -> bool:
    if not is_id_name(name):
        return False
    levels = np.unique(values[np.isfinite(values)])
    return len(levels) > 2 and bool((levels == np.floor(levels)).all())


def _not_a_number(texts: Texts, codes: np.ndarray, name: str, rows: np.ndarray, n_columns: int) -> InputError:
    places = np.flatnonzero(texts.numbers(codes[None])[1])
    place = places[texts.matches(_WITH_COMMA)[codes[places]].argmin()]  # a word is a likelier cause than a comma
    mend = (
        "write numbers with a decimal point and no commas"
        if texts.matches(_WITH_COMMA)[codes[place]]
        else "replace such values with numbers or leave them empty"
    )
    others = " (other columns have the same fault)" * (n_columns > 1)
    return InputError(
        f"The column {name!r} holds numbers, but {texts.words[codes[place]].as_py()!r} in row "
        f"{rows[place] + 1} is not one{others}; {mend}, or exclude the column."
    )
