"""How numbers, names and lists are written on the page and in its figures."""

from collections.abc import Mapping, Sequence
from typing import Any

Record = Mapping[str, Any]

# The figures of the validation table, each with its name and its meaning.
METRICS = {
    "auc": ("AUC", "the chance that a sample of the class scores above one outside it; 0.5 is chance, 1 perfect"),
    "balanced_accuracy": ("Balanced accuracy", "the share of each class that is called right, averaged over classes"),
    "sensitivity": ("Sensitivity", "the share of the class that is found"),
    "specificity": ("Specificity", "the share of the other samples that are not taken for it"),
    "precision": ("Positive predictive value", "the share of the calls for the class that are right"),
    "negative_predictive_value": ("Negative predictive value", "the share of the calls against it that are right"),
    "r2": ("R²", "the share of the outcome's variance that is predicted; 0 is chance, 1 perfect"),
    "rmse": ("RMSE", "the root mean squared error, in the outcome's unit"),
    "mae": ("MAE", "the mean absolute error, in the outcome's unit"),
    "c_index": ("Concordance", "the chance that of two samples the earlier event has the higher risk; 0.5 is chance"),
    "time_auc": ("Time-dependent AUC", "how well the risk tells those with an event by the horizon from the others"),
    "brier": ("Brier score", "the mean squared error of the predicted survival at the horizon; lower is better"),
    "hazard_ratio": ("Hazard ratio", "the rate of events in the high-risk group over that in the low-risk group"),
}


def amount(value: float, digits: int = 4) -> str:
    """A number of unknown size."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value:.{digits}g}"


def figure(value: float) -> str:
    """A score, an error or an effect: two decimals, unless it is very large or very small."""
    return f"{value:.2f}" if value == 0 or 0.005 <= abs(value) < 100 else amount(value, 2)


def score(value: float) -> str:
    """A score whose scale is about 0 to 1."""
    return f"{value:z.2f}"


def p_value(value: float) -> str:
    """A p to two digits, never 0."""
    return f"{value:.2g}" if value >= 1e-99 else "< 1e-99"


def percent(share: float) -> str:
    """Whole percents, but for a share that would then pass for none."""
    return "< 1%" if 0 < share < 0.005 else f"{share:.0%}"


def expected(count: float) -> str:
    """An expected number, which is never quite none."""
    return "< 0.1" if count < 0.1 else f"{count:,.{1 if count < 10 else 0}f}"


def first_of(entries: Sequence[Any], most: int) -> str:
    """The first entries of a list, and how many more there are."""
    more = f" and {len(entries) - most:,} more" if len(entries) > most else ""
    return ", ".join(map(str, entries[:most])) + more


def abridged(name: str, most: int = 300) -> str:
    """A name without its middle, if it is too long: names differ at their ends."""
    return name if len(name) <= most else f"{name[: most // 2]}…{name[-(most // 2) :]}"


def capitalised(words: str) -> str:
    """With the first letter in upper case, and the others as they are."""
    return words[:1].upper() + words[1:]
