"""What a selection tells its reader: the verdict, the warnings on the validation, and the methods text."""

from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np

from cabc_backend.models.choice import FOREST, PLAIN_RIDGE
from cabc_backend.models.panel_model import PanelModel
from cabc_backend.outcomes.kinds import Kind
from cabc_backend.preprocess.normalise import Normaliser
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.tables.design import Design
from cabc_backend.tables.names import counted, listed
from cabc_backend.validation.false_discoveries import DRAWS
from cabc_backend.validation.nested import HOLDOUT_SHARE, Validation

_FEW_COMPARED = 0.75
_NARROW = 0.1  # of the added value; a lower limit under this could have fallen either way
_UNSTABLE = 0.25  # of Nogueira's index
_FAR_BEHIND, _BEHIND = 0.08, 0.03  # all features' lead that is worth a word: in any case, and if it is significant
_NORMALISATIONS = {
    "median of ratios": "divided by DESeq2's median-of-ratios size factors, and taken as log2(1 + x)",
    "total": "scaled to the geometric mean of the library sizes, and taken as log2(1 + x)",
    "clr": "taken as centred log-ratios to the base 2, with a pseudocount of {:.3g}",
    "log": "taken as log2(x + {:.3g})",
}


def _joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def scheme(validation: Validation, settings: SelectionSettings) -> str:
    """How the rows were split."""
    n_folds, n_repeats = len(validation.repeats[0]), len(validation.repeats)
    if settings.site is not None:
        return f"leaving out each of {n_folds} sites in turn"
    if settings.validation == "holdout":
        return f"a {HOLDOUT_SHARE:.0%} hold-out"
    repeats = f", repeated {n_repeats} times" if n_repeats > 1 else ""
    return f"{n_folds}-fold nested cross-validation{repeats}"


def verdict(
    summary: Mapping[str, Any],
    design: Design,
    known: Sequence[str],
    suspects: Container[str],
    validation: Validation | None,
) -> str:
    """All that a reader must know: against what the panel was tested, how it did, and what speaks against it."""
    kind = design.samples.outcome.kind
    if design.inseparable:
        return (
            f"The outcome and {_joined(design.inseparable)} cannot be told apart: hardly any samples that are alike in "
            "the one differ in the other. No figure could show that the panel measures the outcome, so there is none, "
            "and the panel may be an artefact."
        )
    if summary["n_selected"] == len(known):
        return "No feature passes the false discovery rate, so the panel is empty" + (
            " but for the known predictors." if known else "."
        )
    if validation is None:
        return "Not validated: nothing here shows whether this panel beats chance."
    sentences = [_outcome_of_test(summary, kind, design, known)]
    if summary["better_than_chance"] and validation.added_value.low < _NARROW * validation.added_value.value:
        sentences.append("The margin is narrow.")
    if summary["better_than_chance"] and (leaks := [name for name in summary["panel"] if name in suspects]):
        sentences.append(f"But {listed(leaks)} in the panel may give the outcome away; rule out a leak first.")
    n_compared = validation.panel.n_compared()
    if design.adjusted and n_compared < _FEW_COMPARED * summary["n_samples"]:
        sentences.append(
            f"That figure rests on {n_compared:,} of the {summary['n_samples']:,} samples, since the others had no "
            "like sample with another outcome."
        )
    stability = summary["stability"]
    if stability is not None and stability < _UNSTABLE:
        sentences.append(
            f"The panel is unstable: other samples would give mostly other features (stability {stability:.2f})."
        )
    lag = validation.lag_behind_baseline()
    if validation.baseline.estimate().low > kind.chance and (
        lag.value > _FAR_BEHIND or (lag.value > _BEHIND and lag.low > 0)
    ):
        sentences.append(
            f"It is clearly worse than a model of all features, whose {kind.label} is {summary['baseline_score']:.2f}."
        )
    if summary["better_than_chance"] and (n_false := round(summary["expected_false"] or 0)):
        sentences.append(
            f"About {n_false:,} of its {counted(summary['n_selected'] - len(known), 'feature')} may be there by luck."
        )
    return " ".join(sentences)


