import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def test_the_worked_study_runs_as_it_is_written(cabc):
    page = (ROOT / "docs" / "walkthrough.md").read_text(encoding="utf-8")
    simulate, select, predict = re.findall(r"```sh\n(.*)\n```", page)
    _, script, folder = simulate.split()
    subprocess.run([sys.executable, ROOT / script, folder], check=True)
    cabc(select.removeprefix("cabc "))
    cabc(predict.removeprefix("cabc "))

    selection, external = (json.loads(Path(folder, part, "run.json").read_bytes()) for part in ("panel", "external"))
    genes, markers = set(selection["panel"][1:]), {f"GENE000{number}" for number in range(1, 7)}
    assert markers <= genes and len(genes - markers) <= 1
    assert abs(selection["null_score"] - 0.7) < 0.04 and abs(selection["score"] - 0.95) < 0.03
    assert selection["adjusted_for"] == ["batch", "sequencing depth"] and selection["added_value_low"] > 0
    assert external["better_than_chance"] and abs(external["score"] - selection["score"]) < 0.05
    assert "too cautious" in external["verdict"]

    names = {}
    with pytest.warns(UserWarning):
        exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["found"].panel == selection["panel"]
    assert names["external"].summary["verdict"] == external["verdict"]
