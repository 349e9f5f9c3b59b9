"""The validated selection, report and all, in one call; and its model, for new samples."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any, cast

import pandas as pd

from cabc_backend.files.content import fingerprint
from cabc_backend.files.model_files import model_path, read_model
from cabc_backend.files.output import OutputFolder
from cabc_backend.jobs.analyse import Run, analyse
from cabc_backend.jobs.job import ANALYSES, Job, file_settings_of, flag
from cabc_backend.jobs.save import planned_files, write_run
from cabc_backend.jobs.watcher import Watcher
from cabc_backend.prediction.formula import formula_of
from cabc_backend.prediction.locked import LockedModel
from cabc_backend.results.result import SelectionResult
from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.names import NameIndex, listed

_METHODS = {"cabc": "select", "rce-ife": "rce-ife", "clusters": "score-clusters"}
_KEYWORDS = {  # what stands in Python for the command's options, where that is not just their name
    "--out": "folder",
    "--overwrite": "overwrite=True",
    "--features-in-rows": "features_in_rows=True",
    "--samples": "samples",
}


class _Finished:
    """A run's result. A notebook shows it as its report."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self.summary: dict[str, Any] = dict(run.result.summary)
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

    def _repr_html_(self) -> str:
        """The report in a frame, which keeps its styles from the notebook's."""
        from cabc_backend.report import render

        page = escape(render(self._run.result).html)
        frame = 'sandbox="allow-scripts allow-downloads" title="Report" style="width: 100%; height: 50em; border: 0"'
        return f'<iframe {frame} srcdoc="{page}"></iframe>'


class ExternalValidation(_Finished):
    """What `Model.validate` found. A notebook shows it as its report.

    Attributes
    ----------
    summary : dict
        The verdict and the headline figures, as in run.json.
    warnings : list of str
        The most important first.
    """

    def __repr__(self) -> str:
        return f"<ExternalValidation. {self.summary['verdict']}>"


class Model:
    """A selection's locked model, from `load_model` or from the result of `select_features`.

    Attributes
    ----------
    panel : list of str
        Its features, best first.
    """

    def __init__(self, locked: LockedModel, path: Path | None = None) -> None:
        self._locked, self._path = locked, path
        self._fingerprints = {} if path is None else {path: fingerprint(path)}
        self.panel: list[str] = locked.panel

    @property
    def columns(self) -> list[str]:
        """The columns that a table needs: the panel, and any that the normalisation takes a sample's depth from."""
        return list(self._locked.panel_model.columns)

    @property
    def formula(self) -> str | None:
        """The model as formulas for a spreadsheet, or None if it is a forest."""
        formula = formula_of(self._locked)
        return None if formula is None else formula.text()

    def predict(self, table: Any, *, samples: Any = None, **settings: Any) -> pd.DataFrame:
        """A row for each sample, in order, with the columns of predictions.csv.

        Parameters
        ----------
        table : pandas or polars DataFrame, Arrow table, or path
            New samples, in any layout and file format that the command reads. A pandas index is kept.
        samples : DataFrame, Arrow table or path, optional
            A table that describes them, joined by id.
        **settings
            The options of ``cabc predict``, with underscores: ``standardise=True``.

        Raises
        ------
        InputError
            If the table lacks a column, or its values are on another scale than those of training.
        """
        predictions = self._predicted(table, samples, settings).tables["predictions"]
        if isinstance(table, pd.DataFrame) and len(table) == len(predictions) and not _is_turned(table, self.panel):
            predictions.index = table.index
        return predictions

    def validate(self, table: Any, *, samples: Any = None, **settings: Any) -> ExternalValidation:
        """Test the model on new samples whose outcome is known. The arguments are those of `predict`."""
        validation = self._predicted(table, samples, settings)
        if not validation.summary["n_validated"]:
            raise InputError(
                f"No sample is both new and has a known outcome in {self._locked.training.target!r}; give a cohort "
                "that took no part in the selection, and name its outcome column with target."
            )
        return validation

    def _predicted(self, table: Any, samples: Any, settings: dict[str, Any]) -> ExternalValidation:
        _refuse_unknown(settings, "predict", "A prediction")
        with _in_pythons_words():
            job = Job.of("predict", settings, (_source(table),), _source(samples), None, self._locked)
            run = analyse(job, Watcher())
        job = replace(run.job, model=self._path or self._locked)  # so that a saved run names its file
        found = ExternalValidation(Run(job, run.result, run.fingerprints | self._fingerprints))
        for warning in found.warnings:
            warnings.warn(warning, stacklevel=3)
        return found

    def __repr__(self) -> str:
        return f"<Model of {self._locked.training.target!r} from {listed(self.panel, 10) or 'no feature'}>"


class FeatureSelection(_Finished):
    """What `select_features` found. A notebook shows it as its report.

    Attributes
    ----------
    panel : list of str
        The selected features, best first.
    model : Model
        The locked model. `predict` and `validate` are its methods.
    summary : dict
        The headline figures, as in run.json.
    warnings : list of str
        The most important first.
    """

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self.panel: list[str] = list(self.summary["panel"])
        self.model = Model(cast(SelectionResult, run.result).locked)
        self.predict, self.validate = self.model.predict, self.model.validate

    def __repr__(self) -> str:
        return f"<FeatureSelection of {listed(self.panel, 10) or 'no feature'}. {self.summary['verdict']}>"


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a selection's model.json, given the file or its folder. No code in the file is run.

    Raises
    ------
    InputError
        If the file is damaged, is no model, or has a newer format.

    Examples
    --------
    >>> load_model("cabc-results").predict("new_patients.csv")  # doctest: +SKIP
    """
    file = model_path(_source(path))
    return Model(read_model(file), file)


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
    _refuse_unknown(settings, analysis, f"The method {method!r}")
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


def _is_turned(table: pd.DataFrame, panel: list[str]) -> bool:
    """Whether the frame's rows are features, which are then not among its columns."""
    columns = NameIndex([str(name) for name in table.columns])
    return bool(panel) and all(columns.get(name) is None for name in panel)


def _setting_names(analysis: str) -> list[str]:
    return [*ANALYSES[analysis].settings.specs(), *file_settings_of(analysis).specs()]


def _refuse_unknown(settings: dict[str, Any], analysis: str, taker: str) -> None:
    known = _setting_names(analysis)
    for name in settings:
        if name not in known:
            near = get_close_matches(name, known, n=1)
            advice = f"did you mean {near[0]!r}?" if near else f"cabc {analysis} --help lists them."
            raise InputError(f"{taker} has no setting {name!r}; {advice}")


def _with_keywords(message: str) -> str:
    """The message with the command's options as Python spells them."""
    keywords = {flag(name): name for analysis in ANALYSES for name in _setting_names(analysis)} | _KEYWORDS
    return re.sub(r"(?<= )--[a-z-]+|^--[a-z-]+", lambda option: keywords.get(option[0], option[0]), message)


@contextmanager
def _in_pythons_words() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(_with_keywords(str(error))) from None
