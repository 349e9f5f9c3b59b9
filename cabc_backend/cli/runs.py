"""Running a job from its first check to its published results."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import pyarrow as pa

from cabc_backend.cli.analyse import analyse
from cabc_backend.cli.job import Job
from cabc_backend.cli.options import without_effect
from cabc_backend.cli.record import write_record
from cabc_backend.cli.terminal import ProgressBar, say, say_outcome
from cabc_backend.files.content import fingerprint
from cabc_backend.files.output import RECORD, OutputFolder, files_in
from cabc_backend.files.writers import check_workbook, table_files, write_tables
from cabc_backend.results import schemas
from cabc_backend.results.result import Result
from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.names import distinct, listed

_REPORT, _FIGURES, _SUMMARY = "report.html", "figures", "summary"
_STEMS = {
    "abc": ["items", "limits"],
    "select": ["selected", *schemas.CABC],
    "rce-ife": ["selected", *schemas.RCE_IFE],
    "score-clusters": ["selected", *schemas.CLUSTER_SCORER],
}


def run_job(job: Job, out: Path, overwrite: bool, scheduler: str | None, warnings: Sequence[str] = ()) -> None:
    """Analyse each table and write its results. With several, one that fails does not stop the others."""
    planned = [*table_files(_STEMS[job.analysis], job.files.format), _REPORT, RECORD]
    folders = _folder_names(job.tables)
    if len(job.tables) > 1:
        planned = [f"{folder}/{name}" for folder in folders for name in planned]
        planned += [*table_files([_SUMMARY], job.files.format), RECORD]
    output = OutputFolder(out, planned, job.inputs, overwrite)
    run = _Run(job, scheduler, [*warnings, *without_effect(job.settings)])
    if len(job.tables) > 1:
        _run_several(run, dict(zip(folders, job.tables, strict=True)), output)
        return
    result = run.analyse(job.tables[0])
    with output.publishing() as folder:
        result = run.write(job.tables[0], result, folder)
    run.say(result)
    say(f"Results are in {out}; open {out / _REPORT}")


class _Run:
    """A job under way, with the fingerprints of the files that it has read."""

    def __init__(self, job: Job, scheduler: str | None, warnings: list[str]) -> None:
        self.job, self.scheduler, self.warnings = job, scheduler, warnings
        self._warned: list[str] = []
        self.fingerprints = {path: fingerprint(path) for path in (job.samples, job.feature_sets) if path}

    def analyse(self, path: Path) -> Result:
        self.fingerprints[path] = fingerprint(path)
        with closing(ProgressBar()) as bar:
            bar.warn(self.warnings)
            result = analyse(self.job, path, bar, self.scheduler)
        self._warned = bar.warned
        return replace(result, warnings=[*result.warnings, *bar.warned])

    def say(self, result: Result) -> None:
        say_outcome(result.summary, [warning for warning in result.warnings if warning not in self._warned])

    def write(self, path: Path, result: Result, folder: Path) -> Result:
        """Fill a folder, and return the result with any warning that this added."""
        from cabc_backend.report import render

        file_format = self.job.files.format
        if file_format == "xlsx":
            try:
                check_workbook(result.tables)
            except InputError as error:  # the work is done, and must not be lost
                file_format = "csv"
                note = f"{str(error).rpartition(';')[0]}, so the tables were written as CSV."
                result = replace(result, warnings=[*result.warnings, note])
        folder.mkdir(exist_ok=True)
        write_tables(result.tables, folder, file_format)
        report = render(result)
        (folder / _REPORT).write_text(report.html, encoding="utf-8")
        for stem, svg in report.figures.items():
            (folder / _FIGURES).mkdir(exist_ok=True)
            (folder / _FIGURES / f"{stem}.svg").write_text(svg, encoding="utf-8")
        job = replace(self.job, settings=result.settings, tables=(path,))
        write_record(folder, job, self.fingerprints, result.summary, result.warnings, files_in(folder))
        return result


def _run_several(run: _Run, tables: dict[str, Path], output: OutputFolder) -> None:
    """Publish each table's folder as soon as it is ready, with the summary as it then stands."""
    rows: list[dict[str, Any]] = []
    failures: dict[str, str] = {}
    for name, path in tables.items():
        say(f"\n== {path} ({len(rows) + 1} of {len(tables)})")
        result = None
        try:
            result = run.analyse(path)
        except InputError as error:
            failures[name] = click.format_filename(str(error))
            say(f"Error: {error}", err=True)
        rows.append(_summary_row(name, result, failures.get(name)))
        if len(failures) == len(rows):  # nothing to publish yet, and so no reason to remove earlier results
            continue
        with output.publishing() as folder:
            if result is not None:
                result = run.write(path, result, folder / name)
            write_tables({_SUMMARY: _summary_table(rows)}, folder, run.job.files.format)
            warnings = [f"{failed}: {reason}" for failed, reason in failures.items()]
            files = output.written | files_in(folder)
            write_record(folder, run.job, run.fingerprints, {"tables": rows}, warnings, files)
        if result is not None:
            run.say(result)
    if len(failures) < len(rows):
        (summary,) = table_files([_SUMMARY], run.job.files.format)
        say(f"\nResults are in {output.path}, with a summary in {summary}")
    if failures:
        raise InputError(f"There is no result for {listed(list(failures))}; the reasons are above.")


def _folder_names(tables: Sequence[Path]) -> list[str]:
    """Each file's name without its endings, told apart even where the file system ignores case."""
    names = (re.sub(r"(?i)\.gz$", "", click.format_filename(path.name)) for path in tables)
    stems = [Path(name).stem.strip(". ") or "table" for name in names]
    keys = distinct(stem.lower() for stem in stems)
    return [stem + key[len(stem.lower()) :] for stem, key in zip(stems, keys, strict=True)]


def _summary_row(name: str, result: Result | None, error: str | None) -> dict[str, Any]:
    figures = {} if result is None else result.summary
    flat = {
        key: "; ".join(map(str, value)) if isinstance(value, list) else value
        for key, value in figures.items()
        if key != "method"
    }
    return {"table": name, "error": error, **flat}


def _summary_table(rows: list[dict[str, Any]]) -> pa.Table:
    keys = dict.fromkeys(key for row in rows for key in row)
    return pa.table({key: [row.get(key) for row in rows] for key in keys})
