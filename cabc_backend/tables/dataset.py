"""A table as the selection methods see it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.tables.names import NameIndex, counted, listed

if TYPE_CHECKING:  # KNIME imports this module to list its nodes, without the numerical libraries
    from cabc_backend.outcomes.samples import Samples

# Why a column is no candidate.
SUBJECT, SITE, ADJUSTED, EXCLUDED = "subject column", "site column", "adjusted for", "excluded"
IDENTIFIER, ROW_NUMBER = "identifier", "row number"
COUNTER_SUMMARY, ENDPOINT = "counter summary", "other endpoint"
CONSTANT, EMPTY = "constant", "empty"
TEXT, FREE_TEXT, DATE, OTHER_TYPE = "text", "free text", "date or time", "unsupported type"


@dataclass(frozen=True)
class Dataset:
    """Checked samples, and what became of the table's rows and columns.

    Attributes
    ----------
    samples
        The candidates' values, the outcome and the subjects.
    names
        The candidates, sorted by name, as in ``samples.values``.
    positions : int of shape (n_candidates,)
        The table column of each candidate.
    categories
        For each text feature, the names of its categories by code, with "" for missing. The codes are the
        feature's raw values, and `categories.category_codes` gives those of a new column.
    rows : int of shape (n_rows,)
        The table rows in use.
    sites : int32 of shape (n_rows,), or None
        The site of each row, from 0 without gaps.
    fates
        Why each other column is no candidate, in table order. The outcome's columns and KNIME's RowID are not listed.
    settings
        The settings, with column names as the table spells them. `subject` may have been guessed.
    suspects
        The candidates that may be the outcome in disguise.
    warnings
        Whole sentences for the user, the most important first.
    """

    samples: "Samples"
    names: list[str]
    positions: np.ndarray
    categories: dict[str, list[str]]
    rows: np.ndarray
    sites: np.ndarray | None
    fates: dict[str, str]
    settings: SelectionSettings
    suspects: list[str]
    warnings: list[str]

    def always_kept(self, wanted: Iterable[str]) -> list[int]:
        """The places among the candidates of the columns that must be in the panel."""
        index = NameIndex([*self.names, *self.fates])
        places = sorted({index.find(name, "always kept") for name in wanted})
        if places and places[-1] >= len(self.names):
            name = index.names[places[-1]]
            raise InputError(
                f"The column {name!r} is to be kept always but is no feature ({self.fates[name]}); "
                "take it off that list."
            )
        return places

    def panel_size_warnings(self, wanted: int | None) -> list[str]:
        """A warning if more features are asked for than there are."""
        if wanted is None or wanted <= len(self.names):
            return []
        candidates = counted(len(self.names), "candidate")
        return [f"The panel size is {wanted:,} but the table has only {candidates}; all are selected."]

    def describe_samples(self) -> str:
        """Such as "40 samples of 20 subjects"."""
        n_rows, n_subjects = len(self.rows), int(self.samples.subjects.max()) + 1
        subjects = f" of {counted(n_subjects, 'subject')}" if n_subjects < n_rows else ""
        return counted(n_rows, "sample") + subjects

    def describe(self) -> str:
        """What was understood, in a few lines: samples, features, outcome, and what was left out and why."""
        left_out, outcome = defaultdict(list), self.samples.outcome
        for name, fate in self.fates.items():
            left_out[fate].append(name)
        return "\n".join(
            [
                f"{self.describe_samples()}, {counted(len(self.names), 'candidate feature')}",
                f"{outcome.kind.name.capitalize()} in {self.settings.target!r}: {outcome.describe()}",
                *(f"Left out ({fate}): {listed(names)}" for fate, names in left_out.items()),
            ]
        )
