"""`model.json`: a locked model as versioned JSON. The dataclasses here are its format; see docs/model.md."""

import hashlib
import json
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from cabc_backend import __version__
from cabc_backend.engine.stored import StoredForest
from cabc_backend.models.calibration import Calibration
from cabc_backend.models.forest import ForestModel
from cabc_backend.models.panel_model import PanelModel
from cabc_backend.models.ridge import LinearModel
from cabc_backend.outcomes.class_metrics import told_apart
from cabc_backend.outcomes.classes import ClassReadout
from cabc_backend.outcomes.continuous import ContinuousReadout
from cabc_backend.outcomes.samples import Scale
from cabc_backend.outcomes.survival import SurvivalReadout
from cabc_backend.prediction.distribution import Distribution
from cabc_backend.prediction.fingerprints import Fingerprints
from cabc_backend.prediction.locked import LockedModel, Training
from cabc_backend.prediction.values import Inputs
from cabc_backend.preprocess.encode import Encoding, Terms
from cabc_backend.preprocess.normalise import Normaliser
from cabc_backend.results.port import NO_MODEL, Selection
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.typed import typed

FORMAT, VERSION = "cabc model", 1

_READOUTS: dict[str, Any] = {"classes": ClassReadout, "continuous": ContinuousReadout, "survival": SurvivalReadout}
_DAMAGED = "The model is damaged ({}); copy it again, or run the selection again."


@dataclass(frozen=True)
class _Feature:
    name: str
    known: bool
    categories: list[str] | None
    normalised: bool
    offset: float
    exponent: int
    fill: float
    lowest: float | None
    distribution: Distribution | None
    substitutes: list[str]


@dataclass(frozen=True)
class _Normalisation:
    method: str
    pseudocount: float
    whole_counts: bool
    references: list[str]
    centres: list[float]
    reference_shares: list[float]


@dataclass(frozen=True)
class _Term:
    feature: int
    category: float | None
    knots: list[float]
    heights: list[float]
    weights: list[float]


@dataclass(frozen=True)
class _Content:
    training: Training
    kind: str
    features: list[_Feature]
    slopes: list[float]
    intercepts: list[float]
    readout: dict[str, Any]
    terms: list[_Term]
    forests: list[Any]
    normalisation: _Normalisation | None
    magnitude: Distribution | None
    fingerprints: Fingerprints


def selection_of(model: LockedModel) -> Selection:
    """The selection that carries the model."""
    training, panel = model.training, tuple(model.panel)
    normalised = tuple(panel[place] for place in model.panel_model.normalised_features)
    return Selection(
        panel, training.target, training.event, training.outcome, tuple(model.classes), normalised, to_json(model)
    )


def model_of(selection: Selection) -> LockedModel:
    """The model that a selection carries."""
    if selection.model is None:
        raise InputError(NO_MODEL)
    return from_json(selection.model)


def to_json(model: LockedModel) -> str:
    """The model as text, with a line for each entry."""
    content = json.loads(json.dumps(_content(model), default=_fields, allow_nan=False))
    entries = {"format": FORMAT, "version": VERSION, "made_by": __version__, **content}
    entries["checksum"] = _checksum(entries)
    return "{\n" + ",\n".join(f'"{name}": {json.dumps(value)}' for name, value in entries.items()) + "\n}\n"


def from_json(text: str | bytes) -> LockedModel:
    """Read what `to_json` wrote; anything else raises an InputError."""
    try:
        entries = json.loads(text)
    except (ValueError, RecursionError):
        raise InputError("The model is cut short or is no JSON; give the model.json that a selection wrote.") from None
    if not isinstance(entries, dict) or entries.get("format") != FORMAT:
        raise InputError("This is no model; give the model.json that a selection wrote.")
    if entries.get("version") != VERSION:
        raise InputError(
            f"The model has format version {entries.get('version')!r} and this release reads version {VERSION}; "
            "update it, or run the selection again."
        )
    try:
        _require(entries.pop("checksum", None) == _checksum(entries), "it has changed since it was written")
        return _model(typed(_Content, entries))
    except ValueError as fault:
        raise InputError(_DAMAGED.format(str(fault).removesuffix("."))) from None


def _fields(entry: Any) -> dict[str, Any]:
    return {field.name: getattr(entry, field.name) for field in fields(entry)}


def _checksum(entries: dict[str, Any]) -> str:
    """Of the values, so that it outlasts another layout, order or spelling of numbers."""
    plain = json.loads(json.dumps(entries), parse_int=float, parse_float=lambda number: float(number) or 0.0)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()


def _content(model: LockedModel) -> _Content:
    fitted, inputs, normaliser = model.panel_model, model.inputs, model.panel_model.normaliser
    normalised = set(fitted.normalised_features.tolist())
    features = [
        _Feature(
            name,
            name in model.known,
            inputs.categories.get(name),
            place in normalised,
            float(fitted.scale.offset[place]),
            int(fitted.scale.exponent[place]),
            float(fitted.fills[place]),
            inputs.lowest.get(name),
            model.distributions.get(name),
            inputs.substitutes.get(name, []),
        )
        for place, name in enumerate(model.panel)
    ]
    normalisation = (
        None
        if normaliser is None
        else _Normalisation(
            normaliser.method,
            normaliser.pseudocount,
            inputs.whole_counts,
            [fitted.columns[reference] for reference in normaliser.references.tolist()],
            normaliser.centres.tolist(),
            inputs.reference_shares,
        )
    )
    return _Content(
        model.training,
        fitted.kind,
        features,
        fitted.calibration.slopes.tolist(),
        fitted.calibration.intercepts.tolist(),
        _fields(model.readout),
        _terms(fitted.model) if isinstance(fitted.model, LinearModel) else [],
        [forest.to_dict() for forest in fitted.model.forests] if isinstance(fitted.model, ForestModel) else [],
        normalisation,
        model.magnitude,
        model.fingerprints,
    )


