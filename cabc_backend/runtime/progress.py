"""The one callback through which a run reports progress and learns that it should stop."""

from collections.abc import Callable
from typing import NamedTuple


class Status(NamedTuple):
    """How far a run is. `fraction` never falls; `seconds_left` is None until it can be estimated."""

    fraction: float
    stage: str
    seconds_left: float | None = None

    def __str__(self) -> str:
        if self.seconds_left is None:
            return self.stage
        seconds = max(1, round(self.seconds_left))
        left = f"{seconds} s" if seconds < 90 else f"{round(seconds / 60)} min"
        return f"{self.stage}, about {left} left"


# Called a few times a second, always on the thread that started the run. A true result cancels.
Progress = Callable[[Status], bool | None]


def no_progress(status: Status) -> None:
    """The callback for callers that neither watch nor cancel."""
