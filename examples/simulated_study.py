"""Write the files of the worked study in docs/walkthrough.md: python examples/simulated_study.py FOLDER

Two simulated RNA-seq cohorts. Six genes, GENE0001 to GENE0006, differ with the disease. So do the age, the batch and
the sequencing depth, as they do in real studies.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

N_GENES = 3000
LOG_FOLD_CHANGES = [0.65, -0.65, 0.6, -0.6, 0.55, 0.55]


def write_cohort(folder: Path, name: str, n_samples: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    ids = [f"{name[0].upper()}{number:03}" for number in range(1, n_samples + 1)]
    is_case = rng.random(n_samples) < 0.5
    in_second_batch = rng.random(n_samples) < np.where(is_case, 0.7, 0.3)

    logs = np.random.default_rng(0).normal(4, 1.5, (N_GENES, 1)) + rng.normal(0, 0.5, (N_GENES, n_samples))
    logs[: len(LOG_FOLD_CHANGES)] += np.outer(LOG_FOLD_CHANGES, is_case)
    logs[-300:] += in_second_batch
    depths = np.exp(rng.normal(0.4 * is_case, 0.4))
    genes = pd.Index([f"GENE{number:04}" for number in range(1, N_GENES + 1)], name="gene")
    pd.DataFrame(rng.poisson(np.exp(logs) * depths), genes, ids).to_csv(folder / f"{name}_counts.tsv", sep="\t")

    samples = {
        "sample": ids,
        "diagnosis": np.where(is_case, "case", "control"),
        "age": rng.normal(58 + 7 * is_case, 9).round().astype(int),
        "batch": np.where(in_second_batch, f"{name} 2", f"{name} 1"),
    }
    pd.DataFrame(samples).to_csv(folder / f"{name}_samples.csv", index=False)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    write_cohort(folder, "discovery", 240, seed=1)
    write_cohort(folder, "validation", 120, seed=2)
