"""The papers' results under the published protocol, where we have their data: python -m benchmarks.papers"""

import numpy as np
import pandas as pd

from benchmarks.data import Data, real
from cabc_backend.analyses.cabc import run_cabc
from cabc_backend.analyses.rce_ife import run_rce_ife
from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.analyses import CABCSettings, RCEIFESettings

VARIANTS = {"RCE-IFE": {}, "RCE-IFE-SVM": {"learner": "svm"}, "SVM-RCE": {"learner": "svm", "drop_fraction": 0.0}}
REPETITIONS = 30


def leukemia_recursion() -> None:
    """Lötsch & Ultsch report 150 → 25 → 10 → 5 → 2 genes, with a balanced accuracy of 1 at 25."""
    X, y, _ = real("golub")
    table = Data(X[:, np.argsort(-X.var(axis=0))[:150]], y).table()
    for seed in range(5):
        try:
            result = run_cabc(table, CABCSettings(target="class", protocol="published", random_state=seed))
        except InputError as error:
            print(f"seed {seed}: {error}")
            continue
        levels = result.tables["performance"].to_pylist()
        print(f"seed {seed}:", " → ".join(f"{row['n_features']} ({row['balanced_accuracy']:.2f})" for row in levels))


def rce_variants() -> None:
    """Kuzudisli et al. report AUCs of 0.85, 0.84 and 0.83 over 20 sets, SVM-RCE keeping about 2.5x the features."""
    rows = []
    for name in ("golub", "singh", "shipp", "gravier", "tcga", "crc", "t2d"):
        table = real(name).table()
        for variant, changes in VARIANTS.items():
            settings = RCEIFESettings(
                target="class", protocol="published", validation="none", repetitions=REPETITIONS, **changes
            )
            levels = run_rce_ife(table, settings).tables["performance"].to_pylist()
            rows += [{"set": name, "variant": variant} | row for row in levels if row["n_clusters"] == 2]
    print(pd.DataFrame(rows).pivot_table(["auc", "n_features"], "set", "variant", margins=True).round(3).to_string())


if __name__ == "__main__":
    leukemia_recursion()
    rce_variants()
