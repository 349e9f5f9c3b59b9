"""Find the few features that matter, with recursive cABC analysis or RCE-IFE.

The public names load on first use, so that KNIME and ``cabc --help`` start without the numerical libraries.
"""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

_HOMES = {
    "FeatureNormaliser": "transformer",
    "InputError": "runtime.errors",
    "RCEIFESelector": "estimators",
    "RecursiveCABCSelector": "estimators",
    "abc_analysis": "abc.sets",
    "load_model": "api",
    "score_clusters": "cluster_scores",
    "select_features": "api",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
