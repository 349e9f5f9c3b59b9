"""Register a clone of the repository with KNIME, as an extension that runs on the present Python."""

import locale
import shutil
import sys
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Any

import click

PROPERTY = "-Dknime.python.extension.config="
# KNIME's launcher reads knime.ini in the system's own encoding, which on Windows is seldom UTF-8.
_INI_ENCODING = locale.getencoding() if sys.platform == "win32" else sys.getfilesystemencoding()
_EXTRA = "run `pip install -e '.[knime]'` in the clone"


@click.command()
@click.option(
    "--knime",
    type=click.Path(exists=True, path_type=Path),
    help="KNIME's installation folder or its knime.ini. Only with this option is knime.ini changed; a backup is kept.",
)
@click.option(
    "--clone",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder that holds knime.yml. Default: the one this command runs from, or else the current one.",
)
@click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file that tells KNIME where the clone and its Python are. "
    "Default: the one that knime.ini already names, or else one among your user settings.",
)
def register(knime: Path | None, clone: Path | None, config: Path | None) -> None:
    """Make the nodes of a clone appear in KNIME."""
    _check_environment()
    root = _find_clone(clone)
    ini = _find_ini(knime) if knime else None
    try:
        lines = _read_lines(ini) if ini else []
        named = [Path(line.strip().removeprefix(PROPERTY)) for line in lines if _names_config(line)]
        own = Path(click.get_app_dir("cabc")) / "knime-config.yml"
        config = (config or (named[-1] if named else own)).absolute()
        new_ini = _ini_with(lines, config)
        _write(config, _config_with(root, config).encode())
        if ini:
            _write(ini, new_ini)
    except OSError as error:
        raise click.ClickException(
            f"Cannot use {error.filename}: {error.strerror}. Run this as a user who may change that file."
        ) from None
    if ini:
        click.echo("Restart KNIME. The nodes are under Community Nodes > Feature Selection (cABC, RCE-IFE).")
    else:
        click.echo(f"Add this line at the end of knime.ini, or run again with --knime:\n{PROPERTY}{config}")


def _check_environment() -> None:
    """Refuse what KNIME would answer only by not showing the nodes."""
    from importlib.metadata import version

    if missing := [name for name in ("markdown", "py4j", "pytz", "yaml") if not find_spec(name)]:
        raise click.ClickException(f"This Python lacks {', '.join(missing)}, which KNIME needs; {_EXTRA}.")
    if tuple(map(int, version("markdown").split(".")[:2])) >= (3, 11):
        raise click.ClickException(f"KNIME loads no extension with markdown {version('markdown')}; {_EXTRA}.")
    if (api := find_spec("knime")) and api.submodule_search_locations is None:
        raise click.ClickException(f"{api.origin} hides KNIME's own Python API; run `pip uninstall knime`.")


def _find_clone(given: Path | None) -> Path:
    folders = [given] if given else [Path(__file__).parents[2], Path.cwd()]
    for folder in folders:
        if (folder / "knime.yml").is_file():
            return folder.resolve()
    raise click.ClickException(f"{folders[-1]} holds no knime.yml; name the repository's clone with --clone.")


def _find_ini(given: Path) -> Path:
    for path in (given, given / "knime.ini", given / "Contents" / "Eclipse" / "knime.ini"):
        if path.is_file() and path.suffix == ".ini":
            return path
    raise click.ClickException(f"{given} holds no knime.ini; give KNIME's installation folder to --knime.")


def _names_config(line: str) -> bool:
    return line.strip().startswith(PROPERTY)


def _read_lines(path: Path) -> list[str]:
    return path.read_bytes().decode(_INI_ENCODING, errors="surrogateescape").splitlines(keepends=True)


def _config_with(root: Path, config: Path) -> str:
    """The text of `config` with this clone's entry. KNIME reads one such file, so other entries stay."""
    import yaml

    extension = yaml.safe_load((root / "knime.yml").read_bytes())
    try:
        entries: Any = (yaml.safe_load(config.read_bytes()) if config.exists() else None) or {}
    except yaml.YAMLError:
        entries = None
    if not isinstance(entries, dict):
        raise click.ClickException(f"{config} is no list of KNIME extensions; name another file with --config.")
    # sys.executable is not resolved: a virtual environment's python is a link to one without the packages.
    conda = (Path(sys.prefix) / "conda-meta").is_dir()
    python = {"conda_env_path": sys.prefix} if conda else {"python_executable": sys.executable}
    entries[f"{extension['group_id']}.{extension['name']}"] = {
        "src": str(root),
        **python,
        "debug_mode": False,
    }
    return yaml.safe_dump(entries, sort_keys=False)


def _ini_with(lines: list[str], config: Path) -> bytes:
    """The content of knime.ini with the property as its last line, since Java's options follow -vmargs."""
    kept = [line.rstrip("\r\n") for line in lines if not _names_config(line)]
    if "-vmargs" not in map(str.strip, kept):
        kept.append("-vmargs")
    newline = "\r\n" if lines and lines[0].endswith("\r\n") else "\n"
    try:
        return newline.join([*kept, f"{PROPERTY}{config}", ""]).encode(_INI_ENCODING, errors="surrogateescape")
    except UnicodeEncodeError:
        raise click.ClickException(
            f"knime.ini cannot name {config}, as this system's encoding ({_INI_ENCODING}) lacks some of its letters; "
            "give a path without them to --config."
        ) from None


def _write(path: Path, content: bytes) -> None:
    """Write a file, after copying what it held to a backup that overwrites no earlier one."""
    if path.exists():
        if path.read_bytes() == content:
            click.echo(f"{path} is up to date.")
            return
        backups = (path.with_name(f"{path.name}.bak{number or ''}") for number in count())
        backup = shutil.copy2(path, next(name for name in backups if not name.exists()))
        click.echo(f"Kept a backup as {backup}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    click.echo(f"Wrote {path}.")
