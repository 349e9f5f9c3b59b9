"""Running a job from its first check to its published results."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
import pyarrow as pa

from cabc_backend.cli.terminal import ProgressBar, Transcript, say, say_outcome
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
_TABLES_AT_ONCE = 4  # each is held in this machine's memory

_Pending = Callable[[], tuple[Run, list[str]]]


def run_job(job: Job, out: Path, overwrite: bool, scheduler: str | None, warnings: Sequence[str] = ()) -> None:
    """Analyse each table and write its results. With several, one that fails does not stop the others."""
    if len(job.tables) > 1:
        _run_several(job, out, overwrite, scheduler, warnings)
        return
    output = OutputFolder(out, planned_files(job), job.inputs, overwrite)
    run, said = _analyse(job, scheduler, warnings)
    with output.publishing() as folder:
        result = write_run(run, folder)
    say_outcome(result, said)
    say(f"Results are in {out}; open {out / REPORT}")


def _analyse(job: Job, scheduler: str | None, warnings: Sequence[str]) -> tuple[Run, list[str]]:
    """The run, and the warnings that were printed on the way."""
    with closing(ProgressBar()) as bar:
        bar.warn(list(warnings))
        return analyse(job, bar, scheduler), bar.warned


def _analyses(job: Job, names: list[str], scheduler: str | None, warnings: Sequence[str]) -> Iterator[_Pending]:
    """For each table, a function that gives what `_analyse` does. On a cluster, several run at once."""
    jobs = [replace(job, tables=(path,)) for path in job.tables]
    if scheduler is None:
        yield from (partial(_analyse, each, None, warnings) for each in jobs)
        return

    def finish(future: Future[Run], transcript: Transcript) -> tuple[Run, list[str]]:
        wait([future])
        transcript.replay()
        return future.result(), transcript.warned

    waiting: deque[_Pending] = deque()
    with ThreadPoolExecutor(_TABLES_AT_ONCE, "cabc") as pool:
        for each, transcript in zip(jobs, map(Transcript, names), strict=True):
            transcript.warn(list(warnings))
            waiting.append(partial(finish, pool.submit(analyse, each, transcript, scheduler), transcript))
            if len(waiting) == _TABLES_AT_ONCE:
                yield waiting.popleft()
        yield from waiting


def _run_several(job: Job, out: Path, overwrite: bool, scheduler: str | None, warnings: Sequence[str]) -> None:
    """Publish each table's folder as soon as it is ready, with the summary as it then stands."""
    names = _folder_names(job.tables)
    (summary,) = table_files([_SUMMARY], job.files.format)
    planned = [f"{name}/{file}" for name in names for file in planned_files(job)]
    output = OutputFolder(out, [*planned, summary, RECORD], job.inputs, overwrite)
    fingerprints = {path: fingerprint(path) for path in replace(job, tables=()).inputs}
    rows: list[dict[str, Any]] = []
    failures: dict[str, str] = {}
    for name, path, pending in zip(names, job.tables, _analyses(job, names, scheduler, warnings), strict=True):
        say(f"\n== {path} ({len(rows) + 1} of {len(names)})")
        run = None
        try:
            fingerprints[path] = fingerprint(path)
            run, said = pending()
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
            say_outcome(result, said)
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
