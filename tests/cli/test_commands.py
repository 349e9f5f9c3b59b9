"""What the commands take, print and write."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import openpyxl
import pyarrow.parquet as pq
import pytest

from cabc_backend.cli import demo
from cabc_backend.cli.commands import cabc as group
from cabc_backend.files import writers
from cabc_backend.jobs.job import ANALYSES
from cabc_backend.outcomes.kinds import CLASSES
from cabc_backend.results import schemas
from tests.cli.files import RCE_IFE, SCORE_CLUSTERS, SELECT, listing, record, rows, save, study

SALES = {"item": ["nut", "bolt", "=A1", "nail"], "sales": [90, 5, 3, -2]}
quick = pytest.mark.usefixtures("no_figures")


@pytest.mark.parametrize("name", ANALYSES)
def test_the_options_defaults_are_the_settings_defaults(name):
    given = group.commands[name].make_context(name, ["model.json", "table.csv"]).params
    defaults = asdict(ANALYSES[name].settings())
    assert {setting: given[setting] for setting in defaults} == defaults


def test_help_lists_the_common_options_first(cabc):
    text = cabc("rce-ife --help")
    assert text.index("--target") < text.index("--out ") < text.index("form clusters:") < text.index("--drop-above")


def test_help_says_where_to_begin(cabc):
    text = cabc("--help")
    assert text.index("cabc select TABLE --target COLUMN") < text.index("\n  select ") < text.index("\n  rce-ife ")


def test_help_does_not_ask_for_survival_before_the_option_that_chooses_it(cabc):
    text = " ".join(cabc("select --help").split())
    assert "Only if" not in text[text.index("--event COLUMN") : text.index("--always-keep")]
    assert "Only if the outcome is survival" in text


@pytest.mark.parametrize("command", [RCE_IFE, SELECT, SCORE_CLUSTERS], ids=["rce-ife", "select", "score-clusters"])
def test_a_selection_from_file_to_folder(cabc, command):
    tables = schemas.schemas_of(command.split()[0], CLASSES)
    save(study())
    printed = cabc(f"{command} data.csv --target CLASS --validation nested --outer-folds 2")
    run = record()
    assert printed.index("20 samples") < printed.index(run["verdict"]) < printed.index("  g0\n")
    assert "%|" not in printed
    assert run["auc_low"] <= run["auc"] <= run["auc_high"]
    assert (run["settings"]["target"], run["settings"]["n_trees"]) == ("class", 5)
    assert listing() == {*run["files"], "run.json"} > {"report.html", "selected.csv", *(f"{t}.csv" for t in tables)}
    assert any(name.endswith(".svg") for name in listing())
    selected = rows("selected")
    assert set(selected[0]) == {"sample", "class", *run["panel"]}
    assert selected[7]["sample"] == "007"


@quick
def test_the_formats_hold_the_same_table_and_replace_each_other(cabc):
    save(SALES)
    cabc("abc data.csv --value sales")
    assert [(row["item"], row["sales"]) for row in rows("items")][2:] == [("'=A1", "3"), ("nail", "-2")]
    assert "--overwrite" in cabc("abc data.csv --value sales --format parquet", fails=True)
    cabc("abc data.csv --value sales --format parquet --overwrite")
    assert pq.read_table("cabc-results/items.parquet").select(list(SALES)).to_pydict() == SALES
    cabc("abc data.csv --value sales --format xlsx --overwrite")
    sheet = openpyxl.load_workbook("cabc-results/results.xlsx")["items"]
    assert [cell.value for cell in sheet["A"]] == ["item", *SALES["item"]]
    assert listing() == {"results.xlsx", "report.html", "run.json"}


@quick
def test_a_workbook_that_is_too_small_is_refused_early_or_replaced_by_csv(cabc, monkeypatch):
    monkeypatch.setattr(writers, "_MOST_ROWS", 3)
    save(SALES)
    assert "--format csv" in cabc("abc data.csv --value sales --format xlsx", fails=True)
    assert "written as CSV" in cabc("abc data.csv --value sales --item item --format xlsx")
    assert len(rows("items")) == 4


def test_the_folder_is_checked_before_the_table_is_read(cabc):
    Path("taken").touch()
    assert "taken is a file" in cabc("abc missing.csv --value sales --out taken/out", fails=True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("rce-ife data.csv --target clas", "did you mean 'class'?"),
        ("rce-ife data.csv", "--target, such as 'class'"),
        ("rce-ife data.csv --target 007", "add --features-in-rows"),
        ("select data.csv --target class --n-trees 0", "n_trees"),
        ("select gone.csv --target class", "gone.csv: there is no such file"),
        ("select data.csv --target class --samples gone.csv", "gone.csv: there is no such file"),
        ("abc data.csv", "--value"),
        ("repeat data.csv", "no run.json"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(cabc, line, message):
    save(study())
    (printed,) = cabc(line, fails=True).splitlines()
    assert printed.startswith("Error: ")
    assert message in printed
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


@pytest.mark.parametrize(
    "line", ["data.csv --target disease state", "--target disease state data.csv", "data.csv state"]
)
def test_a_stray_word_is_explained_first(cabc, line):
    save(study())
    assert cabc(f"select {line}", fails=True).startswith("Warning: 'state' belongs to no option")


@pytest.mark.parametrize("tables", ["gone", "data.csv gone.csv", "data.csv in/gone", "data.csv plain"])
def test_a_path_is_no_stray_word(cabc, tables):
    save(study())
    save(study(), "plain")
    assert "belongs to no option" not in cabc(f"select {tables}", fails=True)


@quick
def test_a_setting_without_effect_is_named(cabc):
    save(SALES)
    assert "--a-percent has no effect unless --limits is fixed" in cabc("abc data.csv --value sales --a-percent 70")


@quick
def test_names_cannot_drive_the_terminal(cabc):
    columns = study()
    columns["\x1b]0;g\x07"] = columns.pop("g0")
    save(columns)
    assert "  \\x1b]0;g\\x07\n" in cabc(f"{RCE_IFE} data.csv --target class")


@quick
def test_several_tables_and_a_bad_one(cabc):
    for name in ("one/Sales.csv", "two/sales.csv"):
        save(SALES, name)
    save({"other": [1, 2]}, "bad.csv")
    printed = cabc("abc bad.csv one/Sales.csv two/sales.csv --value sales", fails=True)
    assert "no result for 'bad'" in printed
    summary = rows("summary")
    assert [(row["table"], row["n_a"]) for row in summary] == [
        ("bad", ""),
        ("Sales", "1"),
        ("sales (2)", "1"),
    ]
    assert "no value column" in summary[0]["error"]
    assert len(rows("items", "cabc-results/sales (2)")) == 4
    assert listing() == {*record()["files"], "run.json"}

    before = listing()
    cabc("abc bad.csv gone.csv --value sales --overwrite", fails=True)
    assert listing() == before
    cabc("abc one/Sales.csv --value sales --overwrite")
    assert {path.name for path in Path("cabc-results").iterdir()} == {*record()["files"], "run.json"}


@quick
def test_repeating_a_run(cabc):
    columns = study()
    save({"id": columns["sample"], "class": columns.pop("class"), "age": range(20)}, "in/samples.csv")
    save(columns, "in/data.csv")
    cabc(f"{RCE_IFE} in/data.csv --samples in/samples.csv --target class --random-state 3 --out first")
    cabc("repeat first/run.json --out second")
    assert record("first") == record("second")
    assert rows("features", "first") == rows("features", "second")

    shutil.move("in", "moved")
    assert "--inputs" in cabc("repeat first", fails=True)
    with Path("moved/samples.csv").open("a") as file:
        file.write("020,case,1\n")
    assert "samples.csv has changed" in cabc("repeat first --inputs moved", fails=True)
    older = record("first")
    older["versions"]["numpy"] = "1.0"
    Path("first/run.json").write_text(json.dumps(older))
    cabc("repeat first --inputs moved --accept-changes")
    warnings = " ".join(record()["warnings"])
    assert "samples.csv has changed" in warnings
    assert "numpy 1.0" in warnings


@quick
def test_the_demo_runs_twice(cabc, monkeypatch):
    monkeypatch.setattr(demo, "_SETTINGS", demo._SETTINGS | {"n_trees": 5, "repetitions": 2, "outer_repeats": 1})
    for _ in range(2):
        printed = cabc("demo")
    run = record("cabc-demo")
    assert run["auc"] > 0.9
    assert all(text in printed for text in (run["verdict"], *run["panel"], "report.html"))
    external = record("cabc-demo/external")
    assert external["auc"] > 0.9 and external["n_validated"] == 189 and external["verdict"] in printed
