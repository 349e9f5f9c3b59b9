"""What the command prints."""

import re
import textwrap
from typing import TYPE_CHECKING

import click

from cabc_backend.jobs.watcher import Watcher
from cabc_backend.runtime.progress import Status

if TYPE_CHECKING:
    import pyarrow as pa

    from cabc_backend.results.result import Result

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_MOST_SHOWN, _MOST_PREDICTIONS = 50, 10


def printable(text: str) -> str:
    """The text with control characters spelt out, so that a name from a file cannot drive the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def say(text: str, *, err: bool = False) -> None:
    """Print a line."""
    click.echo(printable(text), err=err)


def say_outcome(result: "Result", said: list[str]) -> None:
    """Print the verdict, the panel or a few samples' predictions, and the warnings that were not `said` before."""
    verdict = result.summary["verdict"]
    say(f"\n{verdict}")
    if result.analysis == "predict":
        _say_predictions(result.tables["predictions"])
    elif panel := result.summary.get("panel"):
        names = panel[:_MOST_SHOWN]
        if len(panel) > _MOST_SHOWN:
            names.append(f"and {len(panel) - _MOST_SHOWN:,} more")
        say(f"Panel of {len(panel):,}, best first:")
        say(textwrap.indent("\n".join(names), "  "))
    _warn([warning for warning in result.warnings if warning not in (verdict, *said)])


def _say_predictions(predictions: "pa.Table") -> None:
    if len(predictions) > _MOST_PREDICTIONS:
        return
    for row in predictions.drop_columns("in_training").to_pylist():
        (_, name), *cells = row.items()
        spelt = (
            f"{key} {cell:.4g}" if isinstance(cell, float) else f"{key} {cell}"
            for key, cell in cells
            if cell is not None
        )
        say(f"  {name}: {', '.join(spelt)}")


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


class Transcript(Watcher):
    """Follows one of several runs that go on at once, and holds back all but the notice of a long wait."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name
        self._lines: list[str] = []

    def notice(self, text: str) -> None:
        """Print at once, with the run's name."""
        say(f"{self._name}: {text}", err=True)

    def say(self, text: str) -> None:
        """Keep for `replay`."""
        self._lines.append(text)

    def replay(self) -> None:
        """Print what was held back."""
        _warn(self.warned)
        for line in self._lines:
            say(line)
