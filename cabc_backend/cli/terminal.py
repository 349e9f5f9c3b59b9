"""What the command prints."""

import re
import textwrap
from typing import Any

import click

from cabc_backend.jobs.watcher import Watcher
from cabc_backend.runtime.progress import Status

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_MOST_SHOWN = 50


def printable(text: str) -> str:
    """The text with control characters spelt out, so that a name from a file cannot drive the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def say(text: str, *, err: bool = False) -> None:
    """Print a line."""
    click.echo(printable(text), err=err)


def say_outcome(summary: dict[str, Any], warnings: list[str]) -> None:
    """Print the verdict, the panel and the warnings."""
    say(f"\n{summary['verdict']}")
    if panel := summary.get("panel"):
        names = panel[:_MOST_SHOWN]
        if len(panel) > _MOST_SHOWN:
            names.append(f"and {len(panel) - _MOST_SHOWN:,} more")
        say(f"Panel of {len(panel):,}, best first:")
        say(textwrap.indent("\n".join(names), "  "))
    _warn([warning for warning in warnings if warning != summary["verdict"]])


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        say(f"Warning: {warning}", err=True)


class ProgressBar(Watcher):
    """Shows a run's stage and time left. Without a terminal, a compilation and a long run get a line."""

    def __init__(self) -> None:
        from tqdm import tqdm

        super().__init__()
        layout = "{percentage:3.0f}%|{bar:25}| {desc}"
        self._bar = tqdm(total=1.0, bar_format=layout, leave=False, dynamic_ncols=True, disable=None)
        self._announced = False

    def __call__(self, status: Status) -> None:
        if not self._bar.disable:
            self._bar.n = min(status.fraction, 1.0)
            self._bar.set_description_str(printable(str(status)))
        elif status.stage.startswith("Compiling") and not self._announced:
            self._announced = True
            self.notice(status.stage)
        else:
            super().__call__(status)

    def notice(self, text: str) -> None:
        """Print among the errors."""
        say(text, err=True)

    def say(self, text: str) -> None:
        """Print above the bar."""
        with self._bar.external_write_mode():
            say(text)

    def warn(self, warnings: list[str]) -> None:
        """Print, before the work, what the user may want to stop it for."""
        super().warn(warnings)
        with self._bar.external_write_mode():
            _warn(warnings)

    def close(self) -> None:
        """Take the bar off the screen."""
        self._bar.close()
