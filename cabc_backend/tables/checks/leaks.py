"""Features and ids that give the outcome away."""

from collections.abc import Mapping, Sequence
from math import lgamma, log
from typing import NamedTuple

import numpy as np

from cabc_backend.engine.ranks import mid_ranks
from cabc_backend.outcomes.classes import Classes
from cabc_backend.outcomes.samples import Samples, subjects_per_class
from cabc_backend.tables.checks import LOG_FALSE_ALARM
from cabc_backend.tables.columns import blocks, is_new
from cabc_backend.tables.matrix import Tick
from cabc_backend.tables.names import listed

_FIRST_ROWS = 8
_IN_STEP = 0.98  # a rank correlation that hardly any marker reaches
_PROBES, _NEARLY_IN_STEP = 64, 0.85  # a first look at so many rows spares most features their sorting


def separating(samples: Samples, tick: Tick) -> tuple[np.ndarray, np.ndarray]:
    """The features that tell every class from every other alone, and the log of the chance of that."""
    values, subjects, y = samples.values, samples.subjects, samples.outcome.strata
    n_classes = int(y.max()) + 1
    members = [np.flatnonzero(y == code) for code in range(n_classes)]
    most = subjects_per_class(y, subjects, n_classes)
    log_factorial = np.array([lgamma(n + 1) for n in range(most.sum() + 1)])
    log_chance = np.full(len(values), np.nan)
    for part in blocks(*values.shape):
        tick()
        by_class = [values[part].take(rows, axis=1) for rows in members]
        low = np.sort([np.fmin.reduce(block, axis=1) for block in by_class], axis=0)
        high = np.sort([np.fmax.reduce(block, axis=1) for block in by_class], axis=0)
        apart = np.logical_and.reduce(high[:-1] < low[1:])
        n_runs = np.full(len(apart), n_classes)
        # Categories have no order: it is enough that each of them belongs to one class.
        if len(texts := np.flatnonzero(samples.is_text[part])):
            n_runs[texts], apart[texts] = levels_and_purity(values[part][texts], y)
        counts = np.minimum([(~np.isnan(block[apart])).sum(axis=1) for block in by_class], most[:, None])
        # Of all the ways to deal the labels, at most n_classes ** n_runs give each run of values one class.
        log_ways = log_factorial[counts.sum(axis=0)] - log_factorial[counts].sum(axis=0)
        log_chance[part][apart] = n_runs[apart] * log(n_classes) - log_ways
    found = np.flatnonzero(~np.isnan(log_chance))
    return found, log_chance[found]


def separating_beyond_chance(samples: Samples, tick: Tick) -> np.ndarray:
    """The separating features that are more than the luckiest among so many."""
    values, y = samples.values, samples.outcome.strata
    n_classes = int(y.max()) + 1
    found, log_chance = separating(samples, tick)
    sure = log_chance + log(len(values)) < LOG_FALSE_ALARM
    # A copy of the outcome in a small table stands out only among the columns with as few values as it has.
    doubtful = ~sure & (log_chance < LOG_FALSE_ALARM)
    doubtful[doubtful] = levels_and_purity(values[found[doubtful]], y)[0] == n_classes
    if doubtful.any():
        n_coarse = 0
        for part in blocks(*values.shape):
            tick()
            n_coarse += int((levels_and_purity(values[part], y)[0] <= n_classes).sum())
        sure |= doubtful & (log_chance + log(n_coarse) < LOG_FALSE_ALARM)
    return found[sure]


