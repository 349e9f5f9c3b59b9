"""Locking the model that a selection has fitted."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from cabc_backend.models.panel_model import PanelModel
from cabc_backend.prediction.distribution import FEWEST_MEASURED, Distribution
from cabc_backend.prediction.fingerprints import Fingerprints
from cabc_backend.prediction.locked import LockedModel, Training
from cabc_backend.prediction.scale import magnitudes
from cabc_backend.prediction.values import Inputs, NumberReader, PanelValues
from cabc_backend.preprocess.counts import are_whole
from cabc_backend.preprocess.vectors import blocks
from cabc_backend.tables.dataset import Dataset

_MOST_SUBSTITUTES = 5
_MOST_EXAMINED = 60  # columns, for the fingerprints' witnesses


def lock(
    model: PanelModel,
    table: pa.Table,
    dataset: Dataset,
    normalised: np.ndarray,
    substitutes: pa.Table,
    summary: Mapping[str, Any],
) -> LockedModel:
    """The model with what it must remember of its training `table`.

    `normalised` are the panel's values as the run prepared them. `substitutes` and `summary` are the run's too.
    """
    settings, reader = dataset.settings, NumberReader(table, dataset.rows)
    place_of = {name: place for place, name in enumerate(dataset.names)}
    inputs = _inputs(model, dataset, place_of, substitutes)
    raw, changed = PanelValues(reader, model, inputs).raw, model.normalised_features
    inputs = replace(inputs, whole_counts=model.takes_counts and bool(are_whole(raw[changed]).all()))

    values, distributions, judged = raw.copy(), {}, {}
    values[changed] = normalised[changed]
    for place, name in enumerate(model.panel):
        if name not in inputs.categories:
            distributions[name] = Distribution.of(values[place], raw[place] == 0)
            judged[name] = distributions[name].judged(raw[place], values[place])
    sizes = magnitudes(distributions, judged) if judged else np.empty(0)
    magnitude = Distribution.of(sizes) if len(np.unique(sizes[~np.isnan(sizes)])) >= 2 * FEWEST_MEASURED else None

    others = np.setdiff1d(np.flatnonzero(~dataset.samples.is_text), [place_of[name] for name in model.panel], True)
    examined = [dataset.names[feature] for feature in others[:: 1 + len(others) // _MOST_EXAMINED]]
    fingerprints = Fingerprints.of(raw, dataset.samples.subjects, reader, examined, settings.subject)
    training = Training(
        **{name: getattr(settings, name) for name in ("target", "event", "event_values", "subject")},
        **{name: summary[name] for name in ("outcome", "n_samples", "score", "score_low", "score_high", "verdict")},
    )
    known = [dataset.names[feature] for feature in dataset.always_kept(settings.always_keep)]
    return LockedModel(model, inputs, training, distributions, magnitude, known, fingerprints)


def _inputs(model: PanelModel, dataset: Dataset, place_of: Mapping[str, int], substitutes: pa.Table) -> Inputs:
    """All that it takes to read the table again, which then shows whether its counts are whole."""
    numeric = [name for name in model.panel if name not in dataset.categories]
    stand_ins = defaultdict(list)
    for pair in substitutes.to_pylist():
        stand_ins[pair["feature"]].append(pair["substitute"])
    return Inputs(
        categories={name: dataset.categories[name] for name in model.panel if name in dataset.categories},
        lowest={name: float(np.nanmin(dataset.samples.raw(np.array([place_of[name]])))) for name in numeric},
        substitutes={name: others[:_MOST_SUBSTITUTES] for name, others in stand_ins.items()},
        reference_shares=_reference_shares(model, dataset, place_of),
        whole_counts=False,
    )


def _reference_shares(model: PanelModel, dataset: Dataset, place_of: Mapping[str, int]) -> list[float]:
    if model.normaliser is None or model.normaliser.method != "total":
        return []
    references = np.array([place_of[model.columns[reference]] for reference in model.normaliser.references.tolist()])
    parts = (dataset.samples.raw(references[block]) for block in blocks(len(references), len(dataset.rows)))
    totals = np.concatenate([np.nansum(part, axis=1) for part in parts])
    return [float(f"{share:.2g}") for share in (totals / totals.sum()).tolist()]
