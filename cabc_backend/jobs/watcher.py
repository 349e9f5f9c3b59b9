"""What a run tells while it works."""

import logging
from time import monotonic

from cabc_backend.runtime.progress import Status

_LONG_SECONDS = 60
_log = logging.getLogger("cabc_backend")


class Watcher:
    """Follows one table's run without a terminal, through `logging`. It is the run's progress callback.

    Attributes
    ----------
    warned
        The warnings that arose before the analysis.
    """

    def __init__(self) -> None:
        self.warned: list[str] = []
        self._started = monotonic()
        self._worth_telling = float(_LONG_SECONDS)

    def __call__(self, status: Status) -> None:
        """Say once that the run will be long, and again if that estimate doubles."""
        if status.seconds_left is None:
            return
        total = monotonic() - self._started + status.seconds_left
        if total > self._worth_telling:
            self._worth_telling = 2 * total
            self.notice(f"This run will take more than a minute. {status}.")

    def say(self, text: str) -> None:
        """Tell what was understood."""
        _log.info(text)

    def notice(self, text: str) -> None:
        """Tell why there is a wait."""
        _log.warning(text)

    def warn(self, warnings: list[str]) -> None:
        """Take what the user may want to stop the run for."""
        self.warned += warnings
