"""The command as a process of its own: what it imports, what a terminal shows, and Ctrl-C."""

import io
import os
import signal
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from cabc_backend.cli.terminal import ProgressBar
from cabc_backend.runtime.progress import Status
from tests.cli.files import save, study

posix = pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")

# A job whose writing does not end.
SLOW_WRITER = """
import time
from cabc_backend.cli import main
from cabc_backend.jobs import save

def write_slowly(tables, folder, file_format):
    (folder / "items.csv").write_text("half")
    print("Writing", flush=True)
    time.sleep(600)

save.write_tables = write_slowly
main()
"""


def test_help_imports_no_numerical_library():
    line = [sys.executable, "-X", "importtime", "-m", "cabc_backend", "rce-ife", "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    imported = {entry.rpartition("|")[2].strip() for entry in done.stderr.splitlines()}
    assert "click" in imported
    assert imported.isdisjoint({"numpy", "pyarrow", "pandas", "numba", "matplotlib", "tqdm"})


def test_a_usage_error_is_the_exit_code():
    assert subprocess.run([sys.executable, "-m", "cabc_backend", "abc"], capture_output=True).returncode == 2


@posix
@pytest.mark.parametrize(
    ("line", "awaited"),
    [
        (["-m", "cabc_backend", "rce-ife", "data.csv", "--target", "class"], "Compiling"),
        (["-c", SLOW_WRITER, "abc", "data.csv", "--value", "g0"], "Writing"),
    ],
    ids=["compiling", "writing"],
)
def test_ctrl_c_ends_the_process_and_leaves_nothing(tmp_path, monkeypatch, line, awaited):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    save(study())
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([sys.executable, *line], text=True, **pipes) as process:
        try:
            assert any(printed.startswith(awaited) for printed in process.stdout)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
            assert process.stdout.read().strip() == "Stopped."
        finally:
            process.kill()
    assert not list(Path().glob("*cabc*"))


def test_a_terminal_shows_each_stage_and_the_time_left(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    with closing(ProgressBar()) as bar:
        bar(Status(0.0, "Compiling"))
        bar(Status(0.5, "Selecting", 30))
    assert "| Compiling" in terminal.getvalue()
    assert " 50%|" in terminal.getvalue()
    assert "Selecting, about 30 s left" in terminal.getvalue()
