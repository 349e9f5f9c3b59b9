"""What a selection tells its reader: the verdict, the warnings on the validation, and the methods text."""

from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np

from cabc_backend.models.choice import FEWEST_FOREST_ROWS, FOREST, PLAIN_RIDGE
from cabc_backend.models.panel_model import PanelModel
from cabc_backend.outcomes.kinds import Kind
from cabc_backend.outcomes.samples import Samples
from cabc_backend.preprocess.normalise import Normaliser
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.tables.design import Design
from cabc_backend.tables.names import counted, listed
from cabc_backend.validation.false_discoveries import DRAWS
from cabc_backend.validation.figures import Validation
from cabc_backend.validation.nested import HOLDOUT_SHARE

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
    n_rejected: int,
) -> str:
    """All that a reader must know: against what the panel was tested, how it did, and what speaks against it.

    `n_rejected` is the number of features that the false discovery rate took from the panel.
    """
    kind, n_new = design.samples.outcome.kind, summary["n_selected"] - len(known)
    if design.inseparable:
        return (
            f"The outcome and {_joined(design.inseparable)} cannot be told apart: hardly any samples that are alike in "
            "the one differ in the other. No figure could show that the panel measures the outcome, so there is none, "
            "and the panel may be an artefact."
        )
    if not n_new and n_rejected:
        but = " but for the known predictors" if known else ""
        return f"No feature passes the false discovery rate, so the panel is empty{but}."
    if not n_new:
        return "The panel has only the known predictors, so it adds nothing to them."
    if validation is None:
        return "Not validated: nothing here shows whether this panel beats chance."
    sentences, is_real = [_outcome_of_test(summary, kind, design, known)], summary["better_than_chance"]
    if is_real and validation.added_value.low < _NARROW * validation.added_value.value:
        sentences.append("The margin is narrow.")
    if is_real and (leaks := [name for name in summary["panel"] if name in suspects]):
        sentences.append(f"But {listed(leaks)} in the panel may give the outcome away; rule out a leak first.")
    sentences += _reservations(summary, design, validation)
    if is_real and (n_false := round(summary["expected_false"] or 0)):
        sentences.append(f"About {n_false:,} of its {counted(n_new, 'feature')} may be there by luck.")
    return " ".join(sentences)


def _outcome_of_test(summary: Mapping[str, Any], kind: Kind, design: Design, known: Sequence[str]) -> str:
    adjusted = f", adjusted for {_joined(design.adjusted)}" if design.adjusted else ""
    if summary["score"] is None:
        return f"The selection is not shown to be better than chance{adjusted}: no validation fold gave a figure."
    interval = "95% interval {score_low:.2f} to {score_high:.2f}".format_map(summary)
    evidence = f"held-out {kind.label} {summary['score']:.2f}"
    if known:
        evidence += (
            " with the panel and {null_score:.2f} without; added value {added_value:+.3f}, "
            "95% interval {added_value_low:+.3f} to {added_value_high:+.3f}"
        ).format_map(summary)
    else:
        evidence += f", {interval}"
    if summary["permutation_p"] is not None:
        evidence += f", permutation p = {summary['permutation_p']:.2g}"
    if summary["better_than_chance"]:
        claim = f"adds to {listed(known)}" if known else "is better than chance"
        return f"The selection {claim}{adjusted} ({evidence})."
    claim = f"add to {listed(known)}" if known else "be better than chance"
    reason = ""
    if known and summary["permutation_p"] is None and summary["added_value_low"] > 0:
        reason = f", since even together they are not shown to beat chance ({interval})"
    return f"The selection is not shown to {claim}{adjusted} ({evidence}){reason}. Its panel may be noise."


def _reservations(summary: Mapping[str, Any], design: Design, validation: Validation) -> list[str]:
    """Few compared samples, an unstable panel, or one far behind all features."""
    sentences, kind = [], design.samples.outcome.kind
    n_compared, n_tested = validation.panel.n_compared(), len(np.unique(validation.panel.held_out.rows))
    if design.adjusted and n_compared < _FEW_COMPARED * n_tested:
        sentences.append(
            f"That figure rests on {n_compared:,} of the {n_tested:,} samples tested, since the others had no "
            "like sample with another outcome."
        )
    stability = summary["stability"]
    if stability is not None and stability < _UNSTABLE:
        sentences.append(
            f"The panel is unstable: other samples would give mostly other features (stability {stability:.2f})."
        )
    lag = validation.lag_behind_baseline()
    is_behind = lag.value > _FAR_BEHIND or (lag.value > _BEHIND and lag.low > 0)
    if is_behind and validation.baseline.estimate().low > kind.chance:
        sentences.append(
            f"It is clearly worse than a model of all features, whose {kind.label} is {summary['baseline_score']:.2f}."
        )
    return sentences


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
        samples = design.samples
        has_numbers = samples.covariates is not None and len(samples.covariates.numbers) > 0
        for_numbers = f", and {samples.outcome.kind.adjustment}" if has_numbers else ""
        sentences.append(
            f"Selection and models were adjusted for {_joined(design.adjusted)}, through the residuals of a null "
            f"model. Held-out samples were compared within the levels of such covariates{for_numbers}."
        )
    return sentences


def delivery(
    model: PanelModel,
    samples: Samples,
    settings: SelectionSettings,
    validation: Validation | None,
    kinds: Sequence[str],
) -> list[str]:
    """The q-values, the model, which was chosen among `kinds`, and the validation, for the methods text."""
    limit = ""
    if settings.false_discovery_rate is not None:
        limit = f", and only those up to {settings.false_discovery_rate:g} were kept"
    scale = "standardised values" if model.kind == PLAIN_RIDGE else "normal scores"
    described = "random forest" if model.kind == FOREST else f"{samples.outcome.kind.regression} on {scale}"
    if len(kinds) > 1 and model.panel:
        described += f", chosen among {len(kinds)} kinds by cross-validation"
        if FOREST in kinds and len(samples.subjects) < FEWEST_FOREST_ROWS:
            described += " (with so few samples, a forest competes only if two features interact)"
    is_nested = validation is not None and len(validation.folds) > 1
    source = "cross-validation of the finished panel, which is optimistic"
    if is_nested:
        source = "the held-out scores of the validation"
    sentences = [
        f"q-values come from {DRAWS} draws of row-shuffled decoys that competed in forward ridge selection{limit}.",
        f"The model is a {described}, and calibrated on {source}.",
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
