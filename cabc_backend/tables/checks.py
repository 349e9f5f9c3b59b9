"""Signs that a table will give a result that is too good, each as a warning that names the columns.

A check that could fire by chance allows for the number of columns that it looked at, so that it does so
in at most about one table of 500. For an outcome that has no classes, its strata take their place.
"""

from collections.abc import Mapping, Sequence
from math import lgamma, log
from typing import NamedTuple

import numpy as np

from cabc_backend.engine.ranks import mid_ranks
from cabc_backend.outcomes.classes import Classes
from cabc_backend.outcomes.samples import Samples, subjects_per_class
from cabc_backend.tables.categories import MISSING_CATEGORY
from cabc_backend.tables.columns import blocks, by_first_appearance, is_new
from cabc_backend.tables.matrix import Tick
from cabc_backend.tables.names import counted, listed

_LOG_FALSE_ALARM = log(1 / 500)
_FIRST_FEATURES, _FIRST_ROWS = 8, 8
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
    sure = log_chance + log(len(values)) < _LOG_FALSE_ALARM
    # A copy of the outcome in a small table stands out only among the columns with as few values as it has.
    doubtful = ~sure & (log_chance < _LOG_FALSE_ALARM)
    doubtful[doubtful] = levels_and_purity(values[found[doubtful]], y)[0] == n_classes
    if doubtful.any():
        n_coarse = 0
        for part in blocks(*values.shape):
            tick()
            n_coarse += int((levels_and_purity(values[part], y)[0] <= n_classes).sum())
        sure |= doubtful & (log_chance + log(n_coarse) < _LOG_FALSE_ALARM)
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
        most_runs = (_LOG_FALSE_ALARM + log_ways - log(len(values) * n_classes)) / log(2)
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
        for run in np.flatnonzero(log_chance < _LOG_FALSE_ALARM).tolist():
            found[log_chance[run], places[starts[run] // len(y)]] = int(classes[starts[run]]), int(sizes[run])
    return {
        int(place): found[chance, place]
        for chance, place in sorted(found, reverse=True)  # so a feature's least likely value stands
        if chance + log(n_tests) < _LOG_FALSE_ALARM
    }


def in_step_with(samples: Samples, outcome: np.ndarray, tick: Tick) -> np.ndarray:
    """The numeric features that put the rows in nearly the order of `outcome`, or in its reverse, beyond chance."""
    ranks, found = mid_ranks(outcome[None].astype(np.float64))[0], []
    # By Fisher's z and a bound on the normal tail, it takes so many subjects to rule out chance.
    fewest = 3 + 2 * (log(max(len(samples.values), 1)) - _LOG_FALSE_ALARM) / np.arctanh(_IN_STEP) ** 2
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


def missing_code_warnings(codes: Mapping[str, int]) -> list[str]:
    """Name the numbers that were read as missing, and their columns."""
    return [
        f"Read {code} as a missing value in {listed([name for name in codes if codes[name] == code])}. "
        "If it is a measurement, name the column in include (Always use as candidates)."
        for code in sorted(set(codes.values()))
    ]


def missing_value_warnings(
    samples: Samples, names: Sequence[str], categories: Mapping[str, list[str]], tick: Tick
) -> list[str]:
    """Name the features whose gaps follow the outcome, and count the missing values."""
    values, subjects, y = samples.values, samples.subjects, by_first_appearance(samples.outcome.strata)
    n_classes = int(y.max()) + 1
    sizes = np.bincount(y)
    n_missing, g = np.zeros(len(values), np.int64), np.zeros(len(values))
    gap_codes = np.full(len(values), np.nan)
    for place in np.flatnonzero(samples.is_text).tolist():
        if MISSING_CATEGORY in (spelt := categories[names[place]]):
            gap_codes[place] = spelt.index(MISSING_CATEGORY)
    for part in blocks(*values.shape):
        tick()
        missing = np.isnan(values[part])
        if not np.isnan(gap_codes[part]).all():
            missing |= samples.raw(part) == gap_codes[part, None]
        if missing.any():
            counts = np.stack([missing[:, y == code].sum(axis=1) for code in range(n_classes)], axis=1)
            n_missing[part] = counts.sum(axis=1)
            g[part] = 2 * (_entropy(n_missing[part], len(y)) - _entropy(counts, sizes).sum(axis=1))
    gappy = np.flatnonzero(n_missing)
    if not len(gappy):
        return []
    # The G-test, on as many rows as there are subjects, with Chernoff's bound on the chi-squared tail.
    freedom = max(n_classes - 1, 1)
    ratio = np.maximum(1, g[gappy] * (subjects.max() + 1) / len(y) / freedom)
    log_p = freedom / 2 * (np.log(ratio) + 1 - ratio)
    following = gappy[log_p + log(len(gappy)) < _LOG_FALSE_ALARM]
    warnings = []
    if len(following):
        worst = [names[i] for i in following[np.argsort(-g[following], kind="stable")]]
        warnings.append(
            f"Whether a value is missing depends on the outcome in {listed(worst, 10)}, so the gaps alone can "
            "predict it. Exclude such a column unless its gaps are real results."
        )
    if len(filled := gappy[~samples.is_text[gappy]]):
        warnings.append(
            f"{counted(int(n_missing[filled].sum()), 'missing value')} in {counted(len(filled), 'feature')} "
            f"({listed([names[i] for i in filled.tolist()], 3)}) will be filled in from the training rows."
        )
    return warnings


def _entropy(hits: np.ndarray, total: np.ndarray | int) -> np.ndarray:
    """The negative log-likelihood of `hits` among `total` at their own rate."""
    return -sum(n * np.log(np.maximum(n, 1) / total) for n in (hits, total - hits))  # type: ignore[return-value]


def twin_rows(values: np.ndarray, tick: Tick) -> np.ndarray:
    """A code per row, shared by rows that are equal in every feature where chance cannot explain it."""
    n_rows = values.shape[1]
    digests = np.zeros(n_rows, np.uint64)
    rng = np.random.default_rng(0)
    # A mix of a few features nearly always tells all rows apart.
    mix = np.zeros(n_rows)
    for feature in values[:_FIRST_FEATURES]:
        mix = mix * np.pi + np.nan_to_num(feature)
    if len(np.unique(mix)) == n_rows:
        return np.arange(n_rows, dtype=np.int32)
    for part in blocks(*values.shape):
        tick()
        block = np.nan_to_num(values[part] + np.float32(0), nan=2)  # one spelling each of zero and of missing
        weights = rng.integers(2**63, size=(len(block), 1), dtype=np.uint64) | np.uint64(1)
        digests += (block.view(np.uint32) * weights).sum(axis=0, dtype=np.uint64)
        if len(np.unique(digests)) == n_rows:
            return np.arange(n_rows, dtype=np.int32)

    twins = by_first_appearance(digests)
    _, first, sizes = np.unique(twins, return_index=True, return_counts=True)
    # A few coarse features agree by chance. The chance that another row has a row's values is taken as the
    # product of their shares among the distinct rows. A majority value, such as a zero, is no evidence.
    log_chance = np.zeros(len(first))
    for part in blocks(*values.shape):
        tick()
        block = np.nan_to_num(values[part][:, first], nan=2)
        order = np.argsort(block, axis=1)
        runs = is_new(np.take_along_axis(block, order, axis=1)).cumsum() - 1
        shares = np.bincount(runs) / len(first)
        log_chance += np.bincount(order.ravel(), np.where(shares < 0.5, np.log(shares), 0)[runs])
        unlikely = log_chance + 2 * log(n_rows) < 2 * _LOG_FALSE_ALARM  # squared: features are correlated
        if unlikely[sizes > 1].all():
            break
    return by_first_appearance(np.where(unlikely[twins], twins, n_rows + np.arange(n_rows)))


def twin_warning(twins: np.ndarray, subjects: np.ndarray, rows: np.ndarray, advice: str) -> list[str]:
    """Name the equal rows that belong to different subjects."""
    original = np.unique(twins, return_index=True)[1][twins]
    copies = np.flatnonzero(subjects != subjects[original])
    if not len(copies):
        return []
    pairs = ", ".join(f"{rows[original[i]] + 1} and {rows[i] + 1}" for i in copies[:3])
    if len(copies) > 3:
        pairs += ", ..."
    return [
        f"Found {counted(len(copies), 'duplicate row')}, equal to an earlier one in every feature "
        f"(rows {pairs}). {advice}"
    ]


def subject_warning(name: str, subjects: np.ndarray, *, used: bool) -> str:
    """Say that the column `name` was found to hold these subjects, and whether it is `used` for them."""
    repeats = f"({subjects.max() + 1:,} values in {len(subjects):,} rows)"
    if used:
        return (
            f"The column {name!r} repeats like an id {repeats} and serves as the subject, so that no subject "
            "stands on both sides of a split. To overrule this, set the subject column or turn off guess_subject "
            "(Find the subject column)."
        )
    return (
        f"The column {name!r} looks like an id and repeats {repeats}. "
        "If rows that share a value come from one subject, set it as the subject column; "
        "otherwise a subject stands on both sides of a split and the performance is too good."
    )
