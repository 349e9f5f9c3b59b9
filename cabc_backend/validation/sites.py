"""Whether a study's sites allow leaving out one at a time."""

import numpy as np

from cabc_backend.outcomes import splits
from cabc_backend.outcomes.samples import Samples
from cabc_backend.runtime.errors import InputError

_FEWEST_TRAINING = 3


def check_sites(samples: Samples, sites: np.ndarray, column: str) -> None:
    """Refuse sites that leave a class or the events nothing to train on, or never test a class against another."""
    pairs = splits.leave_one_site_out(samples, sites)
    trained = np.min([splits.subject_counts(samples, train) for train, _ in pairs], axis=0)
    tested = np.array([splits.subject_counts(samples, test) > 0 for _, test in pairs])
    compared = tested[tested.sum(axis=1) > 1].any(axis=0) | (samples.outcome.class_codes is None)
    faults = [
        f"{name} has no site in common with another class"
        for code, name in samples.outcome.essential_strata().items()
        if not compared[code]
    ]
    faults += [
        f"{name} has fewer than {_FEWEST_TRAINING} subjects once a site is left out"
        for code, name in samples.outcome.essential_strata().items()
        if trained[code] < _FEWEST_TRAINING
    ]
    if min(len(train) for train, _ in pairs) < 2 * _FEWEST_TRAINING:
        faults.append("too few samples are left to train on")
    if faults:
        raise InputError(f"With the sites in '{column}', {faults[0]}; merge sites or unset the site column.")
