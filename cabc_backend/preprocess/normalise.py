"""Taking a sample's depth or total out of its counts or abundances, against a reference from the training rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cabc_backend.preprocess.vectors import blocks, medians_of_sorted
from cabc_backend.runtime.parallel import pause

# Gives the raw values of some features as float64 of shape (n_features, n_rows), with NaN where missing.
Read = Callable[[np.ndarray], np.ndarray]

_FEWEST_REFERENCES = 50  # with fewer features that every sample has, as in microbiomes, a median of them is noise


@dataclass(frozen=True, eq=False)
class Normaliser:
    """A fitted normalisation. A row's result depends on no other row.

    Attributes
    ----------
    method
        "median of ratios": log2(1 + count / size factor), with DESeq2's size factors (Anders & Huber 2010).
        "total": the same, the size factor being the row's total over the training rows' geometric mean total.
        "clr": log2(value + pseudocount), less the row's mean of that. "log": log2(value + pseudocount).
    features
        Those that it changes.
    references
        Those that a row's size factor comes from.
    centres
        For a median of ratios, each reference's mean log count; for totals, the mean log total.
    """

    method: str
    features: np.ndarray
    references: np.ndarray
    centres: np.ndarray
    pseudocount: float = 1.0

    @classmethod
    def fit(cls, normalisation: str, features: np.ndarray, read: Read, n_rows: int) -> "Normaliser":
        """Learn a value of the setting `normalisation` from the training rows that `read` gives."""
        mean_logs, totals = np.empty(len(features)), np.zeros(n_rows)
        smallest, has_zero = np.inf, False
        for block in blocks(len(features), n_rows):
            pause()
            values = read(features[block])
            with np.errstate(divide="ignore"):
                mean_logs[block] = np.log(values).mean(axis=1)
            totals += np.nansum(values, axis=0)
            smallest = min(smallest, values[values > 0].min(initial=np.inf))
            has_zero |= bool((values == 0).any())
        if normalisation != "counts":
            # Without zeros it only has to keep a new sample's zero finite.
            pseudocount = (smallest if np.isfinite(smallest) else 1.0) / (2 if has_zero else 1024)
            references = features if normalisation == "clr" else np.empty(0, np.int64)
            return cls(normalisation, features, references, np.empty(0), float(pseudocount))
        in_all = np.isfinite(mean_logs)
        if in_all.sum() >= min(_FEWEST_REFERENCES, len(features)):
            return cls("median of ratios", features, features[in_all], mean_logs[in_all])
        return cls("total", features, features, np.log(np.maximum(totals, 1)).mean(keepdims=True))

    def size_factors(self, read: Read, n_rows: int) -> np.ndarray:
        """What each row's values are divided by. A row with nothing to go by gets 1."""
        if self.method == "log":
            return np.ones(n_rows)
        parts = (read(self.references[block]) for block in blocks(len(self.references), n_rows))
        if self.method == "total":
            return np.maximum(sum(np.nansum(part, axis=0) for part in parts), 1) / np.exp(self.centres[0])
        if self.method == "clr":
            sums, counts = np.zeros((2, n_rows))
            for part in parts:
                logs = np.log(part + self.pseudocount)
                sums += np.nansum(logs, axis=0)
                counts += (~np.isnan(logs)).sum(axis=0)
            return np.exp(sums / np.maximum(counts, 1))
        ratios = np.empty((n_rows, len(self.references)))
        for block, counts in zip(blocks(len(self.references), n_rows), parts, strict=True):
            ratios[:, block] = np.log(np.where(counts > 0, counts, np.nan)).T - self.centres[block]
        ratios.sort(axis=1)
        return np.exp(np.nan_to_num(medians_of_sorted(ratios)))

    def apply(self, values: np.ndarray, size_factors: np.ndarray) -> np.ndarray:
        """The normalised values of some of `features`, from raw ones of shape (n, n_rows)."""
        if self.method == "clr":
            return np.log2((values + self.pseudocount) / size_factors)
        return np.log2(values / size_factors + self.pseudocount)

    def renumbered(self, kept: np.ndarray) -> "Normaliser":
        """For a table that has only the features `kept`, in that order. They must include the references."""
        order = np.argsort(kept)
        return replace(
            self,
            features=np.flatnonzero(np.isin(kept, self.features)),
            references=order[np.searchsorted(kept[order], self.references)],
        )
