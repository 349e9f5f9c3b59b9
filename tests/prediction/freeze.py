"""Freeze this version's models and records, for later ones to load: ``python -m tests.prediction.freeze``.

It refuses a version that has its folders already, since what is frozen stays as it is.
"""

import gzip
import json
import tempfile
from pathlib import Path

import pyarrow as pa
from click.testing import CliRunner
from pyarrow import csv

from cabc_backend import __version__, load_model
from cabc_backend.cli.commands import cabc
from tests.prediction.studies import SETTINGS, changed, cohort, select

MODELS, RECORDS = Path(__file__).parent / "saved", Path(__file__).parents[1] / "cli" / "saved"


def predicted(folder, name):
    """What a frozen model gives its frozen samples."""
    validation = load_model(folder / f"{name}.json.gz").validate(folder / f"{name}.csv")
    return {
        "predictions": json.loads(validation.tables["predictions"].to_json(orient="records", double_precision=15)),
        "shares_subjects": "were also in the training table" in validation.summary["verdict"],
    }


def freeze_models(folder):
    """The samples are two of the training table, and ten more of its patients; one has a gap."""
    expected = {}
    for name in ("counts", "sparse counts", "forest", "three classes", "continuous", "survival"):
        old, new = (
            changed(cohort(name, n_rows, seed), patient=[f"P{first + row // 2}" for row in range(n_rows)])
            for n_rows, seed, first in ((40, 0, 0), (10, 1, 5))
        )
        new = changed(new, g00=[None, *new["g00"].to_pylist()[1:]])
        stem, model = name.replace(" ", "_"), select(old, subject="patient", **SETTINGS[name]).selection.model
        (folder / f"{stem}.json.gz").write_bytes(gzip.compress(model.encode(), mtime=0))
        csv.write_csv(pa.concat_tables([old.slice(0, 2), new]), folder / f"{stem}.csv")
        expected[stem] = predicted(folder, stem)
    (folder / "expected.json").write_bytes(json.dumps(expected).encode() + b"\n")


def freeze_records(folder):
    """A selection and a prediction, with their inputs named as if they stood in the working folder."""
    csv.write_csv(cohort("survival", 40).select(range(11)), folder / "data.csv")
    csv.write_csv(cohort("survival", 20, seed=1).select(range(11)), folder / "new.csv")

    def run(record, *arguments):
        with tempfile.TemporaryDirectory() as out:
            assert CliRunner().invoke(cabc, [*map(str, arguments), "--out", out]).exit_code == 0
            content = json.loads(Path(out, "run.json").read_bytes())
            for entry in filter(None, [*content["inputs"]["tables"], content["inputs"]["model"]]):
                entry["path"] = Path(entry["path"]).name
            (folder / record).write_bytes(json.dumps(content, indent=2).encode() + b"\n")
            for model in Path(out).glob("model.json"):
                (folder / model.name).write_bytes(model.read_bytes())

    options = "--target y --event dead --horizon 5 --always-keep g02 --model linear --outer-repeats 1 --repetitions 1"
    run("run.json", "select", folder / "data.csv", *options.split())
    run("prediction.json", "predict", folder / "model.json", folder / "new.csv", "--standardise")


if __name__ == "__main__":
    for freeze, home in ((freeze_models, MODELS), (freeze_records, RECORDS)):
        (home / __version__).mkdir()
        freeze(home / __version__)
