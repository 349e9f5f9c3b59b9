"""The columns that may be features, as a matrix, and the fates of the others. The outcome has no say here."""

from collections.abc import Container, Mapping

import numpy as np

from cabc_backend.tables.columns import NUMBER, Columns
from cabc_backend.tables.dataset import COUNTER_SUMMARY, TEXT
from cabc_backend.tables.features import FeatureReader
from cabc_backend.tables.matrix import Tick, no_tick, read_matrix
from cabc_backend.tables.names import counter_summaries
from cabc_backend.tables.subjects import Features, has_room_for_subjects


class Candidates:
    """The candidates' matrix and their names, kept in step while the last columns get their fates.

    Parameters
    ----------
    roles
        The fates of the columns that are put aside beforehand; None keeps one off the list of fates.
    included, text_features, letter_case
        As for `FeatureReader`.
    by_name
        Whether the candidates are sorted by name. Otherwise they stay in the order of the columns.

    Attributes
    ----------
    fates
        The `roles`, and why each further column is no candidate.
    """

    def __init__(
        self,
        columns: Columns,
        rows: np.ndarray,
        roles: Mapping[str, str | None],
        *,
        included: Container[str] = (),
        text_features: Container[str] | bool = False,
        letter_case: str = "auto",
        by_name: bool = True,
        tick: Tick = no_tick,
    ) -> None:
        names, self._included = columns.names, included
        self.fates: dict[str, str | None] = {
            **{name: COUNTER_SUMMARY for name in counter_summaries(names) if name not in included},
            **{name: kind for name, kind in zip(names, columns.kinds, strict=True) if kind not in (NUMBER, TEXT)},
            **roles,
        }
        self._offered = offered = [position for position, name in enumerate(names) if name not in self.fates]
        if by_name:
            offered.sort(key=names.__getitem__)
        self.reader = FeatureReader(
            columns, rows, text_features=text_features, included=included, letter_case=letter_case
        )
        self.names = [names[position] for position in offered]
        self.matrix = read_matrix(lambda part: self.reader.read(offered[part]), self.names, len(rows), tick)
        if len(self.matrix.kept) < len(offered):
            self.names = [self.names[place] for place in self.matrix.kept.tolist()]
        self.drop(self.reader.settle_row_numbers())
        self.fates |= self.matrix.fates | self.reader.fates

    def drop(self, unwanted: list[str]) -> None:
        places = [self.names.index(name) for name in unwanted if name in self.names]
        self.matrix = self.matrix.without(places)
        for place in sorted(places, reverse=True):
            del self.names[place]

    def positions(self) -> np.ndarray:
        """The table column of each candidate."""
        return np.array(self._offered, np.intp)[self.matrix.kept]

    def categories(self) -> dict[str, list[str]]:
        spelt = self.reader.categories
        return {name: spelt[name] for name in self.names if name in spelt} if spelt else {}

    def is_text(self) -> np.ndarray:
        spelt = self.reader.categories
        return np.array([name in spelt for name in self.names]) if spelt else np.zeros(len(self.names), bool)

    def to_compare(self, strata: np.ndarray, twins: np.ndarray) -> Features:
        """What `find_subjects` needs."""
        whole = np.array(self.reader.may_be_whole)[self.matrix.kept]
        suspects = np.flatnonzero(whole & has_room_for_subjects(self.matrix.scale.exponent, len(strata)))
        if self._included:
            suspects = suspects[[self.names[place] not in self._included for place in suspects.tolist()]]
        originals = np.diff(np.maximum.accumulate(twins), prepend=-1) > 0
        return Features(self.names, self.matrix.values, self.is_text(), suspects, strata, originals)
