"""The validation as tables, figures and words."""

from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from cabc_backend.outcomes.class_performance import ROC_GRID, Estimate
from cabc_backend.outcomes.metric_names import METRICS
from cabc_backend.results.columns import plain, table_of_rows
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.validation.nested import ALL_FEATURES, HOLDOUT_SHARE, PANEL, Validation

_MODELS = {PANEL: "panel", ALL_FEATURES: "all features"}
_WITH_INTERVAL = ("auc", "balanced_accuracy", "accuracy")


def with_interval(metric: str, estimate: Estimate) -> dict[str, Any]:
    """An estimate under the three names that tables and summaries give it."""
    return dict(zip((metric, f"{metric}_low", f"{metric}_high"), map(plain, estimate), strict=True))


def tables(
    schemas: Mapping[str, pa.Schema], validation: Validation | None, classes: Sequence[str]
) -> dict[str, pa.Table]:
    """The validation and ROC tables; without a validation they have no rows."""
    rows, points = [], []
    if validation is not None:
        performance = validation.performance
        for model, name in _MODELS.items():
            for label, class_name in [(None, None), *enumerate(classes)]:
                row = {metric: performance.mean(model, metric, label) for metric in METRICS}
                for metric in _WITH_INTERVAL:
                    row |= with_interval(metric, validation.estimate(model, metric, label))
                counts = {
                    "n_subjects": performance.n_subjects(label),
                    "n_undefined": performance.n_undefined(label),
                }
                rows.append({"model": name, "class": class_name, **row, **counts})
            for label in range(len(classes) == 2, len(classes)):
                points += [
                    {
                        "model": name,
                        "class": classes[label],
                        "false_positive_rate": false,
                        "true_positive_rate": true,
                    }
                    for false, true in zip([0.0, *ROC_GRID], [0.0, *performance.roc(model, label)], strict=True)
                ]
    return {
        "validation": table_of_rows(schemas["validation"], rows),
        "roc": table_of_rows(schemas["roc"], points),
    }


def figures(validation: Validation | None, settings: SelectionSettings) -> dict[str, Any]:
    """The summary's headline figures and its verdict."""
    result: dict[str, Any] = {}
    for metric in ("auc", "balanced_accuracy"):
        estimate, baseline = Estimate(*[float("nan")] * 3), None
        if validation is not None:
            estimate = validation.estimate(PANEL, metric)
            baseline = plain(validation.performance.mean(ALL_FEATURES, metric))
        result |= {**with_interval(metric, estimate), f"baseline_{metric}": baseline}
    result["better_than_chance"] = None if validation is None else bool(validation.better_than_chance)
    result["permutation_p"] = None if validation is None else plain(validation.permutation_p)
    result["validation_scheme"] = None if validation is None else _scheme(validation, settings)
    return result | {"verdict": _verdict(result)}


def warnings(validation: Validation | None, figures: Mapping[str, Any]) -> list[str]:
    """The verdict if it is bad, and folds that gave no AUC."""
    if validation is None:
        return []
    found = [] if figures["better_than_chance"] else [figures["verdict"]]
    if n_undefined := validation.performance.n_undefined():
        found.append(
            f"{n_undefined} of the {len(validation.pairs)} validation folds lacked a class among their test "
            "rows; the figures that need it come from the other folds."
        )
    return found


def method(validation: Validation | None, settings: SelectionSettings) -> str:
    """The validation for a methods paragraph."""
    if validation is None:
        return "The selection was not validated."
    text = (
        f"The panel comes from all samples. Its performance was estimated by {_scheme(validation, settings)}: "
        "the whole selection was run again on the training samples alone, and a class-balanced model of its "
        "panel was tested on the others. Intervals rest on the number of subjects"
    )
    text += " and allow for the variance that cross-validation and selection add." if len(validation.pairs) > 1 else "."
    if settings.subject is not None:
        text += f" All splits kept the rows of each '{settings.subject}' together."
    if settings.permutations:
        text += f" The validation was repeated with {settings.permutations:,} permutations of the labels."
    return text


def _scheme(validation: Validation, settings: SelectionSettings) -> str:
    if settings.site is not None:
        return f"leaving out each of {len(validation.pairs)} sites in turn"
    if settings.validation == "holdout":
        return f"a {HOLDOUT_SHARE:.0%} hold-out"
    return f"{len(validation.pairs)}-fold nested cross-validation"


def _verdict(figures: Mapping[str, Any]) -> str:
    if figures["better_than_chance"] is None:
        return "Not validated: nothing here shows whether this panel beats chance."
    if figures["auc"] is None:
        evidence = "no validation fold could compare all classes"
    else:
        evidence = "held-out AUC {auc:.2f}, 95% interval {auc_low:.2f} to {auc_high:.2f}".format_map(figures)
    if figures["permutation_p"] is not None:
        evidence += f", permutation p = {figures['permutation_p']:.2g}"
    if figures["better_than_chance"]:
        return f"The selection is better than chance ({evidence})."
    return f"The selection is not shown to be better than chance ({evidence}). Its panel may be noise."
