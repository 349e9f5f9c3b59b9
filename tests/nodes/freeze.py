"""Freeze what this version saves in a workflow, for later ones to load: ``python -m tests.nodes.freeze``.

It refuses a version that has a folder already, since what is frozen stays as it is.
"""

import json
from pathlib import Path

from tests.nodes.cases import outputs, planted, quick
from tests.nodes.host import Host

SAVED = Path(__file__).parent / "saved"


def predictions(host, port):
    """What a selection's model gives a few new samples."""
    return host.node("panel_predictor").execute(port, planted(6, seed=1))[0]["P (class=case)"].to_pylist()


if __name__ == "__main__":
    host = Host()
    folder = SAVED / host.version
    folder.mkdir()
    selector = quick(host.node("rce_ife_loop"), n_features_to_select=3, model="linear")
    port = outputs(selector, planted(shift=1.0))["Selection"]
    files = {
        "settings.json": {node_id: host.node(node_id).model for node_id in host.nodes},
        "selection_spec.json": json.loads(port.getSpec().toJsonString()),
        "selection.json": json.loads(Path(port.getFilePath()).read_bytes()),
        "predictions.json": predictions(host, port),
    }
    for name, content in files.items():
        (folder / name).write_bytes(json.dumps(content, indent=2).encode() + b"\n")
        print(folder / name)
