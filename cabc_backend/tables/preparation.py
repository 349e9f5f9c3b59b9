"""Which features are normalised, and which have their gaps filled low. The outcome has no say in either."""

import re
from collections.abc import Sequence

import numpy as np

from cabc_backend.preprocess import counts
from cabc_backend.preprocess.impute import lie_below_detection
from cabc_backend.preprocess.normalise import Read
from cabc_backend.preprocess.prepare import Normalisation
from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.methods import MethodSettings
from cabc_backend.tables.names import folded, places_with

_CLINICAL_WORD = "age|sex|gender|bmi|weight|height|stage|grade|smoker|smoking|years"
_CLINICAL_NAME = re.compile(rf"(.*[ _.-])?({_CLINICAL_WORD})([ _.(-].*)?")


def assayed(features: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """The features without those whose name is that of a clinical variable."""
    clinical = [place for place in places_with(names, _CLINICAL_WORD) if _CLINICAL_NAME.fullmatch(folded(names[place]))]
    return np.setdiff1d(features, clinical, assume_unique=True)


def choose_normalisation(
    read: Read, features: np.ndarray, n_rows: int, settings: MethodSettings
) -> Normalisation | None:
    """What the setting `normalisation` means for these features, if anything."""
    name = settings.normalisation
    if name == "none" or (name == "auto" and not finds_counts(read, features, n_rows, settings)):
        return None
    amounts = counts.amounts_among(read, features, n_rows, are_counts=name == "auto")
    if name != "auto" and 2 * len(amounts) <= len(features):
        raise InputError(
            f"The normalisation {name!r} needs values from 0 up, and most features have negative ones; "
            "they may be normalised already, so set it to none."
        )
    if name in ("auto", "counts"):
        name, amounts = "counts", counts.following_depth(read, amounts, n_rows)
    return Normalisation(name, amounts) if len(amounts) else None


def finds_counts(read: Read, features: np.ndarray, n_rows: int, settings: MethodSettings) -> bool:
    """Whether the protocol looks for raw counts, and these are some."""
    return settings.options.guesses_preprocessing and counts.look_like_counts(read, features, n_rows)


def fills_low(read: Read, features: np.ndarray, n_rows: int, settings: MethodSettings) -> bool:
    """What the setting `missing_values` means for these features."""
    if settings.missing_values != "auto":
        return settings.missing_values == "lowest"
    return settings.options.guesses_preprocessing and lie_below_detection(read(counts.evenly_spaced(features, n_rows)))
