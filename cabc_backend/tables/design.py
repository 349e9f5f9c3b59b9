"""The design of a study: what must be adjusted for, what is known already, and how the values are to be prepared."""

from ast import literal_eval
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from cabc_backend.outcomes.covariates import Covariates
from cabc_backend.outcomes.samples import Samples
from cabc_backend.preprocess.counts import log_depths
from cabc_backend.preprocess.prepare import Normalisation
from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.methods import MethodSettings
from cabc_backend.tables import adjustment, preparation
from cabc_backend.tables.columns import Columns
from cabc_backend.tables.dataset import Dataset
from cabc_backend.tables.names import NameIndex, listed

DEPTH, PAIRS = "sequencing depth", "the subject"


@dataclass(frozen=True)
class Design:
    """A dataset's samples with their covariates and known features, and what is done to their values.

    Attributes
    ----------
    adjusted
        What the covariates stand for, in words: quoted column names, DEPTH or PAIRS.
    inseparable
        Those of them that the outcome cannot be told apart from. Nothing is adjusted for then.
    notes
        Sentences on what was recognised.
    """

    samples: Samples
    normalisation: Normalisation | None
    adjusted: list[str]
    inseparable: list[str]
    notes: list[str]


def unquoted(adjusted: Iterable[str]) -> list[str]:
    """What is adjusted for, with the columns' names as the table spells them."""
    return [name if name in (DEPTH, PAIRS) else literal_eval(name) for name in adjusted]


def read_design(dataset: Dataset, columns: Columns, adjusted: Sequence[str], settings: MethodSettings) -> Design:
    """`adjusted` are the columns of `columns_to_adjust`, which must be no candidates. Sites are adjusted for too."""
    samples = dataset.samples._replace(known=tuple(dataset.always_kept(settings.always_keep)))
    if len(samples.known) == len(samples.values):
        raise InputError("Every feature is a known predictor, so there is nothing to select; keep fewer.")
    free = np.setdiff1d(np.flatnonzero(~samples.is_text), samples.known, assume_unique=True)
    assayed, n_rows = preparation.assayed(free, dataset.names), len(dataset.rows)
    normalisation = preparation.choose_normalisation(samples.raw, assayed, n_rows, settings)
    if preparation.fills_low(samples.raw, assayed, n_rows, settings):
        samples = samples._replace(fills_low=np.isin(np.arange(len(samples.values)), assayed))

    parts = _covariates(dataset, columns, adjusted, normalisation, settings)
    notes = _notes(samples, normalisation, adjusted, PAIRS in parts, settings)
    if not parts:
        return Design(samples, normalisation, [], [], notes)
    covariates = adjustment.combined(list(parts.values()))
    if adjustment.leaves_nothing(samples, covariates):
        culprits = [name for name, part in parts.items() if adjustment.leaves_nothing(samples, part)]
        notes = _notes(samples, normalisation, (), False, settings)
        return Design(samples, normalisation, [], culprits or list(parts), notes)
    return Design(samples._replace(covariates=covariates), normalisation, list(parts), [], notes)


def _covariates(
    dataset: Dataset,
    columns: Columns,
    adjusted: Sequence[str],
    normalisation: Normalisation | None,
    settings: MethodSettings,
) -> dict[str, Covariates]:
    """Each thing that is adjusted for and that varies, by its name in a sentence."""
    samples, n_rows = dataset.samples, len(dataset.rows)
    parts = {repr(name): adjustment.column_covariates(columns, name, dataset.rows) for name in adjusted}
    if dataset.sites is not None:
        parts[repr(dataset.settings.site)] = adjustment.level_covariates(dataset.sites)
    if adjustment.guesses_batches(settings) and adjustment.is_paired(samples):
        parts[PAIRS] = adjustment.level_covariates(samples.subjects)
    # Whichever way counts are normalised, their zeros still tell the depth.
    if normalisation is not None and (
        normalisation.name == "counts"
        or preparation.finds_counts(samples.raw, normalisation.features, n_rows, settings)
    ):
        parts[DEPTH] = adjustment.number_covariates(log_depths(samples.raw, normalisation.features, n_rows))
    return {name: part for name, part in parts.items() if part}


def _notes(
    samples: Samples,
    normalisation: Normalisation | None,
    adjusted: Sequence[str],
    is_paired: bool,
    settings: MethodSettings,
) -> list[str]:
    """What was done unasked, each with the setting that stops it."""
    notes = []
    if guessed := [name for name in adjusted if NameIndex(settings.adjust_for).get(name) is None]:
        notes.append(
            f"Adjusted for {listed(guessed)}, taken for batches. To overrule this, exclude or include such a column, "
            "or turn off guess_batches (Recognise batches and pairs)."
        )
    if is_paired:
        notes.append(
            "The samples are paired, and are compared within their subject. To overrule this, turn off guess_batches "
            "(Recognise batches and pairs)."
        )
    if normalisation is not None and settings.normalisation == "auto":
        notes.append(
            f"{len(normalisation.features):,} features look like raw counts, and were normalised. To overrule this, "
            "set normalisation to none."
        )
    if samples.fills_low is not None and settings.missing_values == "auto":
        notes.append(
            "Low features have the most gaps, so gaps are taken for values under the detection limit. To overrule "
            "this, set missing_values (Fill gaps with) to median."
        )
    return notes
