import pyarrow as pa
import pytest

from tests.guessed_cases import LABELS, MARKERS, SALES, repeated_customers, study
from tests.nodes.cases import quick

pytestmark = pytest.mark.usefixtures("no_figures")


def selected(host, columns, **settings):
    """The node after a run, and its feature table."""
    node = quick(host.node("recursive_cabc_selector"), target="class", **settings)
    return node, node.execute(pa.table(columns))[1].to_pylist()


@pytest.mark.parametrize("name", MARKERS)
def test_a_marker_is_not_guessed_away(host, name):
    assert selected(host, study(**{name: MARKERS[name]}))[1][0]["feature"] == name


@pytest.mark.parametrize(("labels", "classes"), LABELS)
def test_classes(host, labels, classes):
    node, _ = selected(host, study(labels))
    [positive] = [value for name, value in node.variables.items() if name.endswith("positive_class")]
    assert positive == (classes[1] if len(classes) == 2 else "")


@pytest.mark.parametrize(("sales", "n_items", "total"), SALES)
def test_items(host, sales, n_items, total):
    node = host.node("abc_analysis", value="sales", item="product")
    node.execute(pa.table({"product": list(sales), "sales": list(sales.values())}))
    assert (node.variables["abc_n_items"], node.variables["abc_total"]) == (n_items, total)


@pytest.mark.parametrize(
    ("settings", "fate"),
    [({}, "subject column"), ({"guess_subject": False}, "identifier"), ({"include": ["customer_no"]}, None)],
)
def test_the_subject_is_found_unless_a_setting_overrules_it(host, settings, fate):
    _, features = selected(host, repeated_customers(), **settings)
    assert [row["status"] for row in features if row["rank"] is None] == ([fate] if fate else [])
