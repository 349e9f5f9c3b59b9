"""A run's result files."""

from dataclasses import replace
from pathlib import Path

from cabc_backend.files.model_files import MODEL_FILES, write_model
from cabc_backend.files.output import RECORD, files_in
from cabc_backend.files.writers import check_workbook, table_files, write_tables
from cabc_backend.jobs.analyse import Run
from cabc_backend.jobs.job import Job
from cabc_backend.jobs.record import write_record
from cabc_backend.outcomes.kinds import KINDS
from cabc_backend.results.prediction import PredictionResult, prediction_schemas
from cabc_backend.results.result import Result, SelectionResult
from cabc_backend.results.schemas import schemas_of
from cabc_backend.runtime.errors import InputError

REPORT = "report.html"

_FIGURES = "figures"


def planned_files(job: Job) -> list[str]:
    """The files that `write_run` will write, as far as they are known before the work."""
    stems, others = ["items", "limits"], [REPORT, RECORD]
    if job.analysis == "predict":
        stems = ["predictions", *(stem for kind in KINDS.values() for stem in prediction_schemas(kind))]
    elif job.analysis != "abc":
        stems = ["selected", *(stem for kind in KINDS.values() for stem in schemas_of(job.analysis, kind))]
        others += MODEL_FILES
    return [*table_files(list(dict.fromkeys(stems)), job.files.format), *others]


def write_run(run: Run, folder: Path) -> Result:
    """Fill a folder with the result's tables, model, report and record. Return it with any new warning."""
    from cabc_backend.report import render

    result, file_format = run.result, run.job.files.format
    tables, warnings = result.tables, []
    if isinstance(result, PredictionResult):  # without outcomes, most have no rows
        tables = {stem: table for stem, table in tables.items() if table.num_rows}
    if file_format == "xlsx":
        try:
            check_workbook(tables)
        except InputError as error:  # the work is done, and must not be lost
            file_format = "csv"
            warnings.append(f"{str(error).rpartition(';')[0]}, so the tables were written as CSV.")
    folder.mkdir(exist_ok=True)
    warnings += write_tables(tables, folder, file_format)
    if isinstance(result, SelectionResult):
        write_model(str(result.selection.model), result.formula, folder)
    result = replace(result, warnings=[*result.warnings, *warnings])

    report = render(result)
    (folder / REPORT).write_text(report.html, encoding="utf-8")
    for stem, svg in report.figures.items():
        (folder / _FIGURES).mkdir(exist_ok=True)
        (folder / _FIGURES / f"{stem}.svg").write_text(svg, encoding="utf-8")
    write_record(folder, run.job, run.fingerprints, result.summary, result.warnings, files_in(folder))
    return result
