"""`select_features`, and that it is the command."""

import html
import json
import logging
import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from cabc_backend import InputError, select_features
from cabc_backend.analyses.study import select_in_study
from cabc_backend.jobs import watcher
from cabc_backend.runtime.progress import Status
from cabc_backend.settings.analyses import CABCSettings
from cabc_backend.settings.declare import setting
from cabc_backend.tables.study import Study
from tests.cli.files import SELECT, fates, listing, record, save, study

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
quick = pytest.mark.usefixtures("no_figures")

TINY = {"repetitions": 2, "n_trees": 5, "validation": "none"}
COLUMNS = study() | {"sex": ["f", "f", "m", "m", None] * 4}
SAVED = Path(__file__).parent / "saved"


def polars_frame(columns):
    polars = pytest.importorskip("polars")
    return polars.DataFrame(columns, schema_overrides={"class": polars.Categorical})


def odd_pandas_frame(columns):
    frame = pd.DataFrame(columns).set_index("sample")
    return frame.astype({"class": "category", "g1": "Float64", "g2": pd.SparseDtype(float), "g3": object})


@quick
@pytest.mark.parametrize("made", [pd.DataFrame, odd_pandas_frame, polars_frame, pa.table, lambda _: "data.csv"])
def test_every_kind_of_table_gives_the_commands_files(cabc, made):
    save(COLUMNS)
    cabc(f"{SELECT} data.csv --target class --validation nested --outer-folds 2")
    found = select_features(made(COLUMNS), target="class", **TINY | {"validation": "nested", "outer_folds": 2})
    found.save("saved")
    assert found.panel[0] == "g0"
    assert found.summary.items() <= record().items() and found.warnings == record()["warnings"]
    assert record("saved") | {"inputs": None} == record() | {"inputs": None}
    assert listing("saved") == listing()
    for name in listing() - {"run.json", "formula.xlsx"}:  # a workbook holds the time of its making
        assert Path("saved", name).read_bytes() == Path("cabc-results", name).read_bytes(), name
    assert found.tables["features"]["feature"][0] == "g0"


def test_a_frame_may_have_repeated_names_numbers_for_names_and_mixed_cells():
    frame = pd.DataFrame(COLUMNS).rename(columns={"g1": "g2", "g3": 3}).assign(note=[1, "a"] * 10)
    before = frame.copy()
    found = select_features(frame, target="class", exclude="note", **TINY)
    assert {"g2", "g2 (2)", "3", "note"} < set(found.tables["features"]["feature"])
    assert frame.equals(before)


@pytest.mark.parametrize("method", ["rce-ife", "clusters"])
@pytest.mark.parametrize("sets", [{"P": ["g0", "g1"]}, pd.DataFrame({"pathway": "P", "gene": ["g0", "g1"]})])
def test_a_matrix_with_a_sample_table_and_feature_sets(method, sets):
    frame = pd.DataFrame(COLUMNS).set_index("sample")
    matrix, samples = frame.filter(like="g").T, frame[["class", "sex"]][::-1]
    given = {"samples": samples, "feature_sets": sets, "features_in_rows": True, "scoring_splits": 1}
    found = select_features(matrix, target="class", method=method, **given, **TINY)
    assert found.panel[0] == "g0" and set(found.panel) <= {"g0", "g1"}
    assert found.tables["features"].set_index("feature")["status"]["sex"] == "excluded"


def test_a_notebook_shows_the_report_with_the_features_descriptions():
    frame = pd.DataFrame(COLUMNS).set_index("sample")
    matrix = frame.filter(like="g").T.assign(Symbol=[f"<i>TP{at}" for at in range(8)])
    found = select_features(matrix, "class", samples=frame[["class"]], features_in_rows=True, **TINY)
    page = html.unescape(re.fullmatch(r'<iframe [^>]*srcdoc="([^"<]*)"></iframe>', found._repr_html_())[1])
    assert "<svg" in page and "&lt;i&gt;TP0" in page
    assert "'g0'" in repr(found)


