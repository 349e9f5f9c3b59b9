"""Running a job from its first check to its published results."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import pyarrow as pa

from cabc_backend.cli.terminal import ProgressBar, say, say_outcome
from cabc_backend.files.content import fingerprint
from cabc_backend.files.output import RECORD, OutputFolder, files_in
from cabc_backend.files.writers import table_files, write_tables
from cabc_backend.jobs.analyse import Run, analyse
from cabc_backend.jobs.job import Job
from cabc_backend.jobs.record import write_record
from cabc_backend.jobs.save import REPORT, planned_files, write_run
from cabc_backend.results.result import Result
from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.names import distinct, listed

_SUMMARY = "summary"


def run_job(job: Job, out: Path, overwrite: bool, scheduler: str | None, warnings: Sequence[str] = ()) -> None:
    """Analyse each table and write its results. With several, one that fails does not stop the others."""
    if len(job.tables) > 1:
        _run_several(job, out, overwrite, scheduler, warnings)
        return
    output = OutputFolder(out, planned_files(job), job.inputs, overwrite)
    run, said = _analyse(job, scheduler, warnings)
    with output.publishing() as folder:
        result = write_run(run, folder)
    _say_outcome(result, said)
    say(f"Results are in {out}; open {out / REPORT}")


def _analyse(job: Job, scheduler: str | None, warnings: Sequence[str]) -> tuple[Run, list[str]]:
    """The run, and the warnings that were printed on the way."""
    with closing(ProgressBar()) as bar:
        bar.warn(list(warnings))
        return analyse(job, bar, scheduler), bar.warned


def _say_outcome(result: Result, said: list[str]) -> None:
    say_outcome(result.summary, [warning for warning in result.warnings if warning not in said])


def _run_several(job: Job, out: Path, overwrite: bool, scheduler: str | None, warnings: Sequence[str]) -> None:
    """Publish each table's folder as soon as it is ready, with the summary as it then stands."""
    names = _folder_names(job.tables)
    (summary,) = table_files([_SUMMARY], job.files.format)
    planned = [f"{name}/{file}" for name in names for file in planned_files(job)]
    output = OutputFolder(out, [*planned, summary, RECORD], job.inputs, overwrite)
    fingerprints = {path: fingerprint(path) for path in (job.samples, job.feature_sets) if path}
    rows: list[dict[str, Any]] = []
    failures: dict[str, str] = {}
    for name, path in zip(names, job.tables, strict=True):
        say(f"\n== {path} ({len(rows) + 1} of {len(names)})")
        run = None
        try:
            fingerprints[path] = fingerprint(path)
            run, said = _analyse(replace(job, tables=(path,)), scheduler, warnings)
        except InputError as error:
            failures[name] = click.format_filename(str(error))
            say(f"Error: {error}", err=True)
        rows.append(_summary_row(name, None if run is None else run.result, failures.get(name)))
        if len(failures) == len(rows):  # nothing to publish yet, and so no reason to remove earlier results
            continue
        with output.publishing() as folder:
            result = None if run is None else write_run(run, folder / name)
            notes = [f"{failed}: {reason}" for failed, reason in failures.items()]
            notes += write_tables({_SUMMARY: _summary_table(rows)}, folder, job.files.format)
            write_record(folder, job, fingerprints, {"tables": rows}, notes, output.written | files_in(folder))
        if result is not None:
            _say_outcome(result, said)
    if len(failures) < len(rows):
        say(f"\nResults are in {out}, with a summary in {summary}")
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
