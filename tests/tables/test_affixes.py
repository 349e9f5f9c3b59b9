"""Ids that differ by what stands around them."""

import random

import pyarrow as pa
import pytest

from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.join import join_samples

NUMBERS = range(1, 13)


def join(ids, sample_ids, id_name="id"):
    """The number in each matched row's partner, which stands in another order."""
    order = random.Random(0).sample(range(len(sample_ids)), len(sample_ids))
    samples = pa.table({"sample": sample_ids, "n": range(1, len(sample_ids) + 1)}).take(order)
    return join_samples(pa.table({id_name: ids, "g": [0.5] * len(ids)}), samples)


@pytest.mark.parametrize("swapped", [False, True])
@pytest.mark.parametrize(
    ("longer", "plain"),
    [
        ("aln/S{0}.sorted.bam", "S{0}"),
        (r"C:\run {0}{0}\s{0}.raw", "S{0}"),
        ("LFQ intensity S{0:02}", "S{0:02}"),
        ("PT.{0:02}.A", "PT-{0:02}-A"),
        ("X{0}", "{0}"),
        ("TCGA-A{0}-48{0}-01A-11R-15{0}-13", "TCGA-A{0}-48{0}-01"),
        ("TCGA.CZ.{0:04}.01A", "TCGA-CZ-{0:04}"),
    ],
)
def test_they_are_matched_and_the_run_says_so(longer, plain, swapped):
    spellings = (plain, longer) if swapped else (longer, plain)
    joined = join(*([spelling.format(number) for number in NUMBERS] for spelling in spellings))
    assert joined.table["n"].to_pylist() == list(NUMBERS)
    assert "Matched 12 samples one to one" in joined.warnings[0]


@pytest.mark.parametrize(
    ("ids", "sample_ids", "id_name"),
    [
        ([f"S{n}_rep{copy}" for n in NUMBERS for copy in (1, 2)], [f"S{n}" for n in NUMBERS], "id"),
        ([f"CD4{sign}_{n}" for n in NUMBERS for sign in "+-"], [f"CD4.{n}" for n in NUMBERS], "id"),
        ([f"T{n}" for n in NUMBERS], [f"N{n}" for n in NUMBERS], "id"),
        ([f"{'ab'[n % 2]}_{n}" for n in NUMBERS], [str(n) for n in NUMBERS], "id"),
        (list(NUMBERS), [f"S{n}" for n in NUMBERS], "Unnamed: 0"),
        ([f"Row{n}" for n in NUMBERS], [str(n) for n in NUMBERS], "<RowID>"),
    ],
    ids=["replicates", "signs", "both differ", "no shared prefix", "row numbers", "KNIME's RowIDs"],
)
def test_a_match_that_could_be_wrong_is_refused(ids, sample_ids, id_name):
    with pytest.raises(InputError, match="no sample id in common"):
        join(ids, sample_ids, id_name)


def test_equal_ids_go_first():
    joined = join(["S1", "S2", "S3 blank"], ["S1", "S2", "S3"])
    assert joined.table["id"].to_pylist() == ["S1", "S2"]
