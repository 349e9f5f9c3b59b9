"""``cabc demo``: from the Wisconsin breast cancer data to a panel, and from its model to new patients."""

from io import BytesIO
from pathlib import Path

import numpy as np
import pyarrow as pa
from sklearn.datasets import load_breast_cancer

from cabc_backend.cli.runs import run_job
from cabc_backend.cli.terminal import say
from cabc_backend.files.model_files import MODEL
from cabc_backend.files.output import OutputFolder
from cabc_backend.files.writers import write_csv
from cabc_backend.jobs.job import Job
from cabc_backend.runtime.errors import InputError

_SETTINGS = {"target": "diagnosis", "cluster_counts": (10, 5, 2, 1)}  # a schedule for 30 features
_ALL, _TRAINING, _NEW = "breast_cancer.csv", "training.csv", "new_patients.csv"


def run_demo(out: Path) -> None:
    """Save the data beside the results, so that the runs can be repeated and varied, and analyse it."""
    try:
        ran_before = _save_data(out)
    except OSError as error:
        raise InputError(f"The demo cannot write to {out} ({error.strerror}); choose another --out.") from None
    say("The Wisconsin diagnostic breast cancer data (Wolberg, Street and Mangasarian), with a third set aside.")
    say(f"\n== cabc rce-ife {out / _TRAINING} --target diagnosis --cluster-counts 10,5,2,1 --out {out}")
    run_job(Job.of("rce-ife", _SETTINGS, (out / _TRAINING,)), out, ran_before, None)
    say(f"\n== cabc predict {out / MODEL} {out / _NEW} --out {out / 'external'}")
    run_job(Job.of("predict", {}, (out / _NEW,), None, None, out / MODEL), out / "external", ran_before, None)


def _save_data(out: Path) -> bool:
    """Write the files that are not there yet, and say whether any was."""
    data = load_breast_cancer()
    columns = [data.target_names[data.target].tolist(), *data.data.T]
    table = pa.table(columns, names=["diagnosis", *data.feature_names.tolist()])
    is_new = np.arange(len(table)) % 3 == 2
    contents = {_ALL: _as_csv(table), _TRAINING: _as_csv(table.filter(~is_new)), _NEW: _as_csv(table.filter(is_new))}
    absent = [name for name, csv in contents.items() if not (out / name).is_file() or (out / name).read_bytes() != csv]
    ran_before = len(absent) < len(contents)
    OutputFolder(out, absent, [], overwrite=ran_before)
    out.mkdir(parents=True, exist_ok=True)
    for name in absent:
        (out / name).write_bytes(contents[name])
    return ran_before


def _as_csv(table: pa.Table) -> bytes:
    file = BytesIO()
    write_csv(table, file)
    return file.getvalue()
