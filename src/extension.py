"""KNIME's entry point: importing this module registers the six nodes."""

import logging
import sys
from pathlib import Path

# KNIME puts only this folder on the path. The backend lies beside it, in a clone and in a bundle alike, and
# goes first so that another version installed in the same Python is not taken for it.
sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from cabc_nodes import (  # noqa: F401
    abc_analysis,
    apply_selection,
    cluster_scorer,
    dialog,
    panel_predictor,
    rce_ife_loop,
    recursive_cabc_selector,
    wide_tables,
)

dialog.install()
wide_tables.install()

# The launcher sends every debug record to Java, and numba writes thousands.
logging.getLogger("numba").setLevel(logging.WARNING)
