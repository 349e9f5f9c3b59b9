"""What a prediction tells its reader: the verdict and the methods text."""

from collections.abc import Mapping, Sequence
from typing import Any

from cabc_backend.outcomes.performance import Record
from cabc_backend.prediction.locked import LockedModel
from cabc_backend.tables.design import DEPTH
from cabc_backend.tables.names import counted, listed

_INTERCEPTS = {
    "classes": "that of a logistic regression with the predicted log odds as an offset",
    "continuous": "the mean of observed minus predicted",
    "survival": "the logarithm of observed over expected events",
}
_PREDICTED = {"classes": "probabilities", "continuous": "values", "survival": "risks"}
_NO_FIGURE = {
    "classes": "they are all of one class",
    "continuous": "their outcome does not vary",
    "survival": "no event comes before another sample's time",
}
_MOSTLY = 0.8
_WORSE = 0.05  # than in training, for it to be worth a word


def verdict(
    summary: Mapping[str, Any], model: LockedModel, known: Sequence[str], overall: Record, doubts: Sequence[str]
) -> str:
    """All that a reader must know.

    `known` are the known predictors that the cohort has. `overall` is the first row of the validation table, if any.
    """
    sentences = [*doubts]
    if not model.panel:
        sentences.append("The panel is empty, so all samples get the same prediction.")
    if summary["n_validated"]:
        sentences += _discrimination(summary, model, known)
        sentences += [*_at_cutoff(summary, overall), *_calibration(summary, model)]
    else:
        sentences.append(f"Predicted {model.training.target!r} for {counted(summary['n_samples'], 'sample')}.")
        sentences.append("No new sample has a known outcome, so nothing here shows how good the predictions are.")
        sentences.append(f"The run that made the model said: {model.training.verdict}")
    if summary["n_in_training"]:
        sentences.append(
            f"The training table had {summary['n_in_training']:,} of the {counted(summary['n_samples'], 'sample')}; "
            "their predictions are too good, and no figure counts them."
        )
    return " ".join(sentences)


def _with_interval(figures: Mapping[str, Any], name: str, form: str = ".2f") -> str:
    value, low, high = (figures[f"{name}{end}"] for end in ("", "_low", "_high"))
    return f"{value:{form}}" + ("" if low is None else f", 95% interval {low:{form}} to {high:{form}}")


def _samples(summary: Mapping[str, Any]) -> str:
    samples = counted(summary["n_validated"], "new sample")
    if summary["n_subjects"] < summary["n_validated"]:
        return f"{samples} of {counted(summary['n_subjects'], 'subject')}"
    return samples


def _discrimination(summary: Mapping[str, Any], model: LockedModel, known: Sequence[str]) -> list[str]:
    kind, trained = model.kind, summary["training_score"]
    if summary["score"] is None:
        return [f"The outcomes of {_samples(summary)} give no {kind.label}: {_NO_FIGURE[kind.name]}."]
    rival = "chance" if summary["added_value"] is None else f"{listed(known)} alone"
    claim = f"is better than {rival}" if summary["better_than_chance"] else f"is not shown to be better than {rival}"
    sentences = [f"In {_samples(summary)}, the locked model {claim} ({kind.label} {_with_interval(summary, 'score')})."]
    if trained is not None and summary["score_high"] < trained and summary["score"] < trained - _WORSE:
        sentences.append(f"That is clearly less than its held-out {trained:.2f} in training.")
    elif trained is not None:
        sentences.append(f"In training, its held-out figure was {trained:.2f}.")
    if summary["adjusted_score"] is not None:
        adjusted = _with_interval(summary, "adjusted_score")
        sentences.append(f"Among samples that are alike in {_confounders(summary)}, the {kind.label} is {adjusted}.")
    elif summary["adjusted_for"]:
        sentences.append(
            f"Here the outcome and {_confounders(summary)} cannot be told apart, so the figure may be an artefact."
        )
    if summary["added_value"] is not None:
        sentences.append(
            f"Fitted to these samples, the known predictors alone reach {summary['null_score']:.2f}, so the added "
            f"value is {_with_interval(summary, 'added_value', '+.3f')}."
        )
    return sentences


def _confounders(summary: Mapping[str, Any]) -> str:
    return " and ".join(name if name == DEPTH else repr(name) for name in summary["adjusted_for"])


