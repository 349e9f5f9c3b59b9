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
    model: PanelModel, table: pa.Table, dataset: Dataset, substitutes: pa.Table, summary: Mapping[str, Any]
) -> LockedModel:
    """The model with what it must remember of its training `table`. `substitutes` and `summary` are the run's."""
    samples, settings, panel = dataset.samples, dataset.settings, model.panel
    place_of = {name: place for place, name in enumerate(dataset.names)}
    numeric = [name for name in panel if name not in dataset.categories]
    stand_ins = defaultdict(list)
    for pair in substitutes.to_pylist():
        stand_ins[pair["feature"]].append(pair["substitute"])
    inputs = Inputs(
        categories={name: dataset.categories[name] for name in panel if name in dataset.categories},
        lowest={name: float(np.nanmin(samples.raw(np.array([place_of[name]])))) for name in numeric},
        substitutes={name: others[:_MOST_SUBSTITUTES] for name, others in stand_ins.items()},
        reference_shares=_reference_shares(model, dataset, place_of),
        whole_counts=False,
    )

    reader = NumberReader(table, dataset.rows)
    values = PanelValues(reader, model, inputs)
    distributions, judged = {}, {}
    for name, raw, normalised in zip(panel, values.raw, values.normalised(), strict=True):
        if name in inputs.lowest:
            distributions[name] = Distribution.of(normalised, raw == 0)
            judged[name] = distributions[name].judged(raw, normalised)
    sizes = magnitudes(distributions, judged) if judged else np.empty(0)
    others = np.setdiff1d(np.flatnonzero(~samples.is_text), [place_of[name] for name in panel], assume_unique=True)
    examined = others[:: 1 + len(others) // _MOST_EXAMINED]
    training = Training(
        target=str(settings.target),
        event=settings.event,
        event_values=settings.event_values,
        subject=settings.subject,
        **{name: summary[name] for name in ("outcome", "n_samples", "score", "score_low", "score_high", "verdict")},
    )
    return LockedModel(
        model,
        replace(
            inputs, whole_counts=model.takes_counts and bool(are_whole(values.raw[model.normalised_features]).all())
        ),
        training,
        distributions,
        Distribution.of(sizes) if len(np.unique(sizes[~np.isnan(sizes)])) >= 2 * FEWEST_MEASURED else None,
        [dataset.names[feature] for feature in dataset.always_kept(settings.always_keep)],
        Fingerprints.of(
            values.raw, samples.subjects, reader, [dataset.names[feature] for feature in examined], settings.subject
        ),
    )


def _reference_shares(model: PanelModel, dataset: Dataset, place_of: Mapping[str, int]) -> list[float]:
    if model.normaliser is None or model.normaliser.method != "total":
        return []
    references = np.array([place_of[model.columns[reference]] for reference in model.normaliser.references.tolist()])
    parts = (dataset.samples.raw(references[block]) for block in blocks(len(references), len(dataset.rows)))
    totals = np.concatenate([np.nansum(part, axis=1) for part in parts])
    return [float(f"{share:.2g}") for share in (totals / totals.sum()).tolist()]
