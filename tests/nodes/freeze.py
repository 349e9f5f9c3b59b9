"""Freeze what this version saves in a workflow, for later ones to load: ``python -m tests.nodes.freeze``.

Run it once for each release. The folders of earlier releases stay as they are.
"""

import json
from pathlib import Path

from tests.nodes.cases import outputs, planted, quick
from tests.nodes.host import Host

SAVED = Path(__file__).parent / "saved"

if __name__ == "__main__":
    host = Host()
    folder = SAVED / host.version
    folder.mkdir(parents=True, exist_ok=True)
    port = outputs(quick(host.node("rce_ife_loop"), n_features_to_select=3), planted())["Selection"]
    files = {
        "settings.json": {node_id: host.node(node_id).model for node_id in host.nodes},
        "selection_spec.json": json.loads(port.getSpec().toJsonString()),
        "selection.json": json.loads(Path(port.getFilePath()).read_text()),
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content, indent=2) + "\n")
        print(folder / name)
