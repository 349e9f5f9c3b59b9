"""``cabc demo``: RCE-IFE on the Wisconsin breast cancer data."""

from io import BytesIO
from pathlib import Path

import pyarrow as pa
from sklearn.datasets import load_breast_cancer

from cabc_backend.cli.runs import run_job
from cabc_backend.cli.terminal import say
from cabc_backend.files.output import OutputFolder
from cabc_backend.files.writers import write_csv
from cabc_backend.jobs.job import Job, StudyFileSettings
from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.analyses import RCEIFESettings

# A schedule for 30 features, and few repetitions for a short wait.
_SETTINGS = RCEIFESettings(target="diagnosis", cluster_counts=(10, 5, 2, 1), repetitions=20, validation_repetitions=5)


def run_demo(out: Path) -> None:
    """Save the data beside the results, so that the run can be repeated and varied, and analyse it."""
    say("RCE-IFE on the Wisconsin diagnostic breast cancer data (Wolberg, Street and Mangasarian).")
    path = out / "breast_cancer.csv"
    content = _as_csv()
    try:
        ran_before = path.exists() and path.read_bytes() == content
        if not ran_before:
            OutputFolder(out, [path.name], [], overwrite=False)
            out.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
    except OSError as error:
        raise InputError(f"The demo cannot write to {out} ({error.strerror}); choose another --out.") from None
    run_job(Job("rce-ife", _SETTINGS, StudyFileSettings(), (path,)), out, overwrite=ran_before, scheduler=None)


def _as_csv() -> bytes:
    data = load_breast_cancer()
    columns = [data.target_names[data.target].tolist(), *data.data.T]
    file = BytesIO()
    write_csv(pa.table(columns, names=["diagnosis", *data.feature_names.tolist()]), file)
    return file.getvalue()
