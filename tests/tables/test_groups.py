import pyarrow as pa
import pytest

from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.feature_sets import group_pairs, match_groups

NAMES = ["CD4", "Cd4", "MYC", "TP53"]


def pairs(*rows):
    return pa.table(list(zip(*rows, strict=True)), names=["group", "feature"])


def test_groups_overlap_and_survive_repeats_unknown_members_and_gaps():
    groups = match_groups(
        pairs(
            *[("b", "TP53"), ("b", "TP53"), ("b", " tp53"), ("b", "Cd4"), ("b", "cd4")],
            *[("a", "TP53"), ("lost", "XYZ"), ("hollow", None), (None, "MYC")],
        ),
        NAMES,
    )
    assert groups.names == ["a", "b", "hollow", "lost"]
    assert [members.tolist() for members in groups.members] == [[3], [1, 3], [], []]
    assert groups.n_listed == [1, 3, 0, 1]
    unknown, empty, ungrouped = groups.warnings
    assert "'XYZ' and 'cd4'" in unknown
    assert "'hollow' and 'lost'" in empty
    assert "1 row" in ungrouped


def test_names_of_another_kind_get_examples_from_both_sides():
    probes = [f"{i}_at" for i in range(200)] + ["GENE7"]
    with pytest.raises(InputError, match=r"Only 1 of the 100.*'GENE0'.*'0_at'"):
        match_groups(pairs(*[("a", f"GENE{i}") for i in range(100)]), probes)
    with pytest.raises(InputError, match="lists no features"):
        match_groups(pairs(("a", "")), NAMES)


@pytest.mark.parametrize(
    ("columns", "given"),
    [
        ({"url": ["u", "v"], "x": ["MYC", "TP53"], "Pathway": ["1", "2"], "p": [0.1, 0.2]}, {}),
        ({"<RowID>": ["MYC", "TP53"], "s1": [0.1, 0.2], "Cluster": [1, 2]}, {}),
        ({"<RowID>": ["Row0", "Row1"], "a": ["1", "2"], "b": ["MYC", "TP53"]}, {}),
        (
            {"set": ["u", "v"], "a": [1, 2], "b": ["MYC", "TP53"], "c": ["CD4", "MYC"]},
            {"group": "A", "feature": "b"},
        ),
    ],
)
def test_the_two_columns_are_found_among_others(columns, given):
    assert group_pairs(pa.table(columns), NAMES, **given) == pairs(("1", "MYC"), ("2", "TP53"))


@pytest.mark.parametrize("table", [pa.table({"a": ["MYC"]}), pairs(("a", "MYC")).slice(0, 0)])
def test_a_group_table_needs_two_columns_and_rows(table):
    with pytest.raises(InputError, match="group table"):
        group_pairs(table, NAMES)


def test_groups_that_stand_side_by_side_get_a_warning():
    table = group_pairs(pa.table({"immune": ["CD4", "Cd4"], "cancer": ["MYC", "TP53"]}), NAMES)
    (warning,) = match_groups(table, NAMES).warnings
    assert "only one member; if 'CD4' and 'Cd4' are not the groups" in warning
