"""The output folder: results appear whole or not at all, and only our own files are ever replaced."""

import json
import os
import re
import shutil
import socket
import threading
import time
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

import psutil

from cabc_backend.runtime.errors import InputError

RECORD = "run.json"

# A scratch folder's name says which machine and process write to it.
_SCRATCH = re.compile(r"\.cabc-(?P<machine>[0-9a-f]{8})-(?P<process>\d{1,9})-[0-9a-f]{8}(-abandoned)?")
_DAY = 24 * 3600

_moving = threading.Lock()
_scratch_folders: set[Path] = set()


class OutputFolder:
    """A folder that is fit to take results; the constructor refuses any other.

    Earlier results are the files that the folder's run.json lists. The constructor changes nothing but for
    removing the hidden folders that killed runs have left.

    Parameters
    ----------
    planned
        The files and subfolders that the run will write, relative to the folder.
    inputs
        Files that must not be replaced or removed.

    Attributes
    ----------
    written
        The files that this run has published so far.
    """

    def __init__(self, path: Path, planned: Iterable[str], inputs: Iterable[Path], overwrite: bool) -> None:
        self.path = path
        with self._writing():
            self._home = next(place for place in (path.resolve(), *path.resolve().parents) if place.exists())
            if not self._home.is_dir():
                raise InputError(f"{self._home} is a file, not a folder; choose another --out.")
            self._stale = _listed_files(path)
            for file in inputs:
                if file.exists() and any(file.samefile(path / name) for name in self._stale):
                    raise InputError(f"The input {file} is one of the results in {path}; choose another --out.")
            if self._stale and not overwrite:
                raise InputError(
                    f"{path} holds the results of an earlier run; choose another --out, or add --overwrite."
                )
            self.written: set[str] = set()
            self._refuse_strangers(planned)
            _remove_dead_scratch(self._home)
            _new_scratch(self._home).rmdir()

    @contextmanager
    def publishing(self) -> Iterator[Path]:
        """Give an empty folder to fill. Its files then move in together, in place of earlier results."""
        with self._writing():
            with _moving:
                scratch = _new_scratch(self._home)
                _scratch_folders.add(scratch)
                (new := scratch / "new").mkdir()
            try:
                yield new
                with _moving:
                    self._move_in(new, scratch / "old")
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
                _scratch_folders.discard(scratch)

    def _move_in(self, new: Path, old: Path) -> None:
        names = files_in(new)
        if not self.path.exists():
            self.path.resolve().parent.mkdir(parents=True, exist_ok=True)
            new.rename(self.path.resolve())
        else:
            self._refuse_strangers(names)
            replaced = self._stale | (self.written & names)
            # The record leaves first and arrives last, so a folder that has one is complete.
            moves = [(self.path / name, old / name) for name in sorted(replaced, key=RECORD.__ne__)]
            moves += [(new / name, self.path / name) for name in sorted(names, key=RECORD.__eq__)]
            _move_all(moves)
            for name in replaced:
                for emptied in PurePosixPath(name).parents[:-1]:
                    with suppress(OSError):
                        (self.path / emptied).rmdir()
        self._stale = set()
        self.written |= names

    def _refuse_strangers(self, names: Iterable[str]) -> None:
        ours = self._stale | self.written
        for name in names:
            place = self.path / name
            in_the_way = [place] if os.path.lexists(place) and name not in ours else []
            in_the_way += [self.path / up for up in PurePosixPath(name).parents if (self.path / up).is_file()]
            if in_the_way:
                raise InputError(
                    f"{in_the_way[0]} is not a result of an earlier run and would be overwritten; "
                    "move it, or choose another --out."
                )

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"The results cannot be written to {self.path} ({error.strerror or error}); close any that "
                "are open in another program, or choose another --out."
            ) from None


def files_in(folder: Path) -> set[str]:
    """The files below a folder, relative to it."""
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def abandon_writing() -> None:
    """Before the process ends early: let a move finish, allow no other, and remove what is half written."""
    _moving.acquire()
    for scratch in list(_scratch_folders):
        with suppress(OSError):  # under a new name, the writing thread can add nothing to it
            scratch = scratch.rename(f"{scratch}-abandoned")
        shutil.rmtree(scratch, ignore_errors=True)


def _machine() -> str:
    return f"{zlib.crc32(socket.gethostname().encode()):08x}"


def _new_scratch(home: Path) -> Path:
    """Not `tempfile.mkdtemp`: on Windows that takes a refusal for a name in use, and tries two billion more."""
    scratch = home / f".cabc-{_machine()}-{os.getpid()}-{uuid.uuid4().hex[:8]}"
    scratch.mkdir()
    return scratch


def _remove_dead_scratch(home: Path) -> None:
    """Remove what runs have left whose process is gone or, as another machine's cannot be asked, a day old."""
    for scratch in home.glob(".cabc-*"):
        if not (owner := _SCRATCH.fullmatch(scratch.name)):
            continue
        with suppress(OSError):  # another run may be removing it too
            ended = owner["machine"] == _machine() and not psutil.pid_exists(int(owner["process"]))
            if ended or time.time() - scratch.stat().st_mtime > _DAY:
                shutil.rmtree(scratch)


def _listed_files(folder: Path) -> set[str]:
    """The files of an earlier run that are still there. A record speaks only for its own folder."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        names = {RECORD, *map(str, record["files"])} if "cabc-backend" in record["versions"] else set()
    except (FileNotFoundError, IsADirectoryError, ValueError, KeyError, TypeError):
        return set()
    inside = folder.resolve()
    return {name for name in names if (folder / name).is_file() and inside in (folder / name).resolve().parents}


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Make all of the moves or, if one fails, none."""
    done: list[tuple[Path, Path]] = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            source.rename(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.rename(source)
        raise
