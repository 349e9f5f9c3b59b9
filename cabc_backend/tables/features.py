"""Which columns are measurements or categories, and which are ids, dates or free text."""

from collections.abc import Container

import numpy as np

from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.categories import read_categories
from cabc_backend.tables.cells import NUMBER as ANY_NUMBER
from cabc_backend.tables.cells import SYMBOLS
from cabc_backend.tables.columns import NUMBER, Columns, Texts, is_new
from cabc_backend.tables.dataset import CONSTANT, DATE, FREE_TEXT, IDENTIFIER, ROW_NUMBER, TEXT
from cabc_backend.tables.matrix import Block
from cabc_backend.tables.names import is_count_name, is_id_name, may_name_a_role
from cabc_backend.tables.numeric_roles import MISSING_CODES, are_consecutive, are_missing_codes, fate_by_name

_MONTH = r"(?i:jan|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])[a-z]*\.?"
_DATE = (
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d(\d\d)?|\d\d?:[0-5]\d(:\d\d)?"
    rf"|(\d\d?\.?[- ]?{_MONTH}[- ]?|{_MONTH} \d\d?, )\d\d(\d\d)?)([ T].*)?"
)
_TITRE = r"[<>≤≥=]* ?1:\d+"
_WITH_COMMA = r"[-+]?[\d.]*\d,[\d,.]*\d([eE][-+]?\d+)?"
_WITH_UNIT = rf"[-+]?[{SYMBOLS}] ?[-+]?\d[\d.,]*|[-+]?\d[\d.,]*( ?[{SYMBOLS}]| [a-zµμ°][\pL/²\d]*)"
_MOST_ROW_NUMBERS = 3  # a table with more such columns holds ranks


