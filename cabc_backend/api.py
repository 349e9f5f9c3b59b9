"""The validated selection, report and all, in one call."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd

from cabc_backend.files.output import OutputFolder
from cabc_backend.jobs.analyse import Run, analyse
from cabc_backend.jobs.job import ANALYSES, Job, StudyFileSettings, flag
from cabc_backend.jobs.save import planned_files, write_run
from cabc_backend.jobs.watcher import Watcher
from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.names import listed

_METHODS = {"cabc": "select", "rce-ife": "rce-ife", "clusters": "score-clusters"}
_KEYWORDS = {  # what stands in Python for the command's options, where that is not just their name
    "--out": "folder",
    "--overwrite": "overwrite=True",
    "--features-in-rows": "features_in_rows=True",
    "--samples": "samples",
}


class FeatureSelection:
    """What `select_features` found. A notebook shows it as its report.

    Attributes
    ----------
    panel : list of str
        The selected features, best first.
    summary : dict
        The headline figures, as in run.json.
    warnings : list of str
        The most important first.
    """

    def __init__(self, run: Run) -> None:
        self._run = run
        self.summary: dict[str, Any] = dict(run.result.summary)
        self.panel: list[str] = list(self.summary["panel"])
        self.warnings = [_with_keywords(warning) for warning in run.result.warnings]

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The result tables, under the names of the command's files: "features", "validation" and so on."""
        return {stem: table.to_pandas() for stem, table in self._run.result.tables.items()}

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the command's files, all or none. Only an earlier run's are replaced, and only with `overwrite`."""
        job = self._run.job
        with _in_pythons_words():
            output = OutputFolder(Path(folder).expanduser(), planned_files(job), job.inputs, overwrite)
            with output.publishing() as scratch:
                written = write_run(self._run, scratch)
        for warning in written.warnings[len(self._run.result.warnings) :]:
            warnings.warn(_with_keywords(warning), stacklevel=2)

    def __repr__(self) -> str:
        return f"<FeatureSelection of {listed(self.panel, 10)}. {self.summary['verdict']}>"

    def _repr_html_(self) -> str:
        """The report in a frame, which keeps its styles from the notebook's."""
        from cabc_backend.report import render

        page = escape(render(self._run.result).html)
        frame = 'sandbox="allow-scripts allow-downloads" title="Report" style="width: 100%; height: 50em; border: 0"'
        return f'<iframe {frame} srcdoc="{page}"></iframe>'


def select_features(
    table: Any,
    target: str | None = None,
    *,
    method: str = "cabc",
    samples: Any = None,
    feature_sets: Any = None,
    scheduler: str | None = None,
    **settings: Any,
) -> FeatureSelection:
    """Select a panel of features, and validate the selection on samples that took no part in it.

    Parameters
    ----------
    table : pandas or polars DataFrame, Arrow table, or path
        The data, in any layout and file format that the command reads.
    target : str
        The column to predict, in `table` or in `samples`.
    method : {"cabc", "rce-ife", "clusters"}
        As ``cabc select``, ``cabc rce-ife`` or ``cabc score-clusters``.
    samples : DataFrame, Arrow table or path, optional
        A table that describes the samples, joined by id. Its columns are no features unless asked for.
    feature_sets : dict, DataFrame, Arrow table or path, optional
        For "rce-ife" and "clusters": groups of features to use in place of clusters.
    scheduler : str, optional
        The address of a Dask scheduler.
    **settings
        That command's options, with underscores: ``subject="patient"``, ``features_in_rows=True``.

    Raises
    ------
    InputError
        If the data or a setting needs mending.

    Examples
    --------
    >>> found = select_features("study.csv", target="diagnosis")  # doctest: +SKIP
    >>> found.panel, found.summary["verdict"]  # doctest: +SKIP
    """
    if method not in _METHODS:
        raise InputError(f"The method is {method!r}; make it one of {', '.join(_METHODS)}.")
    analysis = _METHODS[method]
    if feature_sets is not None and not ANALYSES[analysis].takes_feature_sets:
        raise InputError(f"The method {method!r} takes no feature_sets; use 'rce-ife' or 'clusters'.")
    _refuse_unknown(settings, method)
    with _in_pythons_words():
        given = settings | {"target": target}
        job = Job.of(analysis, given, (_source(table),), _source(samples), _source(feature_sets))
        found = FeatureSelection(analyse(job, Watcher(), scheduler))
    for warning in found.warnings:
        warnings.warn(warning, stacklevel=2)
    return found


def _source(given: Any) -> Any:
    """A path is made absolute, since the working folder may change before the result is saved."""
    return Path(given).expanduser().absolute() if isinstance(given, str | os.PathLike) else given


def _setting_names(method: str) -> list[str]:
    return [*ANALYSES[_METHODS[method]].settings.specs(), *StudyFileSettings.specs()]


def _refuse_unknown(settings: dict[str, Any], method: str) -> None:
    known = _setting_names(method)
    for name in settings:
        if name not in known:
            near = get_close_matches(name, known, n=1)
            advice = f"did you mean {near[0]!r}?" if near else f"cabc {_METHODS[method]} --help lists them."
            raise InputError(f"The method {method!r} has no setting {name!r}; {advice}")


def _with_keywords(message: str) -> str:
    """The message with the command's options as Python spells them."""
    keywords = {flag(name): name for method in _METHODS for name in _setting_names(method)} | _KEYWORDS
    return re.sub(r"(?<= )--[a-z-]+|^--[a-z-]+", lambda option: keywords.get(option[0], option[0]), message)


@contextmanager
def _in_pythons_words() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(_with_keywords(str(error))) from None
