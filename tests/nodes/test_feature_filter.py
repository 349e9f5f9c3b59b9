import random

import pyarrow as pa
import pytest

from tests.nodes.cases import features_in_rows, outputs, planted, quick, with_columns
from tests.nodes.forms import offered, shown
from tests.nodes.host import NodeFailed

pytestmark = pytest.mark.usefixtures("no_figures")

DOUBLE = "org.knime.core.data.DoubleValue"
GENES = {f"g{i:02}" for i in range(20)}


def filtered(host, mode, changes, **settings):
    node = quick(host.node("cluster_scorer"), target="class", filter="none", repetitions=0, **settings)
    stored = node.settings["features"]
    stored["mode"] = mode
    for part in ("manualFilter", "patternFilter", "typeFilter"):
        stored[part] |= {key: value for key, value in changes.items() if key in stored[part]}
    return node


def candidates(node, *inputs):
    return set(outputs(node, *inputs)["Members"]["feature"].to_pylist())


@pytest.mark.parametrize(
    ("mode", "changes", "expected"),
    [
        ("MANUAL", {"manuallySelected": ["g01", "g05", "gone"], "includeUnknownColumns": False}, {"g01", "g05"}),
        ("MANUAL", {"manuallyDeselected": ["g00", "class", "gone"]}, GENES - {"g00"} | {"age", "xg01"}),
        ("WILDCARD", {"pattern": "G0*", "isCaseSensitive": False}, {f"g0{i}" for i in range(10)}),
        ("WILDCARD", {"pattern": "g?1"}, {"g01", "g11"}),
        ("REGEX", {"pattern": "g01|g02|g1"}, {"g01", "g02"}),
        ("REGEX", {"pattern": r"g\d+", "isInverted": True}, {"age", "xg01"}),
        ("TYPE", {"selectedTypes": [DOUBLE]}, GENES | {"xg01"}),
    ],
)
def test_the_included_columns_are_the_candidates(host, mode, changes, expected):
    ages = pa.array([20 + i * 7 % 31 for i in range(40)], pa.int32())
    table = with_columns(planted(), age=ages, xg01=planted(seed=1)["g05"].to_pylist())
    assert candidates(filtered(host, mode, changes), table) == expected


def test_a_manual_filter_agrees_with_knimes_own(host):
    import knime.extension as knext
    from knime.extension.parameter import ManualFilterConfig

    from cabc_nodes.feature_filter import filtered_out

    draw, names = random.Random(0), list("abcdefgh")
    schema = knext.Schema([knext.double()] * 6, names[:6])
    for unknown in (True, False) * 20:
        manual = ManualFilterConfig(["a", *draw.sample(names, 2)], draw.sample(names, 3), unknown)
        config = knext.ColumnFilterConfig(manual_filter=manual)
        assert set(filtered_out(config._to_dict(), schema)) == set(names[:6]) - set(config.apply(schema).column_names)


def test_exclude_still_drops_its_columns_and_then_shows(host):
    assert "exclude" not in shown(host.node("cluster_scorer").dialog(planted()), advanced=True)
    node = filtered(host, "WILDCARD", {"pattern": "g0*"}, exclude=["G00", "g01"], exclude_typed="g02")
    assert candidates(node, planted()) == {f"g0{i}" for i in range(3, 10)}
    dialog = node.dialog(planted())
    assert {"exclude", "exclude_typed"} <= set(shown(dialog)) and "G00" in offered(dialog, "exclude")


def test_a_column_with_a_role_keeps_it_on_either_side(host):
    table = with_columns(planted(), patient=[f"p{i // 4}{i % 2}" for i in range(40)])
    node = quick(host.node("recursive_cabc_selector"), target="class", subject="patient", always_keep=["g19"])
    node.settings["features"]["manualFilter"]["manuallyDeselected"] = ["class", "patient", "g19"]
    assert {"g19", "class"} < set(node.execute(table)[0].column_names)
    assert node.variables["cabc_n_subjects"] == 20


def test_with_features_in_rows_the_hidden_filter_has_no_say(host):
    node = filtered(host, "WILDCARD", {"pattern": "none such"}, exclude_typed="g03")
    assert candidates(node, *features_in_rows(planted())) == GENES - {"g03"}


@pytest.mark.parametrize(("pattern", "message"), [("g(", "no regular expression"), ("h.*", "includes none")])
def test_a_useless_pattern_is_refused_before_the_run(host, pattern, message):
    with pytest.raises(NodeFailed, match=message) as failure:
        filtered(host, "REGEX", {"pattern": pattern}).configure(planted())
    assert failure.value.invalid_settings
