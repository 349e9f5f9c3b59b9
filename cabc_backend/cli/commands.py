"""The commands and their arguments."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import click

from cabc_backend import __version__
from cabc_backend.cli.options import Command, Option, options_of
from cabc_backend.cli.register import register
from cabc_backend.cli.terminal import printable, say
from cabc_backend.jobs.job import ANALYSES, FILES, Job, file_settings_of
from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.sections import EFFORT

_PATH = click.Path(path_type=Path, readable=False)  # the readers say what is wrong with a path


class _Commands(click.Group):
    """Lists the commands in their given order, and shows what the user can mend without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(printable(str(error))) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="cabc")
def cabc() -> None:
    """Find the few features that matter.

    \b
    To see it work:  cabc demo
    On your data:    cabc select TABLE --target COLUMN
    On new samples:  cabc predict cabc-results TABLE
    """


def _out(default: str) -> Option:
    return Option(
        "--out",
        type=_PATH,
        default=default,
        show_default=True,
        metavar="DIR",
        help="The folder for the results.",
    )


_OUT = _out("cabc-results")
_OVERWRITE = Option("--overwrite", is_flag=True, help="Replace the results of an earlier run in that folder.")
_SCHEDULER = Option(
    "--scheduler",
    section=EFFORT,
    metavar="ADDRESS",
    help="Run on this Dask scheduler, such as tcp://host:8786.",
)
_SAMPLES = Option(
    "--samples",
    type=_PATH,
    metavar="FILE",
    help="A table with the samples' outcomes, joined by id; or a CLS file; or a GEO series matrix.",
)
_FEATURE_SETS = Option(
    "--feature-sets",
    type=_PATH,
    metavar="FILE",
    help="Groups of features to use in place of clusters: a GMT file, or a table of (group, feature) pairs.",
)


def _check_order(model: Path, last_table: Path) -> None:
    """Refuse a selection's folder in the table's place, with a table in the model's."""
    from cabc_backend.files.model_files import MODEL

    if (last_table / MODEL).is_file() and model.is_file() and ".json" not in model.suffixes:
        raise InputError(f"Give the model first, and then the table: {last_table} before {model}.")


def _warn_of_stray_words(tables: tuple[Path, ...]) -> None:
    """In `--target disease state` and `--exclude age sex`, the last word arrives as one more table."""
    words = [path.name for path in tables if len(path.parts) == 1 and not path.suffix and not path.exists()]
    if words and len(tables) > 1:
        say(
            f"Warning: {words[0]!r} belongs to no option, so it is taken for a table. Put quotes around a name with "
            "spaces, and commas between several names. Each column needs its option, such as --target.",
            err=True,
        )


def _analyse(analysis: str, tables: tuple[Path, ...], out: Path, overwrite: bool, **given: Any) -> None:
    from cabc_backend.cli.runs import run_job
    from cabc_backend.files.model_files import model_path

    with suppress(OSError):  # the readers say what is wrong with a path
        if "model_file" in given:
            _check_order(given["model_file"], tables[-1])
        _warn_of_stray_words(tables)
    model = model_path(given["model_file"]) if "model_file" in given else None
    job = Job.of(analysis, given, tables, given.get("samples"), given.get("feature_sets"), model)
    run_job(job, out, overwrite, given.get("scheduler"))


def _analysis_command(name: str) -> Command:
    analysis = ANALYSES[name]
    formats = "CSV, TSV, Excel, OpenDocument, Parquet, Arrow, GCT, or a table from GEO, QIIME 2 or mothur"
    arguments = [click.Argument(["tables"], type=_PATH, nargs=-1, required=True, metavar="TABLE...")]
    about, others = "", [_SAMPLES, *[_FEATURE_SETS] * analysis.takes_feature_sets, _OUT, _OVERWRITE, _SCHEDULER]
    if name == "abc":
        formats, others = "CSV, TSV, Excel, OpenDocument, Parquet or Arrow", [_OUT, _OVERWRITE]
    elif name == "predict":
        arguments.insert(0, click.Argument(["model_file"], type=_PATH, metavar="MODEL"))
        about = (
            "MODEL is a selection's model.json, or its folder. A table with outcomes gets an external validation.\n\n"
        )
        others = [_SAMPLES, _out("cabc-predictions"), _OVERWRITE]
    return Command(
        name,
        callback=partial(_analyse, name),
        short_help=analysis.help,
        help=f"{analysis.help}\n\n{about}TABLE is {formats}, gzipped or not. "
        "Several tables get a folder each, and a summary across them.",
        params=[*arguments, *options_of(analysis.settings), *options_of(file_settings_of(name)), *others],
    )


for _name in dict.fromkeys(["select", *ANALYSES]):  # the one to begin with comes first
    cabc.add_command(_analysis_command(_name))


@cabc.command(
    cls=Command, params=[_out("cabc-demo")], short_help="Select a panel on real data, and test it on new patients."
)
def demo(out: Path) -> None:
    """Run RCE-IFE on two thirds of scikit-learn's Wisconsin breast cancer data, and predict the other third."""
    from cabc_backend.cli.demo import run_demo

    run_demo(out)


@cabc.command(
    cls=Command,
    short_help="Repeat a run from its run.json.",
    params=[
        click.Argument(["record"], type=_PATH, metavar="RUN_JSON"),
        _OUT,
        _OVERWRITE,
        Option(
            "--inputs",
            type=_PATH,
            metavar="DIR",
            section=FILES,
            help="The folder to which the inputs have moved.",
        ),
        Option("--accept-changes", is_flag=True, section=FILES, help="Run even if an input has changed."),
        _SCHEDULER,
    ],
)
def repeat(
    record: Path, out: Path, overwrite: bool, inputs: Path | None, accept_changes: bool, scheduler: str | None
) -> None:
    """Repeat a run from its run.json, or from the folder that holds it, with the same inputs and settings."""
    from cabc_backend.cli.runs import run_job
    from cabc_backend.jobs.record import recorded_job

    job, warnings = recorded_job(record, inputs, accept_changes)
    run_job(job, out, overwrite, scheduler, warnings)


cabc.add_command(register, "register-knime")
