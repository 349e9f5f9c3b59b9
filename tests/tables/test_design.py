"""What is taken for counts, batches, pairs and undetected values, and how each guess is switched off."""

import numpy as np
import pyarrow as pa
import pytest

from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.analyses import CABCSettings
from cabc_backend.tables.matrix import no_tick
from cabc_backend.tables.subgroups import subgroups
from cabc_backend.tables.table import read_study_table
from tests.synthetic import planted, sequenced, table_of

Y = np.arange(120) % 2
NOISE = planted(120, 10, 0)[0]
DEPTHS = np.exp(np.random.default_rng(0).normal(9, 0.5, 120))


def study(X=NOISE, columns=(), annotations=(), y=Y, **settings):
    table, settings = table_of(X, y, **dict(columns)), CABCSettings(target="class", **settings)
    return table, *read_study_table(table, settings, row_ids=None, annotations=annotations, tick=no_tick)


def design_of(*arguments, **settings):
    return study(*arguments, **settings)[2]


def whole_numbers(kind, rng):
    return {
        "reads": lambda: sequenced(DEPTHS),
        "sparse reads": lambda: sequenced(DEPTHS / 100, 300),
        "rarefied reads": lambda: rng.multinomial(5000, rng.dirichlet(np.full(50, 0.5)), 120),
        "even reads": lambda: rng.poisson(50 * np.exp(rng.normal(0, 0.15, (120, 1))), (120, 40)),
        "accounts": lambda: np.exp(rng.normal([11, *rng.uniform(1, 6, 29)], 1, (120, 30))).round(),
        "scores": lambda: np.clip(rng.normal(60, 20, (120, 1)) + rng.normal(0, 20, (120, 40)), 0, 100).round(),
        "flags": lambda: rng.random((120, 300)) < rng.uniform(0.01, 0.3, 300),
        "a few reads": lambda: sequenced(DEPTHS, 10),
    }[kind]()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("kind", "are_counts"),
    [(f"{kind}reads", True) for kind in ("", "sparse ", "rarefied ", "even ")]
    + [(kind, False) for kind in ("accounts", "scores", "flags", "a few reads")],
)
def test_counts_are_told_from_other_whole_numbers(kind, are_counts, seed):
    design = design_of(whole_numbers(kind, np.random.default_rng(seed)))
    assert (design.normalisation is not None) == are_counts
    assert design.adjusted == (["sequencing depth"] if are_counts and kind != "rarefied reads" else [])


def test_clinical_columns_beside_counts_are_left_alone_and_one_huge_library_hides_no_count():
    rng = np.random.default_rng(0)
    counts = sequenced([*DEPTHS[1:], 2e5])
    counts[-1, 0] = counts[0, 0]
    clinical = {"Age (y)": rng.geometric(0.1, 120), "pulse": rng.integers(50, 100, 120), "ward": Y, "crp": NOISE[:, 0]}
    _, dataset, design = study(counts, clinical)
    assert {*dataset.names} - {dataset.names[place] for place in design.normalisation.features} == set(clinical)


@pytest.mark.parametrize("share", [0.15, 0.6])
def test_estimated_counts_are_counts_and_rounded_intensities_are_not(share):
    rng, counts = np.random.default_rng(0), sequenced(DEPTHS, 400)
    estimated = counts * np.where(rng.random(400) < share, rng.uniform(0.8, 1, counts.shape), 1)
    assert len(design_of(estimated.round(2)).normalisation.features) == 400
    assert design_of((counts * rng.uniform(0.8, 1, counts.shape)).round(1)).normalisation is None