class FeatureReader:
    """Reads numeric and text columns as float64, and notes those that are no features.

    Parameters
    ----------
    rows
        The table rows in use.
    included
        The columns that are taken as they are, with no guess.

    Attributes
    ----------
    fates
        Why a column that was read is no feature. Its values come back as NaN.
    categories
        For the columns whose values are codes of categories, the names by code.
    numeric_ids
        The values of the numeric ids and row numbers, which can still give away a table sorted by class.
    missing_codes
        The columns in which a number such as -999 was read as missing, with that number.
    may_be_whole
        For each column read so far, False if it is known to have fractions.
    """

    def __init__(
        self,
        columns: Columns,
        rows: np.ndarray,
        *,
        text_features: Container[str] | bool,
        included: Container[str],
        letter_case: str,
    ) -> None:
        self._columns, self._rows = columns, rows
        self._text_features, self._included, self._letter_case = text_features, included, letter_case
        self._consecutive: dict[str, np.ndarray] = {}
        self.fates: dict[str, str] = {}
        self.categories: dict[str, list[str]] = {}
        self.numeric_ids: dict[str, np.ndarray] = {}
        self.missing_codes: dict[str, int] = {}
        self.may_be_whole: list[bool] = []

    def read(self, positions: list[int]) -> Block:
        """The table's columns at `positions` and the rows in use."""
        names = [self._columns.names[position] for position in positions]
        all_rows = self._read_all_rows(positions)
        values = all_rows[:, self._rows] if len(self._rows) < all_rows.shape[1] else all_rows
        low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)

        coded = self._open_to_guesses(names, np.isin(low, MISSING_CODES))
        for place in coded[are_missing_codes(values[coded], low[coded])].tolist():
            self.missing_codes[names[place]] = int(low[place])
            values[place, values[place] == low[place]] = np.nan
            low[place] = np.fmin.reduce(values[place])

        # Looking at the extremes first spares continuous data all that follows.
        whole = (low == np.floor(low)) & (high == np.floor(high)) & (low < high)
        self.may_be_whole += whole.tolist()
        if whole.any():
            for place in self._open_to_guesses(names, whole & may_name_a_role(names)).tolist():
                if fate := fate_by_name(names[place], values[place]):
                    self.fates[names[place]] = fate
                    low[place] = high[place] = np.nan
                    if fate != DATE:
                        self.numeric_ids[names[place]] = values[place].copy()
            fits = (high >= low + len(self._rows) - 1) & (high < low + all_rows.shape[1])
            counting = self._open_to_guesses(names, whole & fits)
            for place in counting[are_consecutive(all_rows[counting])].tolist():
                self._consecutive[names[place]] = values[place].copy()
                if len(self._consecutive) > _MOST_ROW_NUMBERS + 1:
                    self._consecutive.popitem()
        return Block(values, low, high)

    def settle_row_numbers(self) -> list[str]:
        """Once all columns are read, give a fate to those that only number the rows, and name them."""
        if len(self._consecutive) > _MOST_ROW_NUMBERS:
            return []
        found = {name: values for name, values in self._consecutive.items() if "rank" not in name.lower()}
        self.fates |= dict.fromkeys(found, ROW_NUMBER)
        self.numeric_ids |= found
        return list(found)

    def _open_to_guesses(self, names: list[str], chosen: np.ndarray) -> np.ndarray:
        """The places of the `chosen` columns, but for categories and those that are to be taken as they are."""
        places = np.flatnonzero(chosen).tolist()
        return np.array(
            [place for place in places if names[place] not in self._included and names[place] not in self.categories],
            np.intp,
        )

    def _read_all_rows(self, positions: list[int]) -> np.ndarray:
        numeric = np.array([self._columns.kinds[position] == NUMBER for position in positions])
        if numeric.all():
            return self._columns.numbers(positions)
        texts = self._read_texts(np.compress(~numeric, positions).tolist())
        block = np.empty((len(positions), texts.shape[1]))
        block[numeric] = self._columns.numbers(np.compress(numeric, positions).tolist())
        block[~numeric] = texts
        return block

    def _read_texts(self, positions: list[int]) -> np.ndarray:
        """Text columns as numbers where they spell numbers, and as codes where they hold categories."""
        texts, rows = Texts(self._columns.select(positions)), self._rows
        block, is_word = texts.numbers_or_flags()
        worded = np.flatnonzero(is_word[:, rows].any(axis=1))
        if not len(worded):
            return block
        block[worded] = np.nan
        names, codes = [self._columns.names[positions[place]] for place in worded], texts.codes[worded][:, rows]
        fates = self._fates_of_words(texts, codes, names)
        self.fates |= {name: fate for name, fate in zip(names, fates.tolist(), strict=True) if fate}
        if (kept := fates == "").any():
            names = [name for name in names if name not in self.fates]
            block[np.ix_(worded[kept], rows)], spelt = read_categories(texts, codes[kept], names, self._letter_case)
            self.categories.update(zip(names, spelt, strict=True))
        return block

    def _fates_of_words(self, texts: Texts, codes: np.ndarray, names: list[str]) -> np.ndarray:
        """The fate of each column of words, or "" for a feature."""
        ordered = np.sort(codes, axis=1)
        present = ordered >= 0
        new = is_new(ordered) & present
        n_present, n_levels = present.sum(axis=1), new.sum(axis=1)

        def share(pattern: str, cells: np.ndarray = present) -> np.ndarray:
            return (texts.matches(pattern)[ordered] & cells).sum(axis=1) / cells.sum(axis=1)

        numeric = f"{ANY_NUMBER}|{_WITH_COMMA}"
        hardly_repeats = n_levels > np.maximum(2, n_present / 2)
        mostly_numbers = np.maximum(share(numeric), share(numeric, new)) >= 0.5
        mostly_numbers |= hardly_repeats & (share(f"{numeric}|{_WITH_UNIT}") >= 0.5)  # unlike doses
        guessed = np.array([name not in self._included for name in names])
        named_id = guessed & (n_levels > 2) & may_name_a_role(names)
        for place in np.flatnonzero(named_id).tolist():
            named_id[place] = is_id_name(names[place]) and not (is_count_name(names[place]) and mostly_numbers[place])
        # An included column may be categories such as 1, 2 and X, but a measurement is still one.
        if len(spoilt := np.flatnonzero(mostly_numbers & ~named_id & (guessed | hardly_repeats))):
            raise _not_a_number(texts, codes[spoilt[0]], names[spoilt[0]], self._rows, len(spoilt))

        wanted = self._text_features
        feature = ["" if (wanted if isinstance(wanted, bool) else name in wanted) else TEXT for name in names]
        rules = [
            ((n_levels == 1) & present.all(axis=1), CONSTANT),
            (~guessed, feature),
            (named_id, IDENTIFIER),
            ((share(_DATE) > 0.9) & (share(_TITRE) < 0.5), DATE),
            (hardly_repeats & (share(r"(?s).*\s.*") > 0.5), FREE_TEXT),
            (hardly_repeats, IDENTIFIER),
        ]
        return np.select([holds for holds, _ in rules], [fate for _, fate in rules], feature)


def _not_a_number(texts: Texts, codes: np.ndarray, name: str, rows: np.ndarray, n_columns: int) -> InputError:
    places = np.flatnonzero(texts.numbers(codes[None])[1])
    has_comma = texts.matches(_WITH_COMMA)
    place = places[has_comma[codes[places]].argmin()]  # a word is a likelier cause than a comma
    mend = "replace such values with numbers or leave them empty"
    if has_comma[codes[place]]:
        mend = "write numbers with a decimal point and no commas"
    others = " (other columns have the same fault)" if n_columns > 1 else ""
    return InputError(
        f"The column {name!r} holds numbers, but {texts.words[codes[place]].as_py()!r} in row "
        f"{rows[place] + 1} is not one{others}; {mend}, or exclude the column."
    )
