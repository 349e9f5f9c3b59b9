"""The samples of a new table as the model takes them, and what is amiss with them."""

import numpy as np
import pyarrow as pa

from cabc_backend.outcomes.performance import Record
from cabc_backend.prediction.locked import LockedModel
from cabc_backend.prediction.scale import FEWEST_ROWS, Comparison, magnitudes, other_scale
from cabc_backend.prediction.values import NumberReader, PanelValues
from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.predict import PredictionSettings
from cabc_backend.tables.matrix import Tick
from cabc_backend.tables.names import counted, listed

_FEWEST_TO_STANDARDISE = 10
_STANDARDISE = ", or switch on standardise (Standardise within this cohort)"
_ANYWAY = "To score the values as they are, switch off check_scale (Stop on another scale)."
_FAR, _UNKNOWN, _MISSING = "far outside the training range", "of an unknown category", "missing"
_ODD = "together much larger or smaller than in training"
_SHALLOW, _LEAST_DEPTH = "from under a hundredth of the usual depth", 0.01
_RULES = {
    _FAR: "The model treats them like values at the edge of that range",
    _ODD: "They may be on another scale",
    _SHALLOW: "Their zeros may mean nothing",
    _UNKNOWN: "They count as the most frequent category",
    _MISSING: "They were filled as in training",
}


