"""RCE-IFE Loop and ``cabc rce-ife``."""

from dataclasses import replace

import pyarrow as pa

from cabc_backend.analyses.cluster_tables import describe_step, performance_tables
from cabc_backend.analyses.selection_run import CLOSING_SHARE, Particulars, Understood, selection_run
from cabc_backend.results.result import Result
from cabc_backend.results.schemas import RCE_IFE
from cabc_backend.runtime.progress import Progress, no_progress
from cabc_backend.selection.rce_ife import RCEIFE, SHORTLIST
from cabc_backend.settings.analyses import RCEIFESettings
from cabc_backend.tables.feature_sets import match_groups
from cabc_backend.tables.names import counted


def run_rce_ife(
    table: pa.Table,
    settings: RCEIFESettings,
    *,
    groups: pa.Table | None = None,
    row_ids: str | None = None,
    progress: Progress = no_progress,
    scheduler: str | None = None,
    understood: Understood = None,
) -> Result:
    """Select a panel by RCE-IFE and validate the selection.

    Parameters
    ----------
    table
        Samples in rows.
    groups
        Pairs in the columns "group" and "feature", which take the place of computed clusters.
    row_ids
        A column of row ids, which comes first in the reduced table.
    scheduler
        The address of a Dask scheduler. Unset: local threads.
    understood
        Gets a description of the samples, features and classes before the work starts.
    """
    with selection_run(table, settings, row_ids, progress, scheduler, understood) as run:
        given = None if groups is None else match_groups(groups, run.dataset.names)
        procedure = RCEIFE(settings, given and given.members)
        fewer = replace(settings, repetitions=min(settings.repetitions, settings.validation_repetitions))
        choice = run.select_and_validate(procedure, replace(procedure, settings=fewer))

        schedule, level = procedure.schedule(len(run.dataset.names)), int(choice.levels[choice.chosen])
        counts, warnings = ", ".join(map(str, schedule)), [] if given is None else list(given.warnings)
        if given is None and schedule[0] < settings.cluster_counts[0]:
            warnings.append(
                f"There are fewer features than the {settings.cluster_counts[0]:,} clusters asked for, "
                f"so the cluster counts are {counts}."
            )
        if level != settings.panel_clusters and settings.n_features_to_select is None:
            warnings.append(
                f"No level keeps {counted(settings.panel_clusters, 'cluster')}; "
                f"the nearest, {level:,}, sets the panel's size."
            )
        method = _method(procedure, counts, level)
        if run.validation is not None:
            method += f" Inside the validation, the selection had {counted(fewer.repetitions, 'repetition')}."
        tested = [repetition.tested for repetition in choice.repetitions]
        own = Particulars(
            features={"survival": choice.survival, "rra_score": choice.rra_score},
            tables=performance_tables(RCE_IFE, choice.levels, level, tested),
            resampled=procedure.single_panels(choice, run.runner, CLOSING_SHARE),
            method=method,
            warnings=warnings,
        )
        return run.result("rce-ife", RCE_IFE, choice, own)


def _method(procedure: RCEIFE, counts: str, level: int) -> str:
    settings = procedure.settings
    ranked = "Features were ranked by the number of levels that they survived"
    if procedure.reorders:
        ranked += (
            f", and the best {SHORTLIST} (or twice the panel) again by what each added to a ridge regression on "
            "the features and their significant products, and by permutation importance in random forests, halving "
            "the set each time"
        )
    size = f"the median number of survivors at {counted(level, 'cluster')}"
    return (
        f"Features were selected by RCE-IFE ({settings.protocol} protocol) in "
        f"{counted(settings.repetitions, 'repetition')} with {settings.test_share:.0%} of the samples held out. "
        f"{describe_step(procedure, settings.drop_fraction)} The numbers of groups were {counts}. "
        f"{ranked}. The panel's size is {size if settings.n_features_to_select is None else 'fixed'}."
    )