def _outcome_of_test(summary: Mapping[str, Any], kind: Kind, design: Design, known: Sequence[str]) -> str:
    adjusted = f", adjusted for {_joined(design.adjusted)}" if design.adjusted else ""
    if summary["score"] is None:
        return f"The selection is not shown to be better than chance{adjusted}: no validation fold gave a figure."
    evidence = f"held-out {kind.label} " + "{score:.2f}, 95% interval {score_low:.2f} to {score_high:.2f}".format_map(
        summary
    )
    if known:
        evidence = f"held-out {kind.label} " + (
            "{score:.2f} with the panel and {null_score:.2f} without; added value {added_value:+.3f}, "
            "95% interval {added_value_low:+.3f} to {added_value_high:+.3f}"
        ).format_map(summary)
    if summary["permutation_p"] is not None:
        evidence += f", permutation p = {summary['permutation_p']:.2g}"
    claim = f"add to {listed(known)}" if known else "be better than chance"
    if not summary["better_than_chance"]:
        return f"The selection is not shown to {claim}{adjusted} ({evidence}). Its panel may be noise."
    return f"The selection {f'adds to {listed(known)}' if known else 'is better than chance'}{adjusted} ({evidence})."


def fold_warnings(validation: Validation, settings: SelectionSettings) -> list[str]:
    """What did not go as the settings said."""
    found, n_folds, performance = [], len(validation.repeats[0]), validation.panel
    if settings.validation == "nested" and settings.site is None and n_folds < settings.outer_folds:
        found.append(f"The samples allow only {n_folds} validation folds, and not {settings.outer_folds}.")
    if n_undefined := int(np.isnan(performance.by_part(performance.held_out.folds)).sum()):
        found.append(
            f"{n_undefined} of the {len(validation.folds)} validation folds had no samples to compare among their test "
            "rows; the figures that need them come from the other folds."
        )
    return found


def preparation(design: Design, normaliser: Normaliser | None, has_gaps: bool, known: Sequence[str]) -> list[str]:
    """Normalisation, gaps and the null model, for the methods text."""
    sentences = []
    if normaliser is not None:
        how = _NORMALISATIONS[normaliser.method].format(normaliser.pseudocount)
        sentences.append(f"The values of {counted(len(normaliser.features), 'feature')} were {how}.")
    if has_gaps:
        filling = "median" if design.samples.fills_low is None else "lowest value"
        sentences.append(f"Missing values were filled with the feature's {filling} in the training samples.")
    if known:
        sentences.append(f"{listed(known, 20)} stood in every model, and features were selected for what they added.")
    if design.adjusted:
        weighted = (
            ", and weighted to balance the numeric ones"
            if len(design.samples.covariates_of(np.arange(1)).numbers)
            else ""
        )
        sentences.append(
            f"Selection and models were adjusted for {_joined(design.adjusted)}, through the residuals of a null "
            f"model. Held-out samples were compared within the levels of such covariates{weighted}."
        )
    return sentences


def delivery(
    model: PanelModel, kind: Kind, settings: SelectionSettings, validation: Validation | None, n_kinds: int
) -> list[str]:
    """The q-values, the model and the validation, for the methods text."""
    limit = (
        ""
        if settings.false_discovery_rate is None
        else f", and only those up to {settings.false_discovery_rate:g} were kept"
    )
    scale = "standardised values" if model.kind == PLAIN_RIDGE else "normal scores"
    described = "random forest" if model.kind == FOREST else f"{kind.regression} on {scale}"
    chosen = f", chosen among {n_kinds} kinds by cross-validation" if n_kinds > 1 else ""
    is_nested = validation is not None and len(validation.folds) > 1
    source = (
        "the held-out scores of the validation"
        if is_nested
        else "cross-validation of the finished panel, which is optimistic"
    )
    sentences = [
        f"q-values come from {DRAWS} draws of row-shuffled decoys that competed in forward ridge selection{limit}.",
        f"The model is a {described}{chosen}, and calibrated on {source}.",
    ]
    if (cutoff := model.calibration.readout.summary().get("cutoff")) is not None:
        aim = f"a {settings.cutoff} of {settings.cutoff_level:.1%}"
        aim = "the best balanced accuracy" if settings.cutoff == "balanced" else aim
        sentences.append(f"Its cut-off, a probability of {cutoff:.3g}, was set for {aim}.")
    if settings.event is not None:
        sentences.append(f"Events were read from '{settings.event}', and the other times were censored.")
    if validation is None:
        return [*sentences, "The selection was not validated."]
    allowance = " and allow for the variance that cross-validation and selection add" if is_nested else ""
    sentences.append(
        f"Panel and model come from all samples. Their performance was estimated by {scheme(validation, settings)}: "
        "preprocessing, selection and the choice of the model were run again on the training samples alone, and "
        f"tested on the others. Intervals rest on the number of subjects{allowance}."
    )
    if settings.subject is not None:
        sentences.append(f"All splits kept the rows of each '{settings.subject}' together.")
    if settings.permutations:
        sentences.append(f"The validation was repeated with {settings.permutations:,} permutations of the outcome.")
    return sentences