class Cohort:
    """A table's values of the panel, checked against those of training.

    Attributes
    ----------
    values : of shape (n_selected, n_rows)
        Normalised and, if that was asked for, standardised.
    in_training : bool of shape (n_rows,)
    n_recognisable
        How many rows of the training table could be told by this table's columns.
    depths
        Each row's size factor if the values are counts, and otherwise None.
    known
        The model's known predictors that have usable values here.
    doubts
        What speaks against the predictions as a whole, in sentences.
    warnings
        What speaks against some of them.
    """

    def __init__(self, table: pa.Table, model: LockedModel, settings: PredictionSettings, tick: Tick) -> None:
        self._model, reader = model, NumberReader(table)
        read = PanelValues(reader, model.panel_model, model.inputs, tick)
        self.in_training, self.n_recognisable = model.fingerprints.recognise(read.raw, reader)
        if not settings.standardise:
            read.refuse_normalised(f"give raw values{_STANDARDISE}", even_fractions=settings.check_scale)
        self._measured = read.raw if settings.standardise and read.is_normalised_already else read.normalised()
        self.depths = read.size_factors if model.panel_model.takes_counts and not read.is_normalised_already else None
        judged = {
            name: model.distributions[name].judged(raw, values)
            for name, raw, values in zip(model.panel, read.raw, self._measured, strict=True)
            if name in model.distributions
        }
        self._comparisons = {name: Comparison.of(model.distributions[name], each) for name, each in judged.items()}
        standardised = self._to_standardise() if settings.standardise else set()
        self._as_measured = {name: each for name, each in self._comparisons.items() if name not in standardised}
        self.values, far = self._measured.copy(), np.zeros(read.raw.shape, bool)
        for place, name in enumerate(model.panel):
            if name in standardised:
                self.values[place] = model.distributions[name].matched(self.values[place])
            elif name in self._as_measured:
                far[place] = self._as_measured[name].far
        magnitude, odd, shallow = None, np.zeros_like(far), np.zeros_like(far)
        if model.magnitude is not None and judged and not standardised:
            magnitude = Comparison.of(model.magnitude, magnitudes(model.distributions, judged))
            odd[[name in judged for name in model.panel]] = magnitude.far & ~far.any(axis=0)
        if self.depths is not None:
            shallow[model.panel_model.normalised_features] = self.depths < _LEAST_DEPTH

        missing = np.isnan(read.raw) & ~read.unknown
        self._faults = {_FAR: far, _ODD: odd, _SHALLOW: shallow, _UNKNOWN: read.unknown, _MISSING: missing}
        unusable = _are_unusable(missing, read.unknown)
        self.known = [name for name in model.known if not unusable[model.panel.index(name)]]
        self.doubts = [*self._doubts(settings, magnitude), *self._done_without(unusable)]
        if read.is_normalised_already and not settings.standardise:
            self.doubts.insert(0, "The model takes raw counts, and these values have fractions.")
        self.warnings = read.warnings + [
            f"{counted(int(cells.any(axis=0).sum()), 'sample')} of {table.num_rows:,} had values that are {fault}, in "
            f"{self._listed(cells.any(axis=1))}. {_RULES[fault]}; see the column 'note'."
            for fault, cells in self._faults.items()
            if cells.any()
        ]

    def _to_standardise(self) -> set[str]:
        """Known predictors such as an age, and grades in their usual codes, do not depend on the platform."""
        if (n_rows := len(self.in_training)) < _FEWEST_TO_STANDARDISE:
            raise InputError(
                f"Standardising within a cohort needs {_FEWEST_TO_STANDARDISE} samples and the table has {n_rows}; "
                "give the whole cohort, or switch it off."
            )
        distributions = self._model.distributions
        measured = {name for name, each in self._comparisons.items() if not distributions[name].is_coded}
        recoded = {name for name, each in self._comparisons.items() if each.outside.any()}
        return (measured | recoded).difference(self._model.known)

    def _doubts(self, settings: PredictionSettings, magnitude: Comparison | None) -> list[str]:
        if (reason := other_scale(self._as_measured, magnitude)) is not None:
            if settings.check_scale:
                instead = "" if settings.standardise else _STANDARDISE
                raise InputError(f"{reason}; give them as in training{instead}. {_ANYWAY}")
            return [f"{reason}, so the predictions may mean nothing."]
        shifted = [name for name, each in self._as_measured.items() if each.is_shifted]
        if not shifted:
            return []
        example = f"{shifted[0]!r} has {self._comparisons[shifted[0]].example()}"
        return [f"The values of {listed(shifted)} differ from those of training ({example}); check their units."]

    def _done_without(self, unusable: np.ndarray) -> list[str]:
        if len(self.in_training) < FEWEST_ROWS or not unusable.any():
            return []
        names = self._listed(unusable)
        return [f"The model had to do without {names}, whose values are missing or mostly of unknown categories."]

    def _listed(self, features: np.ndarray) -> str:
        panel = self._model.panel
        return listed([panel[place] for place in np.flatnonzero(features).tolist()])

    def notes(self) -> pa.Array:
        """For each row, what is amiss with it, if anything is."""
        notes: list[str | None] = [None] * len(self.in_training)
        for fault, cells in self._faults.items():
            for row in np.flatnonzero(cells.any(axis=0)).tolist():
                notes[row] = "; ".join(filter(None, [notes[row], f"{fault}: {self._listed(cells[:, row])}"]))
        return pa.array(notes, pa.string())

    def features(self) -> list[Record]:
        """The rows of the table "features"."""
        rows = []
        for name, values in zip(self._model.panel, self._measured, strict=True):
            known = values[~np.isnan(values)]
            row: Record = {"feature": name, "n_missing": len(values) - len(known)}
            if name in self._comparisons:
                comparison, trained = self._comparisons[name], self._model.distributions[name]
                row |= {"n_outside": comparison.outside.sum(), "n_far_outside": comparison.far.sum()}
                row |= _extent("training_", np.array(trained.quantiles)) | (_extent("", known) if len(known) else {})
            rows.append(row)
        return rows


def _are_unusable(missing: np.ndarray, unknown: np.ndarray) -> np.ndarray:
    """The features that are empty, or mostly of unknown categories, as after recoding "male" to "M"."""
    return missing.all(axis=1) | (2 * unknown.sum(axis=1) > (~missing).sum(axis=1))


def _extent(prefix: str, values: np.ndarray) -> Record:
    return {f"{prefix}low": values.min(), f"{prefix}median": 2 * np.median(values / 2), f"{prefix}high": values.max()}