def levels_and_purity(block: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per feature, the number of distinct values but NaN, and whether each value occurs in one class only."""
    order = np.argsort(block, axis=1)
    new = is_new(ordered := np.take_along_axis(block, order, axis=1))  # every NaN counts as new
    return (new & ~np.isnan(ordered)).sum(axis=1), ~(~new & is_new(y[order])).any(axis=1)


def marking_one_class(samples: Samples, tick: Tick) -> dict[int, int]:
    """The features that have one value, or categories, for one class and for no other, each with that class.

    A mere threshold does not count here: among several classes, good markers of a single one are usual.
    """
    values, y = samples.values, samples.outcome.strata
    n_classes = int(y.max()) + 1
    sizes = subjects_per_class(y, samples.subjects, n_classes).tolist()
    found: dict[int, int] = {}
    for code, size in enumerate(sizes):
        tick()
        inside = y == code
        first, last = np.flatnonzero(inside)[[0, -1]]
        log_ways = lgamma(sum(sizes) + 1) - lgamma(size + 1) - lgamma(sum(sizes) - size + 1)
        # As many runs of values as can keep to one side each by luck, in one of all the features and classes.
        most_runs = (LOG_FALSE_ALARM + log_ways - log(len(values) * n_classes)) / log(2)
        likely = np.flatnonzero(samples.is_text | (values[:, first] == values[:, last]))
        for part in blocks(len(likely), len(y)):
            tick()
            places = likely[part]
            block = values[places]
            marks = ((block == block[:, [first]]) == inside).all(axis=1) & (most_runs > 1)
            if len(texts := np.flatnonzero(samples.is_text[places])):
                n_runs, pure = levels_and_purity(block[texts], inside)
                marks[texts] = pure & (n_runs < most_runs)
            found |= dict.fromkeys(places[marks].tolist(), code)
    return found


def confined_to_one_class(samples: Samples, tick: Tick) -> dict[int, tuple[int, int]]:
    """The flags and categories with a value that only one class has, too often for chance: that class, and how often.

    A drug that only patients take is such a flag.
    """
    values, y, subjects = samples.values, samples.outcome.strata, samples.subjects
    tops = np.sort(values[:, :_FIRST_ROWS], axis=1)
    likely = np.flatnonzero(samples.is_text | ((is_new(tops) & ~np.isnan(tops)).sum(axis=1) <= 2))
    log_shares, rows_per_subject = np.log(np.bincount(y) / len(y)), len(y) / (subjects.max() + 1)
    found, n_tests = {}, 0
    for part in blocks(len(likely), len(y)):
        tick()
        block = values[likely[part]]
        low, high = np.fmin.reduce(block, axis=1)[:, None], np.fmax.reduce(block, axis=1)[:, None]
        is_flag = ((block == low) | (block == high) | np.isnan(block)).all(axis=1)
        places = likely[part][is_flag | samples.is_text[likely[part]]]
        order = np.argsort(values[places], axis=1)
        ordered = np.take_along_axis(values[places], order, axis=1)
        starts = np.flatnonzero(is_new(ordered))  # of each value of each feature; every NaN stands alone
        sizes, classes = np.diff(starts, append=ordered.size), y[order].ravel()
        is_pure = np.minimum.reduceat(classes, starts) == np.maximum.reduceat(classes, starts)
        log_chance = np.where(is_pure, sizes / rows_per_subject * log_shares[classes[starts]], 0)
        n_tests += int((sizes > 1).sum()) * len(log_shares)
        for run in np.flatnonzero(log_chance < LOG_FALSE_ALARM).tolist():
            found[log_chance[run], places[starts[run] // len(y)]] = int(classes[starts[run]]), int(sizes[run])
    return {
        int(place): found[chance, place]
        for chance, place in sorted(found, reverse=True)  # so a feature's least likely value stands
        if chance + log(n_tests) < LOG_FALSE_ALARM
    }


def in_step_with(samples: Samples, outcome: np.ndarray, tick: Tick) -> np.ndarray:
    """The numeric features that put the rows in nearly the order of `outcome`, or in its reverse, beyond chance."""
    ranks, found = mid_ranks(outcome[None].astype(np.float64))[0], []
    # By Fisher's z and a bound on the normal tail, it takes so many subjects to rule out chance.
    fewest = 3 + 2 * (log(max(len(samples.values), 1)) - LOG_FALSE_ALARM) / np.arctanh(_IN_STEP) ** 2
    probes = np.argsort(ranks, kind="stable")[:: -(-len(ranks) // _PROBES)]
    for part in blocks(len(samples.values), len(probes)):
        tick()
        block = samples.values[part][:, probes]
        gaps = np.isnan(block)
        own_ranks = np.where(gaps, np.nan, mid_ranks(np.where(gaps, np.inf, block)))
        likely = (np.abs(_correlations(own_ranks, ranks[probes])) > _NEARLY_IN_STEP) & ~samples.is_text[part]
        for place in (part.start + np.flatnonzero(likely)).tolist():
            known = ~np.isnan(samples.values[place])
            if len(np.unique(samples.subjects[known])) > fewest:
                own, other = mid_ranks(np.array([samples.values[place, known], ranks[known]]))
                if abs(_correlations(own[None], other)[0]) >= _IN_STEP:
                    found.append(place)
    return np.array(found, np.intp)


def _correlations(block: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Of each feature with `other`, over the rows that it has; 0 where either is constant."""
    known, x, y = ~np.isnan(block), np.nan_to_num(block).astype(np.float64), other - other.mean()
    n, sum_x, sum_y = np.maximum(known.sum(axis=1), 1), x.sum(axis=1), known @ y
    spreads = (np.square(x).sum(axis=1) - sum_x**2 / n) * (known @ y**2 - sum_y**2 / n)
    return (x @ y - sum_x * sum_y / n) / np.sqrt(np.where(spreads > 0, spreads, np.inf))


class Leaks(NamedTuple):
    """The candidates that may give the outcome away, and the sentences that say why."""

    suspects: list[int]
    warnings: list[str]


def find_leaks(samples: Samples, names: Sequence[str], ids: Mapping[str, np.ndarray], tick: Tick) -> Leaks:
    """Name the candidates, and the numeric `ids` and row numbers, that give the outcome away."""
    outcome, id_names = samples.outcome, list(ids)
    id_values = np.array(list(ids.values())).reshape(len(ids), len(samples.subjects))
    of_ids = samples._replace(values=id_values, is_text=np.zeros(len(ids), bool))
    if not isinstance(outcome, Classes):
        leaks = in_step_with(samples, outcome.observed, tick)
        if np.ptp(outcome.strata):
            leaks = np.union1d(leaks, separating_beyond_chance(samples, tick))
        drifting = [id_names[place] for place in in_step_with(of_ids, outcome.observed, tick)]
        warnings = _separation_warnings([names[place] for place in leaks], drifting, "predict", "the outcome")
        return Leaks(leaks.tolist(), warnings)

    all_classes = separating_beyond_chance(samples, tick).tolist()
    drifting = [id_names[place] for place in separating(of_ids, tick)[0]]
    warnings = _separation_warnings([names[place] for place in all_classes], drifting, "separate", "the classes")
    marking = marking_one_class(samples, tick) if len(outcome.labels) > 2 else {}
    marking = {place: code for place, code in marking.items() if place not in all_classes}
    for code in sorted(set(marking.values())):
        columns = [names[place] for place in marking if marking[place] == code]
        warnings.append(
            f"The class {outcome.labels[code]!r} is given away by {listed(columns, 10)} alone, which may "
            "be a leak. Exclude a column that is the outcome in disguise, or was measured after it."
        )
    confined, named = confined_to_one_class(samples, tick), {*all_classes, *marking}
    if places := [place for place in reversed(confined) if place not in named]:
        code, n_rows = confined[places[0]]
        others = f" Likewise {listed([names[place] for place in places[1:]])}." if len(places) > 1 else ""
        warnings.append(
            f"All {n_rows:,} rows with a certain value of {names[places[0]]!r} are of the class "
            f"{outcome.labels[code]!r}.{others} If such a column follows from the outcome, as a treatment does, it is "
            "a leak: exclude it, or name it in adjust_for (Adjust for) so that its effects do not count either."
        )
    return Leaks([*named, *places], warnings)


def _separation_warnings(features: Sequence[str], ids: Sequence[str], verb: str, what: str) -> list[str]:
    warnings = []
    if features:
        do, which = (f"{verb}s", "it is") if len(features) == 1 else (f"each {verb}", "any of them is")
        warnings.append(
            f"{listed(features, 10)} {do} {what} alone. If {which} the outcome in disguise, "
            "or was measured after it, exclude it."
        )
    if ids:
        warnings.append(
            f"The id or row number {listed(ids)} {verb}s {what} alone and was left out. "
            "If the samples were measured in that order, a drift can pass for an effect."
        )
    return warnings
