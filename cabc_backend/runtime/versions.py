"""The versions behind a result, read from package metadata so that no library has to be imported."""

import platform
from importlib.metadata import version

from cabc_backend import __version__

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "pyarrow")


def versions() -> dict[str, str]:
    """The versions of this package, of Python and of the libraries that compute."""
    own = {"cabc-backend": __version__, "python": platform.python_version()}
    return own | {name: version(name) for name in _LIBRARIES}
