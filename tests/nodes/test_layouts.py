"""The field's usual tables in the nodes."""

import pyarrow as pa
import pytest

from cabc_backend.runtime.fields import ROW_ID
from tests.nodes.cases import features_in_rows, outputs, planted, quick, with_columns

pytestmark = [pytest.mark.usefixtures("no_figures"), pytest.mark.filterwarnings("ignore::UserWarning")]

TABLE = planted(n_features=6)
IDS, NAMES = TABLE[ROW_ID].to_pylist(), TABLE.column_names[1:-1]
MATRIX, SAMPLES = features_in_rows(TABLE)
LONG = pa.table(
    {
        "SampleID": IDS * len(NAMES),
        "Assay": [name for name in NAMES for _ in IDS],
        "NPX": [value for name in NAMES for value in TABLE[name].to_pylist()],
    }
)


def selector(host, **settings):
    return quick(host.node("recursive_cabc_selector"), target="class", **settings)


def ranking(out):
    features = out["Features"]
    return features.filter(features["rank"].is_valid()).select(["feature", "importance"]).to_pydict()


@pytest.fixture(scope="module")
def plain(host):
    return ranking(outputs(selector(host), TABLE))


def test_descriptions_and_ids_with_a_suffix(host, plain):
    matrix = MATRIX.rename_columns(["gene", *(f"aln/{name}.bam" for name in IDS)])
    node = selector(host)
    out = outputs(node, with_columns(matrix, chromosome=["X"] * 6, symbol=[name.upper() for name in NAMES]), SAMPLES)
    assert ranking(out) == plain
    assert out["Features"]["description"].to_pylist() == [name.upper() for name in plain["feature"]]
    assert "'aln/s0.bam' with 's0'" in node.warnings[0]


def test_qiime_metadata_with_its_row_of_types(host, plain):
    samples = pa.concat_tables([pa.table({"id": ["#q2:types"], "class": ["categorical"]}), SAMPLES])
    assert ranking(outputs(selector(host), MATRIX, samples.combine_chunks())) == plain


def test_mothur(host, plain):
    groups = [2003650 + 977 * (7 * row % 40) for row in range(40)]
    shared = pa.table({"label": [0.03] * 40, "Group": groups, "numOtus": [6] * 40, **TABLE.select(NAMES).to_pydict()})
    assert ranking(outputs(selector(host), shared, with_columns(SAMPLES, id=groups[::-1]))) == plain


@pytest.mark.parametrize("joined", [False, True])
def test_a_table_in_long_form_is_selected_from_and_reduced(host, plain, joined):
    inputs = [LONG, SAMPLES] if joined else [with_columns(LONG, **{"class": TABLE["class"].to_pylist() * 6})]
    node = selector(host)
    out = outputs(node, *inputs)
    assert ranking(out) == plain
    assert "long form" in node.warnings[0]
    assert out["Reduced table"][ROW_ID].to_pylist() == IDS
    assert host.node("apply_selection").execute(out["Selection"], *inputs)[0].equals(out["Reduced table"])


def test_a_table_in_long_form_is_joined_by_any_of_its_ids(host, plain):
    wells = pa.array([*range(1, len(IDS) + 1)] * len(NAMES))
    assert ranking(outputs(selector(host), LONG.add_column(0, "Index", wells), SAMPLES)) == plain