def test_each_guess_can_be_switched_off():
    counts = sequenced(DEPTHS / 10).astype(float)
    counts[counts < 1] = np.nan
    columns = {"plate": np.arange(120) // 40, "patient": np.arange(120) // 2}
    everything = {"'plate'", "the subject", "sequencing depth"}
    for settings, lacking, fills_low in [
        ({}, set(), True),
        ({"guess_batches": False}, {"'plate'", "the subject"}, True),
        ({"exclude": ["plate"]}, {"'plate'"}, True),
        ({"include": ["plate"]}, {"'plate'"}, True),
        ({"guess_subject": False}, {"the subject"}, True),
        ({"normalisation": "none"}, {"sequencing depth"}, True),
        ({"missing_values": "median"}, set(), False),
        ({"protocol": "published"}, everything, False),
    ]:
        design = design_of(counts, columns, **settings)
        assert (set(design.adjusted), design.samples.fills_low is not None) == (everything - lacking, fills_low)
        assert all("To overrule this" in note for note in design.notes)


def test_gaps_at_random_get_the_median():
    rng = np.random.default_rng(0)
    X = rng.normal(rng.normal(5, 2, 200), 1, (120, 200))
    X[rng.random(X.shape) < rng.uniform(0, 0.5, 200)] = np.nan
    assert design_of(X).samples.fills_low is None


@pytest.mark.parametrize(
    ("name", "values"),
    [("platelets", np.arange(120) % 7), ("RUNX1", Y), ("run", NOISE[:, 0] / 2), ("plate", np.arange(120) * 37 % 101)],
)
def test_a_measurement_is_no_batch(name, values):
    _, dataset, design = study(columns={name: values})
    assert (design.adjusted, name in dataset.names) == ([], True)


@pytest.mark.parametrize("origin", [0, 20_240_100, 1.7e12])
def test_a_confounder_counts_wherever_its_scale_begins(origin):
    days = np.random.default_rng(0).integers(30, size=120)
    covariates = design_of(columns={"scanned": origin + days}, adjust_for=["scanned"]).samples.covariates
    np.testing.assert_allclose(covariates.remove(days[None] * 1.0), 0, atol=1e-6)


@pytest.mark.parametrize("decimals", [0, 1])
def test_a_confounder_is_read_as_a_feature_is(decimals):
    ages = np.random.default_rng(0).uniform(20, 89, 117).round(decimals).tolist()

    def covariates(gap, values):
        return design_of(columns={"age": [gap] * 3 + values}, adjust_for=["age"]).samples.covariates

    expected = covariates(None, ages).numbers
    np.testing.assert_array_equal(covariates(-999, ages).numbers, expected)
    np.testing.assert_array_equal(covariates("NA", list(map(str, ages))).numbers, expected)
    with pytest.raises(InputError, match="'age' holds numbers, but '>89' in row 1"):
        covariates(">89", list(map(str, ages)))


@pytest.mark.parametrize(("name", "spell"), [("match", str), ("Hospital", int), ("matchID", int)])
def test_codes_stay_levels(name, spell):
    pairs = [spell(row // 2) for row in range(120)]
    assert design_of(columns={name: pairs}, adjust_for=[name]).samples.covariates.levels.max() == 59


@pytest.mark.parametrize("name", ["__index_level_0__", "Unnamed: 0", "row"])
def test_row_numbers_of_stacked_tables_are_subjects_only_if_their_rows_are_alike(name):
    rows, y = np.arange(120) % 60, np.arange(120) // 60
    _, dataset, design = study(columns={name: rows}, y=y)
    assert (dataset.fates, design.adjusted) == ({name: "row number"}, [])
    assert design_of(NOISE + 2 * NOISE[rows], {name: rows}, y=y).adjusted == ["the subject"]


def test_many_confounders_add_up_where_their_combinations_would_leave_nothing():
    rng = np.random.default_rng(0)
    columns = {name: rng.integers(6, size=120) for name in ("ward", "scanner", "reader")}
    paired = {"patient": np.arange(120) // 2, "plate": rng.integers(12, size=120)}
    for design, codes, most in [
        (design_of(columns=columns, adjust_for=list(columns)), columns, 16),
        (design_of(columns=paired), paired, 71),
    ]:
        assert design.inseparable == []
        assert design.samples.covariates.n_parameters <= most
        effects = sum(rng.normal(size=60)[column] for column in codes.values())
        np.testing.assert_allclose(design.samples.covariates.remove(effects[None]), 0, atol=1e-6)


def test_tcgas_patient_column_is_the_subject():
    _, dataset, _ = study(columns={"_PATIENT": [f"TCGA-{min(row, 130 - row)}" for row in range(120)]})
    assert dataset.settings.subject == "_PATIENT"


def test_a_column_has_one_role():
    for settings in ({"adjust_for": ["class"]}, {"always_keep": ["Class"]}):
        with pytest.raises(InputError, match="both the outcome and"):
            study(**settings)
    with pytest.raises(InputError, match="both a known predictor and adjusted"):
        study(adjust_for=["g0001"], always_keep=["g0001"])


def test_subgroups_are_the_batches_and_the_annotations_that_follow_the_outcome():
    rows = np.arange(120)
    columns = {f"note {number}": pa.array(rows // 2 % 3).cast(pa.string()) for number in range(50)}
    columns |= {"batch": rows // 40, "copy": np.array(["u", "v"])[Y], "smoker": np.where(rows % 10 < 2, 1 - Y, Y)}
    annotations = [name for name in columns if name != "batch"]
    table, dataset, _ = study(columns=columns, annotations=annotations)
    assert list(subgroups(table, dataset, annotations)) == ["batch", "smoker"]
