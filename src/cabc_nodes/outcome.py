"""What a selector can tell of its kind of outcome before it has seen a value, and what follows from that."""

from dataclasses import replace
from typing import TypeVar

import knime.extension as knext

from cabc_backend.outcomes.kinds import CLASSES, CONTINUOUS, KINDS, SURVIVAL, Kind
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.settings.declare import Spec
from cabc_nodes.column_controls import NONE
from cabc_nodes.controls import Form, Json

S = TypeVar("S", bound=SelectionSettings)


def possible_kinds(settings: SelectionSettings, target_type: knext.KnimeType) -> list[Kind]:
    """One kind, or two where numbers may turn out to be classes or measurements."""
    if settings.outcome != "auto":
        return [KINDS[settings.outcome]]
    if settings.event is not None:
        return [SURVIVAL]
    return [CLASSES] if target_type in (knext.string(), knext.bool_()) else [CLASSES, CONTINUOUS]


def decided_by_event(spec: Spec, form: Form) -> list[Json]:
    """While the kind is automatic, a setting for one kind shows only if the event column agrees with that kind."""
    kinds = spec.when.get("outcome", ())
    if "auto" not in kinds or spec.kind == "column":  # the event column itself
        return []
    no_event = form.one_of("event", [NONE])
    agrees = no_event | {"schema": {"not": no_event["schema"]}} if SURVIVAL.name in kinds else no_event
    return [{"type": "OR", "conditions": [form.one_of("outcome", [kind for kind in kinds if kind != "auto"]), agrees]}]


def without_other_kinds(settings: S) -> S:
    """With defaults in place of what the dialog hides, because it was set for another kind of outcome."""
    kinds = {kind.name for kind in possible_kinds(settings, knext.double())}
    hidden = {
        name: spec.default
        for name, spec in settings.specs().items()
        if kinds.isdisjoint(spec.when.get("outcome", kinds))
    }
    return replace(settings, **hidden)
