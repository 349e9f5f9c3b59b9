"""The output folder."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from cabc_backend.files.output import OutputFolder
from cabc_backend.runtime.errors import InputError


def publish(out, files, overwrite=False, inputs=()):
    with OutputFolder(out, [*files, "run.json"], inputs, overwrite).publishing() as folder:
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        (folder / "run.json").write_text(json.dumps({"versions": {"cabc-backend": "0"}, "files": list(files)}))


def content(folder):
    paths = (path for path in folder.rglob("*") if path.name != "run.json")
    return {path.relative_to(folder).as_posix(): path.is_dir() or path.read_text() for path in paths}


def test_new_and_empty_folders_take_results(tmp_path):
    (tmp_path / "empty").mkdir()
    for name in ("empty", "new/deep"):
        publish(tmp_path / name, {"a.csv": "1"})
    assert content(tmp_path) == {
        "empty": True,
        "empty/a.csv": "1",
        "new": True,
        "new/deep": True,
        "new/deep/a.csv": "1",
    }


def test_overwriting_is_asked_for_and_removes_just_our_files(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    publish(tmp_path, {"a.csv": "1", "figures/old.svg": "1"})
    with pytest.raises(InputError, match="--overwrite"):
        publish(tmp_path, {"b.csv": "2"})
    publish(tmp_path, {"b.csv": "2"}, overwrite=True)
    assert content(tmp_path) == {"notes.txt": "mine", "b.csv": "2"}


@pytest.mark.parametrize("name", ["a.csv", "run.json", "figures"])
def test_other_peoples_files_are_never_replaced(tmp_path, name):
    (tmp_path / name).write_text('{"files": ["a.csv"]}')
    with pytest.raises(InputError, match=f"{name} is not a result"):
        OutputFolder(tmp_path, ["a.csv", "run.json", "figures/a.svg"], [], overwrite=True)


def test_an_input_is_never_replaced(tmp_path):
    publish(tmp_path, {"a.csv": "1"})
    with pytest.raises(InputError, match=r"The input .*a.csv"):
        publish(tmp_path, {"b.csv": "2"}, overwrite=True, inputs=[tmp_path / "a.csv"])


def test_a_record_cannot_remove_files_outside_its_folder(tmp_path):
    (out := tmp_path / "out").mkdir()
    (mine := tmp_path / "mine.txt").write_text("mine")
    record = {"versions": {"cabc-backend": "0"}, "files": ["../mine.txt", str(mine)]}
    (out / "run.json").write_text(json.dumps(record))
    publish(out, {"a.csv": "1"}, overwrite=True)
    assert mine.read_text() == "mine"


def test_a_failure_while_writing_leaves_nothing(tmp_path):
    with (
        pytest.raises(InputError, match="No space left"),
        OutputFolder(tmp_path / "out", [], [], False).publishing() as folder,
    ):
        (folder / "a.csv").write_text("half")
        raise OSError(28, "No space left on device")
    assert content(tmp_path) == {}


def test_a_file_that_cannot_be_moved_leaves_the_earlier_results(tmp_path, monkeypatch):
    publish(tmp_path, {"a.csv": "1", "b.csv": "1"})
    rename = Path.rename

    def rename_unless_open(source, target):
        if source == tmp_path / "b.csv":
            raise PermissionError(13, "The file is in use")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", rename_unless_open)
    with pytest.raises(InputError, match="in use"):
        publish(tmp_path, {"a.csv": "2"}, overwrite=True)
    assert content(tmp_path) == {"a.csv": "1", "b.csv": "1"}
    assert (tmp_path / "run.json").exists()


KILLED_WHILE_WRITING = """
import os, pathlib, sys
from cabc_backend.files.output import OutputFolder
with OutputFolder(pathlib.Path(sys.argv[1]), [], [], False).publishing() as folder:
    (folder / "a.csv").write_text("half")
    os.kill(os.getpid(), 9)
"""


@pytest.mark.parametrize("out", [".", "new"])
def test_the_next_run_tidies_up_after_a_killed_one(tmp_path, out):
    subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, tmp_path / out], cwd=Path(__file__).parents[2])
    (left,) = tmp_path.iterdir()
    publish(tmp_path / out, {"a.csv": "1"})
    assert left.name.startswith(".cabc-") and not left.exists()


def test_tidying_spares_live_runs_and_other_peoples_folders(tmp_path):
    mine, recent, old = (tmp_path / f".cabc-{name}" for name in ("notes", "00000000-9-0000000a", "00000000-9-0000000b"))
    for folder in (mine, recent, old):
        folder.mkdir()
    for folder in (mine, old):
        os.utime(folder, (1e9, 1e9))
    with OutputFolder(tmp_path / "slow", [], [], False).publishing() as folder:
        (folder / "a.csv").write_text("1")
        publish(tmp_path / "quick", {})
    assert set(content(tmp_path)) == {mine.name, recent.name, "quick", "slow", "slow/a.csv"}


def test_an_unwritable_folder_is_refused_at_once(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a file"):
        OutputFolder(tmp_path / "file" / "out", [], [], False)

    attempts = []

    def refuse(*arguments):  # permissions do not bind an administrator, who may be running the tests
        attempts.append(arguments)
        assert len(attempts) == 1, "tried again"
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("os.mkdir", refuse)
    with pytest.raises(InputError, match=r"cannot be written .*Permission denied"):
        OutputFolder(tmp_path / "out", [], [], False)