def unrecognisable(n_recognisable: int, model: LockedModel) -> list[str]:
    """A warning if training samples could be in the table unnoticed."""
    n_rows = model.training.n_samples
    if n_recognisable >= _MOSTLY * n_rows or not model.panel:
        return []
    return [
        f"Only {n_recognisable:,} of the {n_rows:,} training samples have values rare enough to be recognised in this "
        "table. Make sure that it has none of the others, or the figures are too good."
    ]


def shared_subjects(n_shared: int, column: str) -> str:
    """For ids that may or may not stand for the same people in both tables."""
    return (
        f"About {n_shared:,} of the ids in {column!r} were also in the training table. If they stand for the same "
        "subjects, the figures are too good; remove those rows."
    )


def _at_cutoff(summary: Mapping[str, Any], overall: Record) -> list[str]:
    if summary.get("cutoff") is None:
        return []
    shares = " and ".join(
        f"{name} is {overall[name]:.2f} ({overall[f'{name}_low']:.2f} to {overall[f'{name}_high']:.2f})"
        for name in ("sensitivity", "specificity")
        if overall[name] is not None
    )
    return [f"At the locked cut-off of {summary['cutoff']:.2f}, {shares}."]


def _calibration(summary: Mapping[str, Any], model: LockedModel) -> list[str]:
    faults = []
    has_slope = summary["calibration_slope_low"] is not None and summary["better_than_chance"]
    if has_slope:
        slope = f"calibration slope {_with_interval(summary, 'calibration_slope')}"
        if summary["calibration_slope_high"] < 1:
            faults.append(f"too extreme ({slope})")
        elif summary["calibration_slope_low"] > 1:
            faults.append(f"too cautious ({slope})")
    if summary["calibration_intercept_low"] is not None:
        intercept = f"calibration intercept {_with_interval(summary, 'calibration_intercept', '+.3g')}"
        if summary["calibration_intercept_high"] < 0:
            faults.append(f"too high as a whole ({intercept})")
        elif summary["calibration_intercept_low"] > 0:
            faults.append(f"too low as a whole ({intercept})")
    predicted = f"predicted {_PREDICTED[model.kind.name]}"
    if faults:
        return [f"For this cohort, the {predicted} are {' and '.join(faults)}."]
    if not has_slope:
        return []
    return [f"The {predicted} show no clear miscalibration (slope {_with_interval(summary, 'calibration_slope')})."]


def method(summary: Mapping[str, Any], model: LockedModel, known: Sequence[str], subject: str | None) -> str:
    """What was done, for a methods section."""
    training, kind = model.training, model.kind
    sentences = [
        f"A model of {training.target!r} ({summary['model']}; {counted(len(model.panel), 'feature')}), trained on "
        f"{counted(training.n_samples, 'sample')}, was locked with its preprocessing and calibration, and applied to "
        f"{counted(summary['n_samples'], 'sample')} without refitting."
    ]
    if (normaliser := model.panel_model.normaliser) is not None:
        sentences.append(f"Raw values were normalised sample by sample as in training ({normaliser.method}).")
    if summary["standardised"]:
        sentences.append(
            "Each measured feature was then mapped by its ranks in this cohort onto its training quantiles, which "
            "used no outcome."
        )
    if summary["n_in_training"]:
        sentences.append(
            f"Hashes of their values showed {counted(summary['n_in_training'], 'sample')} to be from the training "
            "table. These and other samples of their subjects were left out of all figures."
        )
    if summary["n_validated"]:
        units = f"subjects ({subject!r})" if subject else "samples"
        sentences.append(
            f"Performance was measured in {_samples(summary)} with a known outcome, by {kind.label} with a 95% "
            f"interval that rests on the number of {units}. The calibration slope is that of a regression of the "
            f"outcome on the model's score, and the intercept is {_INTERCEPTS[kind.name]}. "
            "Both have sandwich intervals."
        )
    if summary["adjusted_for"]:
        sentences.append(f"The {kind.label} was also measured among samples that are alike in {_confounders(summary)}.")
    if summary["added_value"] is not None:
        sentences.append(
            f"The added value is the lead over a ridge regression on {listed(known)}, which was fitted to the "
            "same samples and so is favoured."
        )
    return " ".join(sentences)