def _terms(model: LinearModel) -> list[_Term]:
    encoding = model.encoding
    categories = [None if np.isnan(code) else code for code in encoding.terms.categories.tolist()]
    rows = (array.tolist() for array in (encoding.knots, encoding.heights, model.weights.T))
    return [_Term(*term) for term in zip(encoding.terms.features.tolist(), categories, *rows, strict=True)]


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _model(content: _Content) -> LockedModel:
    """Compiled code trusts the shapes that it is given, so all are checked, whatever the checksum says."""
    features, normalisation = content.features, content.normalisation
    panel = [feature.name for feature in features]
    _require(len(set(panel)) == len(panel), "a feature is there twice")
    for feature in features:
        is_number = feature.categories is None
        _require(
            is_number == (feature.lowest is not None) == (feature.distribution is not None), "a feature is incomplete"
        )
        _require(abs(feature.exponent) < 2000, "a feature's scale is impossible")
        _require(not feature.normalised or (normalisation and is_number), "the normalisation is incomplete")
    columns = list(dict.fromkeys([*panel, *(normalisation.references if normalisation else ())]))
    calibration = _calibration(content)
    n_scores = len(calibration.slopes)
    fitted = PanelModel(
        content.kind,
        columns,
        None if normalisation is None else _normaliser(normalisation, features, columns),
        Scale(np.array([each.offset for each in features]), np.array([each.exponent for each in features], np.int32)),
        np.array([feature.fill for feature in features]),
        _forests(content, n_scores) if content.forests else _linear(content.terms, len(panel), n_scores),
        calibration,
    )
    inputs = Inputs(
        {feature.name: feature.categories for feature in features if feature.categories is not None},
        {feature.name: feature.lowest for feature in features if feature.lowest is not None},
        {feature.name: feature.substitutes for feature in features if feature.substitutes},
        normalisation.reference_shares if normalisation else [],
        bool(normalisation and normalisation.whole_counts),
    )
    distributions = {feature.name: feature.distribution for feature in features if feature.distribution is not None}
    known = [feature.name for feature in features if feature.known]
    return LockedModel(fitted, inputs, content.training, distributions, content.magnitude, known, content.fingerprints)


def _calibration(content: _Content) -> Calibration:
    _require(content.training.outcome in _READOUTS, "its kind of outcome is unknown")
    readout, n_scores = typed(_READOUTS[content.training.outcome], content.readout), 1
    _require(len({len(each) for each in vars(readout).values() if isinstance(each, list)}) < 2, "'readout' is uneven")
    if isinstance(readout, ClassReadout):
        _require(len(set(readout.labels)) == len(readout.labels) > 1 and min(readout.cutoffs) > 0, "a class is wrong")
        n_scores = len(told_apart(len(readout.labels)))
    _require(len(content.slopes) == len(content.intercepts) == n_scores, "its calibration does not fit its outcome")
    return Calibration(np.array(content.slopes), np.array(content.intercepts), readout)


def _normaliser(saved: _Normalisation, features: list[_Feature], columns: list[str]) -> Normaliser:
    n_references = len(saved.references)
    n_centres = {"median of ratios": n_references, "total": 1, "clr": 0, "log": 0}
    _require(
        len(saved.centres) == n_centres.get(saved.method)
        and (n_references == 0) == (saved.method == "log")
        and len(saved.reference_shares) in (0, n_references)
        and saved.pseudocount > 0,
        "the normalisation is incomplete",
    )
    place_of = {name: place for place, name in enumerate(columns)}
    references = np.array([place_of[name] for name in saved.references], np.int64)
    changed = np.union1d(np.flatnonzero([feature.normalised for feature in features]), references)
    return Normaliser(saved.method, changed, references, np.array(saved.centres), saved.pseudocount)


def _linear(terms: list[_Term], n_features: int, n_scores: int) -> LinearModel:
    n_knots = len(terms[0].knots) if terms else 1
    features = [term.feature for term in terms]
    _require(n_knots and all(len(term.knots) == len(term.heights) == n_knots for term in terms), "a term is uneven")
    _require(all(len(term.weights) == n_scores for term in terms), "its weights do not fit its outcome")
    _require(set(features) == set(range(n_features)), "its terms do not fit its features")
    _require(
        any(term.category is not None for term in terms) or features == list(range(n_features)), "a term is astray"
    )
    encoding = Encoding(
        Terms(np.array(features, np.int64), np.array([term.category for term in terms], np.float32)),
        np.array([term.knots for term in terms]).reshape(len(terms), n_knots),
        np.array([term.heights for term in terms]).reshape(len(terms), n_knots),
    )
    return LinearModel(encoding, np.array([term.weights for term in terms]).reshape(len(terms), n_scores).T)


def _forests(content: _Content, n_scores: int) -> ForestModel:
    forests = [StoredForest.from_dict(saved) for saved in content.forests]
    _require(all(forest.n_features == len(content.features) for forest in forests), "a forest has other features")
    widths = [forest.leaves.shape[1] for forest in forests]
    _require(widths in ([1] * n_scores, [max(2, n_scores)]), "its forests do not fit its outcome")
    return ForestModel(forests)
