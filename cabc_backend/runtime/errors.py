"""The two ways in which a run ends early on purpose."""


class InputError(ValueError):
    """Something the user can mend. The message names the column, value or setting and says what to do."""


class Cancelled(Exception):
    """The progress callback asked to stop."""
