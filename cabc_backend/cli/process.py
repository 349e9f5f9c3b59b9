"""Running the command as a process that Ctrl-C ends at once."""

import io
import os
import signal
import sys
import threading
from types import FrameType

from cabc_backend.cli.commands import cabc
from cabc_backend.files.output import abandon_writing


def main() -> None:
    """Run the command line and exit.

    Python handles a signal only on the main thread and between compiled calls. So the job has a thread of
    its own, and the main thread only waits.
    """
    # Unlike Arrow's own allocator, the system's gives back what reading a wide file needed only briefly.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    exit_codes: list[str | int | None] = [1]

    def run() -> None:
        try:
            cabc(prog_name="cabc")
        except SystemExit as end:
            exit_codes.append(end.code)

    job = threading.Thread(target=run, name="cabc")
    job.start()
    while job.is_alive():
        job.join(0.1)  # on Windows, a wait without a timeout cannot be interrupted
    sys.exit(exit_codes[-1])


def _stop(number: int, frame: FrameType | None) -> None:
    """End without waiting for other threads, which may be compiling."""
    for again in (signal.SIGINT, signal.SIGTERM):
        signal.signal(again, signal.SIG_IGN)
    try:
        abandon_writing()
        os.write(2, b"\nStopped.\n")
    finally:
        os._exit(128 + number)
