"""run.json: what was computed from which files, and the job that it describes."""

import json
from dataclasses import asdict, replace
from pathlib import Path, PureWindowsPath
from typing import Any

from cabc_backend.files.content import fingerprint, read_text, reading
from cabc_backend.files.model import Source
from cabc_backend.files.output import RECORD
from cabc_backend.jobs.job import ANALYSES, SHARED_INPUTS, Job, file_settings_of, flag
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.versions import versions

# What release 0.1.0 did, where its records have no setting and today's default does something else.
_BEFORE_THE_SETTING: dict[str, Any] = {
    "outcome": "classes",
    "normalisation": "none",
    "missing_values": "median",
    "guess_batches": False,
    "guess_subject": False,
    "outer_repeats": 1,
    "model": "forest",
    "letter_case": "ignore",
    "pivot": False,
    "find_totals": False,
}


def write_record(
    folder: Path,
    job: Job,
    fingerprints: dict[Path, str],
    summary: dict[str, Any],
    warnings: list[str],
    files: set[str],
) -> None:
    """Write run.json. `files` are the results, relative to the folder."""

    def described(source: Source | None) -> dict[str, str | None] | None:
        if isinstance(source, Path):
            return {"path": str(source.absolute()), "sha256": fingerprints.get(source)}
        return None if source is None else {"path": None, "sha256": None}  # a table in memory

    record = {
        "analysis": job.analysis,
        **summary,
        "warnings": warnings,
        "settings": asdict(job.settings),
        "file_settings": asdict(job.files),
        "inputs": {
            "tables": [described(path) for path in job.tables],
            **{role: described(getattr(job, role)) for role in SHARED_INPUTS},
        },
        "versions": versions(),
        "files": sorted(files - {RECORD}),
    }
    strict = json.loads(json.dumps(record), parse_constant=lambda infinite_or_nan: None)
    text = json.dumps(strict, indent=2, ensure_ascii=False)
    (folder / RECORD).write_bytes(f"{text}\n".encode(errors="backslashreplace"))


def recorded_job(path: Path, moved_to: Path | None, accept_changes: bool) -> tuple[Job, list[str]]:
    """The job in a run.json, and warnings about what is no longer as it was."""
    path = path / RECORD if path.is_dir() else path
    recorded: dict[Path, str | None] = {}

    def located(entry: dict[str, str]) -> Path:
        if entry["path"] is None:
            raise InputError("this run was given its input in Python, not as a file; repeat it there.")
        # A Windows path understands both kinds of slash, whichever system wrote the record.
        file = Path(entry["path"]) if moved_to is None else moved_to / PureWindowsPath(entry["path"]).name
        recorded[file] = entry["sha256"]
        return file

    with reading(path):
        text = read_text(path)
        try:
            record = json.loads(text)
            analysis, inputs = record["analysis"], record["inputs"]
            job = Job(
                analysis,
                ANALYSES[analysis].settings(**record["settings"]),
                file_settings_of(analysis)(**record["file_settings"]),
                (located(inputs["tables"][0]), *map(located, inputs["tables"][1:])),
                *(inputs.get(role) and located(inputs[role]) for role in SHARED_INPUTS),
            )
            before = dict(record["versions"])
        except (json.JSONDecodeError, LookupError, TypeError):
            raise InputError("this is no run.json as this version of cabc writes it; name one that is.") from None

    job, warnings = _as_it_was(job, {*record["settings"], *record["file_settings"]})
    for file, digest in recorded.items():
        if digest is None:  # it could not be read then either
            continue
        if not file.is_file():
            raise InputError(f"The input {file} is gone; if it has moved, name its folder with --inputs.")
        if fingerprint(file) != digest:
            changed = f"The input {file} has changed since the recorded run"
            if not accept_changes:
                raise InputError(f"{changed}; restore it, or add --accept-changes to use it as it is now.")
            warnings.append(f"{changed}.")
    if other := [f"{name} {before.get(name)}" for name, now in versions().items() if before.get(name) != now]:
        warnings.append(f"The recorded run used other versions ({', '.join(other)}), so results may differ.")
    return job, warnings


def _as_it_was(job: Job, recorded: set[str]) -> tuple[Job, list[str]]:
    """The job with the old behaviour in those settings that came after its record, and a warning that names them."""
    of_job, of_files = (
        {
            name: value
            for name, value in _BEFORE_THE_SETTING.items()
            if name in settings.specs() and name not in recorded and settings.applies(name)
        }
        for settings in (job.settings, job.files)
    )
    options = [
        flag(f"no_{name}") if value is False else f"{flag(name)} {value}" for name, value in (of_job | of_files).items()
    ]
    if not options:
        return job, []
    return replace(job, settings=replace(job.settings, **of_job), files=replace(job.files, **of_files)), [
        f"The recorded run is older than some settings, and is repeated as it ran: {' '.join(options)}. "
        "A new run would have safer defaults."
    ]
