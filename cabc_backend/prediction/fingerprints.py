"""Recognising the training table's rows by hashes of their values."""

from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
import pyarrow as pa
from scipy.special import bdtrc

from cabc_backend.prediction.values import NumberReader
from cabc_backend.results.port import positions_of
from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.columns import read_words
from cabc_backend.tables.names import folded

_MOST_WITNESSES = 12
_ID_ODDS = 64
_BITS = 48  # JSON readers hold them exactly
_FALSE_MATCHES = 1e-3  # the share of new rows that may pass for training rows


@dataclass(frozen=True)
class Fingerprints:
    """The hashes of those training rows that a new row would hardly match by chance.

    Attributes
    ----------
    of_panel
        Of the panel's values.
    witnesses, with_witnesses
        A panel of a few genotypes or rare species tells few rows apart. The other rows have a hash that takes in
        some more columns, and are recognised in a table that has these too.
    of_subjects
        A hash of each subject's id, so short that one id in 64 matches by chance and none can be read back.
    """

    of_panel: list[int]
    witnesses: list[str]
    with_witnesses: list[int]
    of_subjects: list[int]

    @classmethod
    def of(
        cls, raw: np.ndarray, subjects: np.ndarray, reader: NumberReader, others: list[str], subject: str | None
    ) -> "Fingerprints":
        """From the panel's raw values. `others` are numeric columns that could be witnesses."""
        ids = set() if subject is None else _ids(reader.table, subject, reader.rows)
        of_subjects = sorted(_short_hashes(ids, len(ids)))
        hashes, telling = _hashes(raw), _are_telling(raw, subjects)
        if telling.all() or not others:
            return cls(np.unique(hashes[telling]).tolist(), [], [], of_subjects)
        values = reader.read(np.array(positions_of(reader.names, others)))
        best = np.argsort([-len(np.unique(row)) for row in values], kind="stable")[:_MOST_WITNESSES]
        wider = np.vstack([raw, values[best]])
        return cls(
            np.unique(hashes[telling]).tolist(),
            [others[place] for place in best],
            np.unique(_hashes(wider)[~telling & _are_telling(wider, subjects)]).tolist(),
            of_subjects,
        )

    def recognise(self, raw: np.ndarray, reader: NumberReader) -> tuple[np.ndarray, int]:
        """Whether each row, given the panel's raw values, was in training; and how many of its rows were looked for."""
        found, positions = np.isin(_hashes(raw), self.of_panel), positions_of(reader.names, self.witnesses)
        if positions and min(positions) >= 0:
            with suppress(InputError):  # the model does not need the witnesses, so they may hold anything
                wider = np.vstack([raw, reader.read(np.array(positions))])
                return found | np.isin(_hashes(wider), self.with_witnesses), len(self.of_panel + self.with_witnesses)
        return found, len(self.of_panel)

    def shared_subjects(self, table: pa.Table, subject: str, rows: np.ndarray) -> int:
        """About how many subjects of these rows have an id of training; 0 if chance could explain them."""
        if not self.of_subjects:
            return 0
        hashes = _short_hashes(_ids(table, subject, rows), len(self.of_subjects))
        n_shared = int(np.isin(hashes, self.of_subjects).sum())
        return n_shared if n_shared and bdtrc(n_shared - 1, len(hashes), 1 / _ID_ODDS) < _FALSE_MATCHES else 0


def _ids(table: pa.Table, column: str, rows: np.ndarray) -> set[str]:
    words, codes = read_words(table[column], column)
    return {folded(words[code]) for code in np.unique(codes[rows]).tolist() if code >= 0}


def _short_hashes(ids: set[str], n_subjects: int) -> list[int]:
    return [int.from_bytes(sha256(each.encode()).digest()[:6]) % (_ID_ODDS * n_subjects) for each in ids]


def _bits(values: np.ndarray) -> np.ndarray:
    """Seven digits survive any file format. Adding 0 makes -0 plain, and infinity stands for a gap."""
    with np.errstate(over="ignore"):
        return (np.where(np.isnan(values), np.inf, values).astype(np.float32) + np.float32(0)).view(np.uint32)


def _hashes(values: np.ndarray) -> np.ndarray:
    """A hash of each row of a table given as (n_columns, n_rows). Stored models depend on this very arithmetic."""
    state = np.zeros(values.shape[1], np.uint64)
    for column in values:
        state = (state + _bits(column) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        state ^= state >> np.uint64(29)
        state *= np.uint64(0xBF58476D1CE4E5B9)
        state ^= state >> np.uint64(32)
    return (state >> np.uint64(64 - _BITS)).astype(np.int64)


def _are_telling(values: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Whether each row is unlike those of other subjects, and made of values too rare to come together again.

    How often a value that came once would come again is estimated after Good and Turing.
    """
    n_rows, log_chance = len(subjects), np.zeros(len(subjects))
    for column in values:
        _, value_of, counts = np.unique(_bits(column), return_inverse=True, return_counts=True)
        again = min(1.0, (2 * (counts == 2).sum() + 1 / n_rows) / max((counts == 1).sum(), 1))
        log_chance += np.log(np.where(counts == 1, again, counts) / n_rows)[value_of]
    _, first, row_of = np.unique(_hashes(values), return_index=True, return_inverse=True)
    is_shared = np.bincount(row_of, subjects != subjects[first][row_of]) > 0
    return ~is_shared[row_of] & (log_chance < np.log(_FALSE_MATCHES / n_rows))
