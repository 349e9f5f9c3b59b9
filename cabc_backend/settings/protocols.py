"""What each value of the setting `protocol` stands for. The methods read these options, never the name."""

from typing import NamedTuple


class Options(NamedTuple):
    """The places where the recommended procedure departs from the papers.

    Attributes
    ----------
    ranks_by_contribution
        Features are weighed by what each adds to the others. Otherwise cABC shuffles each feature in a tuned
        forest, and RCE-IFE ranks by survival alone.
    filters_feature_sets
        The filter also applies to given sets of features, which tears them apart.
    trims_small_tables
        cABC removes negligible features from a table that it would otherwise deliver whole.
    cabc_validation
        What cABC's ``validation="auto"`` means.
    percentile_intervals
        On a single hold-out, cABC's level table has the paper's percentiles over draws of the test rows.
    """

    ranks_by_contribution: bool
    filters_feature_sets: bool
    trims_small_tables: bool
    cabc_validation: str
    percentile_intervals: bool


PROTOCOLS = {
    "recommended": Options(
        ranks_by_contribution=True,
        filters_feature_sets=False,
        trims_small_tables=True,
        cabc_validation="nested",
        percentile_intervals=False,
    ),
    "published": Options(
        ranks_by_contribution=False,
        filters_feature_sets=True,
        trims_small_tables=False,
        cabc_validation="holdout",
        percentile_intervals=True,
    ),
}