@quick
def test_saving_replaces_only_on_request_and_a_saved_file_run_repeats(cabc):
    save(COLUMNS)
    found = select_features(Path("data.csv"), target="class", format="parquet", **TINY)
    found.save("out")
    with pytest.raises(InputError, match="another folder, or add overwrite=True"):
        found.save("out")
    cabc("repeat out")
    assert record() == record("out") and "features.parquet" in listing()

    select_features(pd.DataFrame(COLUMNS), target="class", **TINY).save("out", overwrite=True)
    assert "features.parquet" not in listing("out")
    assert "in Python, not as a file" in cabc("repeat out --overwrite", fails=True)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"target": None}, "with target, such as 'class'"),
        ({"target": "007"}, "add features_in_rows=True"),
        ({"method": "rfe"}, "one of cabc, rce-ife, clusters"),
        ({"n_tree": 5}, "did you mean 'n_trees'"),
        ({"feature_sets": {"P": ["g0"]}}, "takes no feature_sets"),
        ({"table": [1, 2]}, "list is no table"),
        ({"table": pd.DataFrame()}, "target|empty|class"),
        ({"samples": "gone.csv"}, "no such file"),
    ],
)
def test_mistakes_are_told_in_pythons_words(given, message):
    with pytest.raises(InputError, match=message):
        select_features(**{"table": pd.DataFrame(COLUMNS), "target": "class"} | given)


def test_warnings_are_pythons_too():
    with pytest.warns(UserWarning, match="the classes alone"):
        select_features(pd.DataFrame(COLUMNS).assign(leak=[0.5, 1.5] * 10), target="class", **TINY)


def test_the_analysis_gets_the_annotations_that_have_no_role_whatever_setting_gives_one():
    @dataclass(frozen=True, kw_only=True)
    class Later(CABCSettings):
        other: str | None = setting("column", None, "", "", "")
        others: tuple[str, ...] = setting("columns", (), "", "", "")

    names = ["y", "batch", "unwanted", "age", "one", "two"]
    given = Study(pa.table({name: [1] for name in ["g", *names]}), annotations=names)
    settings = Later(target="y", exclude=("unwanted",), other="ONE", others=("two",))
    passed = select_in_study(lambda _, used, **options: (used, options), given, settings, annotation_features=["age"])
    assert passed == (settings, {"row_ids": None, "annotations": ["batch"]})


@quick
def test_a_run_recorded_by_the_first_release_repeats(cabc):
    before = json.loads((SAVED / "0.1.0" / "run.json").read_bytes())
    cabc("repeat", SAVED / "0.1.0", "--inputs", SAVED / "0.1.0")
    now = record()
    assert (now["panel"][0], now["class_counts"]) == (before["panel"][0], before["class_counts"])
    assert before["settings"].items() <= now["settings"].items()
    assert before["file_settings"].items() <= now["file_settings"].items() and before.keys() <= now.keys()
    assert set(before["files"]) - {name for name in before["files"] if name.endswith(".svg")} <= listing()
    assert fates()["batch"] == "excluded" and fates()["age"].endswith("selected")
    as_it_ran = {"normalisation": "none", "guess_subject": False, "outer_repeats": 1, "model": "forest"}
    assert as_it_ran.items() <= now["settings"].items() and now["validation_scheme"] == before["validation_scheme"]
    assert any("--normalisation none" in warning for warning in now["warnings"])


@quick
@pytest.mark.parametrize("name", ["run.json", "prediction.json"])
def test_a_run_recorded_by_the_second_release_repeats(cabc, name):
    before = json.loads((SAVED / "0.2.0" / name).read_bytes())
    cabc("repeat", SAVED / "0.2.0" / name, "--inputs", SAVED / "0.2.0")
    now = record()
    assert before["settings"].items() <= now["settings"].items() and before.keys() <= now.keys()
    assert (now["panel"][:2], now["horizon"]) == (before["panel"][:2], 5)
    assert now["score"] == pytest.approx(before["score"], abs=0.05 if name == "run.json" else 1e-9)


def test_a_long_run_says_so_once_and_again_if_it_doubles(monkeypatch, caplog):
    monkeypatch.setattr(watcher, "monotonic", iter([0, 2, 4, 6, 100]).__next__)
    follow = watcher.Watcher()
    for seconds_left in (None, 50, 70, 90, 300):
        follow(Status(0.1, "Selecting", seconds_left))
    told = [(entry.levelno, entry.message.partition("about ")[2]) for entry in caplog.records]
    assert told == [(logging.WARNING, "70 s left."), (logging.WARNING, "5 min left.")]


@quick
def test_that_notice_reaches_a_log_file_and_python(cabc, monkeypatch, caplog):
    monkeypatch.setattr("cabc_backend.jobs.analyse.Status", lambda *_: Status(0.0, "Reading", 600))
    save(COLUMNS)
    assert cabc(f"{SELECT} data.csv --target class").count("more than a minute. Reading, about 10 min left") == 1
    select_features("data.csv", target="class", **TINY)
    assert "about 10 min left" in caplog.text
