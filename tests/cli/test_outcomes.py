"""Numbers and survival times through the command, and the repeat of a run that guessed much."""

import numpy as np
import pandas as pd
import pytest

from tests.cli.files import SELECT, record, rows, save
from tests.shared_data import shared_file
from tests.synthetic import sequenced

pytestmark = pytest.mark.usefixtures("no_figures")

RNG = np.random.default_rng(0)
X = RNG.normal(5, 1, (40, 3)).round(2)
DAYS = RNG.exponential(1500 * np.exp(5 - X[:, 0])).round().astype(int)


@pytest.mark.parametrize(("separator", "decimal", "thousands"), [(";", ",", "."), (",", ".", ","), ("\t", ".", "")])
def test_the_whole_file_says_what_separates_a_times_thousands(cabc, separator, decimal, thousands):
    spelt = [f"{days:,}".replace(",", thousands) for days in DAYS]
    frame = pd.DataFrame(X).add_prefix("g").assign(days=spelt, dead=np.arange(40) % 4 > 0)
    frame.to_csv("data.csv", sep=separator, decimal=decimal, index=False)
    cabc(f"{SELECT} data.csv --target days --event dead --format parquet")
    assert pd.read_parquet("cabc-results/selected.parquet")["days"].tolist() == DAYS.tolist()


def test_a_repeat_makes_the_same_guesses(cabc):
    ids, patients = [f"S{row}" for row in range(40)], np.arange(40) // 2
    counts = sequenced(np.exp(RNG.normal(9, 0.5, 40)), 30)
    save({"gene": [f"G{n}" for n in range(30)], **dict(zip(ids, counts.tolist(), strict=True))}, "counts.csv")
    about = {"patient": patients, "plate": patients % 2, "OS": patients % 4 > 0, "OS.time": DAYS[patients]}
    pd.DataFrame({"id": ids, **about, "DSS": patients % 4 > 1}).to_csv("samples.csv", index=False)
    cabc(f"{SELECT} counts.csv --samples samples.csv --target OS.time --event OS --validation nested --outer-repeats 1")
    assert (record()["n_subjects"], record()["adjusted_for"]) == (20, ["plate", "sequencing depth"])
    cabc("repeat cabc-results --out again")
    for table in ("features", "validation", "selected"):
        assert rows(table, "again") == rows(table)


def test_xenas_files_run_as_they_are(cabc):
    data, samples = (shared_file(f"user-files/KIRC_{name}.gz") for name in ("miRNA_HiSeq_gene", "clinicalMatrix"))
    printed = cabc(f"{SELECT} --target OS.time --event OS", data, "--samples", samples)
    assert (record()["outcome"], record()["n_samples"], record()["n_subjects"]) == ("survival", 309, 241)
    assert "under the detection limit" in " ".join(printed.split())
