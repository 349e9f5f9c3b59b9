"""Whatever the table, each selection analysis gives a valid result or an InputError."""

import json

import numpy as np
import pyarrow as pa
import pytest

from cabc_backend.analyses.cabc import run_cabc
from cabc_backend.analyses.cluster_scorer import run_cluster_scorer
from cabc_backend.analyses.rce_ife import run_rce_ife
from cabc_backend.outcomes.kinds import CLASSES
from cabc_backend.results.schemas import schemas_of
from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.analyses import CABCSettings, ClusterScorerSettings, RCEIFESettings

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ANALYSES = {
    "rce-ife": (run_rce_ife, RCEIFESettings),
    "select": (run_cabc, CABCSettings),
    "score-clusters": (run_cluster_scorer, ClusterScorerSettings),
}

COLUMNS = {
    "normal": lambda rng, y: rng.normal(size=len(y)),
    "huge": lambda rng, y: rng.uniform(-1, 1, len(y)) * 1.7e308,
    "tiny": lambda rng, y: rng.integers(4, size=len(y)) * 5e-324,
    "far out": lambda rng, y: 1e9 + rng.integers(2, size=len(y)),
    "all magnitudes": lambda rng, y: 10.0 ** rng.integers(-300, 300, len(y)),
    "ties": lambda rng, y: np.ones(len(y)),
    "ties but one": lambda rng, y: np.arange(len(y)) == rng.integers(len(y)),
    "missing": lambda rng, y: np.full(len(y), np.nan),
    "missing but two": lambda rng, y: np.where((order := rng.permutation(len(y))) < 2, order, np.nan),
    "missing in a class": lambda rng, y: np.where(y == 0, np.nan, rng.normal(size=len(y))),
    "the class": lambda rng, y: y,
    "extreme integers": lambda rng, y: rng.choice([-(2**63), 0, 2**63 - 1], len(y)),
    "categories": lambda rng, y: rng.choice(["a", "b", "", "é"], len(y)),
}


def run_checked(analysis, table, **settings):
    """Run an analysis with tiny settings, and check all that holds for every result."""
    (run, settings_class), declared = ANALYSES[analysis], schemas_of(analysis, CLASSES)
    wanted = {
        "target": "y",
        "repetitions": 2,
        "n_trees": 5,
        "scoring_splits": 2,
        "shuffles": 2,
        "outer_folds": 2,
        "outer_repeats": 1,
    }
    wanted |= settings
    result = run(table, settings_class(**{name: wanted[name] for name in wanted.keys() & settings_class.specs()}))
    json.dumps(result.summary, allow_nan=False)
    for name, schema in declared.items():
        assert set(result.tables[name].schema) >= set(schema)
        for column in result.tables[name].columns:
            assert column.type != pa.float64() or np.isfinite(column.drop_null().to_numpy()).all(), name
    panel, features = result.summary["panel"], result.tables["features"].to_pydict()
    assert sorted(features["feature"]) == sorted(set(table.schema.names) - {"y"})
    assert [rank for rank in features["rank"] if rank] == list(range(1, result.summary["n_candidates"] + 1))
    assert panel == np.compress(features["selected"], features["feature"]).tolist() != []
    assert result.tables["selected"].schema == table.select([*panel, "y"]).schema
    if result.summary["auc"] is not None:
        assert 0 <= result.summary["auc_low"] <= result.summary["auc"] <= result.summary["auc_high"] <= 1
    return result


def odd_case(seed):
    """A table and settings, both drawn from the edges."""
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    y = rng.permutation(np.repeat(np.arange(3), pick((5, 5, 0), (5, 30, 0), (6, 5, 9), (20, 20, 0))))
    kinds = rng.choice(list(COLUMNS), pick(1, 3, 13))
    columns = {f"x{i}": COLUMNS[rng.choice(kinds)](rng, y) for i in range(pick(2, 3, 12, 40))}
    columns |= {"who": rng.integers(len(y), size=len(y)), "lab": rng.integers(2, size=len(y))}
    settings = {
        "protocol": pick("recommended", "published"),
        "validation": pick("nested", "holdout", "none"),
        "learner": pick("forest", "svm"),
        "filter": pick("t-test", "levene", "none"),
        "clustering": pick("k-means", "hierarchical"),
        "n_features_to_select": pick(None, None, 1, 50),
        "subject": pick(None, None, "who"),
        "site": pick(None, None, None, "lab"),
        "exclude": ("who", "lab"),
    }
    return pa.table({"y": y} | columns), settings


@pytest.mark.parametrize("analysis", ANALYSES)
def test_random_odd_tables(analysis):
    n_results = 0
    for seed in range(40):
        table, settings = odd_case(seed)
        try:
            run_checked(analysis, table, **settings)
            n_results += 1
        except InputError:
            continue
        except Exception as error:
            error.add_note(f"odd_case({seed})")
            raise
    assert n_results >= 20


@pytest.mark.parametrize("analysis", ANALYSES)
@pytest.mark.parametrize("kind", COLUMNS)
def test_a_single_odd_column(analysis, kind):
    y = np.arange(10) % 2
    table = pa.table({"y": y, "x": COLUMNS[kind](np.random.default_rng(0), y)})
    if kind in ("ties", "missing") or (kind == "categories" and analysis != "select"):
        with pytest.raises(InputError, match="No column can serve as a feature"):
            run_checked(analysis, table)
    else:
        assert run_checked(analysis, table).summary["panel"] == ["x"]


@pytest.mark.parametrize("analysis", ANALYSES)
@pytest.mark.parametrize(("n_rows", "message"), [(0, "empty"), (1, "one class"), (2, "only 1 sample")])
def test_hardly_any_rows(analysis, n_rows, message):
    with pytest.raises(InputError, match=message):
        run_checked(analysis, pa.table({"y": ["a", "b"], "x": [1.0, 2.0]}).slice(0, n_rows))


@pytest.mark.parametrize("analysis", ANALYSES)
@pytest.mark.parametrize("scale", [2.0**1000, 2.0**-1000])
def test_the_unit_of_measurement_changes_nothing(analysis, scale):
    y = np.arange(30) % 2
    values = np.random.default_rng(0).normal(size=(12, 30)) + np.linspace(0, 1, 12)[:, None] * y

    def result(values):
        return run_checked(analysis, pa.table({"y": y} | {f"x{i}": row for i, row in enumerate(values)}))

    assert result(values * scale).tables["features"] == result(values).tables["features"]


@pytest.mark.parametrize("analysis", ANALYSES)
def test_fifty_columns_give_fifty_rows_each_with_its_fate(analysis):
    values = np.random.default_rng(0).normal(size=(47, 30))
    values[0, 0] = np.nan
    odd = {
        "flat": [1] * 30,
        "blank": pa.nulls(30, pa.float64()),
        "notes": [f"visit {i} was late" for i in range(30)],
    }
    table = pa.table({"y": [None, *"ab" * 14, "a"][::-1]} | {f"x{i}": row for i, row in enumerate(values)} | odd)
    result = run_checked(analysis, table)
    assert result.tables["features"]["status"].to_pylist()[47:] == ["constant", "empty", "free text"]
    assert "1 row with no class" in " ".join(result.warnings)
    assert "1 missing value" in " ".join(result.warnings)
