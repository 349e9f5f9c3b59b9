"""Finding the column that says which rows come from one subject, when no setting names it."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.tables.columns import NUMBER, Columns, blocks, by_first_appearance, is_new, read_words
from cabc_backend.tables.dataset import EXCLUDED, IDENTIFIER, ROW_NUMBER, TEXT
from cabc_backend.tables.letter_case import same_values
from cabc_backend.tables.names import is_count_name, is_id_name, is_person_name, is_row_number_name, is_shared_name

_FEWEST_NAMED, _FEWEST = 5, 10  # subjects, with and without a name such as "patient"
_MOST_COLUMNS, _MOST_CELLS = 30, 300_000  # that are examined closely, among the features and among the others
_PROFILE_FEATURES, _PROFILE_CELLS = 200, 1_000_000
_PROBES = 32
_MOST_LEVELS = 500  # more would not change the answer
_ALIKE, _A_LITTLE_ALIKE = 2 / 3, 0.9  # ratios of squared distances; one minus the intraclass correlation
_CLEARLY = 4  # standard errors


class Features(NamedTuple):
    """The features among which a subject column may hide, and by which rows are compared.

    Attributes
    ----------
    values : float32 of shape (n_features, n_rows)
    suspects
        The places of those that may be categories or whole numbers, with room for many values.
    strata : int of shape (n_rows,)
        Rows of one stratum, such as a class, may be alike without coming from one subject.
    originals : bool of shape (n_rows,)
        False for copies of earlier rows, which agree in every column and so point to none.
    """

    names: list[str]
    values: np.ndarray
    is_text: np.ndarray
    suspects: np.ndarray
    strata: np.ndarray
    originals: np.ndarray


class Subjects(NamedTuple):
    """A column, the subject of each row in use, from 0 in order of appearance, and whether it has no gaps."""

    name: str
    codes: np.ndarray
    complete: bool


def find_subjects(
    columns: Columns, fates: dict[str, str], row_ids: list[str], features: Features, rows: np.ndarray, letter_case: str
) -> Subjects | None:
    """An id that repeats or, failing that, a column of many values whose rows resemble each other.

    `fates` are those of the columns that are no features, and `row_ids` are ids whatever their name.
    """

    def read(name: str) -> np.ndarray:
        """Codes in the order of the values, with -1 for missing."""
        words, codes = read_words(columns.select([columns.names.index(name)]).column(0), name)
        if len(words) < _FEWEST_NAMED:
            return codes[rows]
        spelt = pa.array(words)
        order = pc.sort_indices(spelt).to_numpy()
        same = same_values(spelt.take(order), name, letter_case if is_id_name(name) else "keep")
        return np.append(same[np.argsort(order)], -1)[codes[rows]]

    others = {name: read(name) for name in _set_aside(columns, fates, len(rows))}
    named = [
        _subjects(name, codes)
        for name, codes in others.items()
        if name in row_ids or (_is_named_id(name, fates[name]) and not _counts_rows(columns, name))
        if _repeats_as_an_id(name, _sizes(codes))
    ]
    if named:
        # Samples may repeat within patients. The coarser unit keeps both together.
        return min(named, key=lambda found: (not is_person_name(found.name), found.codes.max()))

    others = {name: codes for name, codes in others.items() if _has_many_repeats(_sizes(codes))}
    for name in _resembling(others, features):
        position = columns.names.index(name)
        if columns.kinds[position] != NUMBER or not (columns.numbers([position]) % 1 > 0).any():
            return _subjects(name, read(name))
    return None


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


def _resembling(others: dict[str, np.ndarray], features: Features) -> list[str]:
    """The columns, among the features and the `others`, whose rows resemble each other; the closest first."""
    if features.is_text.all() or not (others or len(features.suspects)):
        return []
    compared, profiles = _profiles(features)
    ratios = {
        name: _distance_ratio(np.where(codes < 0, np.nan, codes), profiles, compared < 0, may_be_measured=False)
        for name, codes in others.items()
    }
    for place in _likeliest(features, profiles).tolist():
        if not is_shared_name(name := features.names[place]):
            values = np.where(features.originals, features.values[place], np.nan)
            ratios[name] = _distance_ratio(values, profiles, compared == place, not features.is_text[place])
    return sorted((name for name in ratios if ratios[name] < 1), key=ratios.__getitem__)


def has_room_for_subjects(exponents: np.ndarray, n_rows: int) -> np.ndarray:
    """Whether columns of whole numbers that span less than 2 ** exponent can have enough different values."""
    return exponents >= np.log2(max(_FEWEST, np.sqrt(n_rows / 2)))


def _most_columns(n_rows: int) -> int:
    return int(np.clip(_MOST_CELLS // n_rows, 3, _MOST_COLUMNS))


def _set_aside(columns: Columns, fates: dict[str, str], n_rows: int) -> list[str]:
    """The columns that are no features and could name subjects: ids first, then other text, then numbers."""
    names = {name for name, fate in fates.items() if fate in (IDENTIFIER, ROW_NUMBER, TEXT, EXCLUDED)}
    if not names:
        return []
    kinds = {name: kind for name, kind in zip(columns.names, columns.kinds, strict=True) if name in names}
    ordered = sorted(
        (name for name, kind in kinds.items() if kind in (NUMBER, TEXT) and not is_shared_name(name)),
        key=lambda name: (not is_person_name(name), not is_id_name(name), kinds[name] == NUMBER, name),
    )
    return ordered[: _most_columns(n_rows)]


def _is_named_id(name: str, fate: str) -> bool:
    return is_id_name(name) and (fate == IDENTIFIER or not is_count_name(name))


def _counts_rows(columns: Columns, name: str) -> bool:
    """Whether these are row numbers from 0, as pandas gives them. They repeat wherever tables were stacked."""
    position = columns.names.index(name)
    return is_row_number_name(name) and columns.kinds[position] == NUMBER and 0 in columns.numbers([position])


def _sizes(codes: np.ndarray) -> np.ndarray:
    """How many rows each value has."""
    sizes = np.bincount(codes[codes >= 0])
    return sizes[sizes > 0]


def _repeats_as_an_id(name: str, sizes: np.ndarray) -> bool:
    if is_person_name(name):
        return len(sizes) >= _FEWEST_NAMED and sizes.max() > 1
    return _has_many_repeats(sizes, fewest_repeated=1)


def _has_many_repeats(sizes: np.ndarray, fewest_repeated: int = _FEWEST) -> bool:
    """Whether values with these numbers of rows are many, with a few rows each."""
    return len(sizes) >= _FEWEST and (sizes > 1).sum() >= fewest_repeated and sizes.sum() <= 2 * len(sizes) ** 2


def _subjects(name: str, codes: np.ndarray) -> Subjects:
    """A row without a value is a subject of its own."""
    missing = codes < 0
    return Subjects(name, by_first_appearance(np.where(missing, -1 - np.arange(len(codes)), codes)), not missing.any())


def _profiles(features: Features) -> tuple[np.ndarray, np.ndarray]:
    """The places of some numeric features, and their standard scores without outliers or the strata's means."""
    numeric = np.flatnonzero(~features.is_text)
    most = np.clip(_PROFILE_CELLS // len(features.strata), 10, _PROFILE_FEATURES)
    places = numeric[:: -(-len(numeric) // most)]
    scores = features.values[places]
    scores = np.nan_to_num(scores - np.nanmean(scores, axis=1, keepdims=True))
    scores = np.clip(scores / np.maximum(scores.std(axis=1, keepdims=True), 1e-30), -3, 3)
    sizes = np.maximum(np.bincount(features.strata), 1)
    for row in scores:
        row -= (np.bincount(features.strata, row) / sizes)[features.strata]
    return places, scores


def _likeliest(features: Features, profiles: np.ndarray) -> np.ndarray:
    """The suspects worth a close look: those in which most values are shared by a row and its nearest neighbour."""
    suspects, n_rows = features.suspects, profiles.shape[1]
    if len(suspects) <= _most_columns(n_rows):
        return suspects
    lengths = np.square(profiles).sum(axis=0)
    probes = np.argsort(lengths)[:: -(-n_rows // _PROBES)]
    distances = lengths - 2 * profiles[:, probes].T @ profiles
    distances[np.arange(len(probes)), probes] = np.inf
    neighbours = distances.argmin(axis=1)
    n_shared = np.zeros(len(suspects), np.intp)
    for part in blocks(len(suspects), n_rows):
        block = features.values[suspects[part]]
        own = block[:, probes]
        shared = np.sort(np.where(own == block[:, neighbours], own, np.inf), axis=1)
        n_shared[part] = (is_new(shared) & np.isfinite(shared)).sum(axis=1)
    best = np.argsort(-n_shared, kind="stable")[: _most_columns(n_rows)]
    return suspects[best[n_shared[best] > 1]]


def _distance_ratio(values: np.ndarray, profiles: np.ndarray, own: np.ndarray, may_be_measured: bool) -> float:
    """The squared distance between rows that share a value, over that to the rows of the next values.

    Rows with the same result in a measurement resemble each other too, but no more than those with the next result.
    The ratio is 1 if the column has not the shape of subjects, or if its rows are not clearly alike. More is asked
    of one that `may_be_measured`, since a table has thousands. `own` marks the column itself among the profiles.
    """
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    starts = np.flatnonzero(is_new(values[order][None]))
    sizes = np.diff(starts, append=len(order))
    if not _has_many_repeats(sizes) or (may_be_measured and 2 * sizes[sizes > 1].sum() < len(order)):
        return 1.0
    starts, sizes = starts[:_MOST_LEVELS], sizes[:_MOST_LEVELS]
    scores = profiles[:, order[: sizes.sum()]][~own].astype(np.float64)
    means = np.add.reduceat(scores, starts, axis=1) / sizes
    spreads = np.add.reduceat(np.square(scores).sum(axis=0), starts) / sizes - np.square(means).sum(axis=0)
    to_next = np.square(np.diff(means)).sum(axis=0) + spreads[:-1] + spreads[1:]
    repeated = sizes > 1
    if repeated.sum() < _FEWEST:
        return 1.0
    between = (np.append(to_next[0], to_next) + np.append(to_next, to_next[-1]))[repeated] / 2
    within = 2 * spreads[repeated] * sizes[repeated] / (sizes[repeated] - 1)
    gaps = between - within
    if gaps.mean() <= _CLEARLY * gaps.std(ddof=1) / np.sqrt(len(gaps)):
        return 1.0
    ratio = float(within.sum() / between.sum())
    # A tissue or a batch can make rows a little alike, but does not come in dozens of handfuls.
    in_handfuls = not may_be_measured and len(sizes) >= 4 * sizes.mean()
    return ratio if ratio < (_A_LITTLE_ALIKE if in_handfuls else _ALIKE) else 1.0
