"""Storing a model, and refusing one that is damaged."""

import json

import numpy as np
import pytest

from cabc_backend.analyses.predict import run_prediction
from cabc_backend.prediction import model_file
from cabc_backend.prediction.model_file import from_json, model_of, to_json
from cabc_backend.results.port import Selection, prediction_schema
from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.predict import PredictionSettings
from tests.prediction.studies import SETTINGS, cohort, predict, trained


@pytest.mark.parametrize("name", SETTINGS)
def test_a_model_comes_back_whole_from_the_port(name):
    selection, table = trained(name).selection, cohort(name, 30, seed=1)
    model = model_of(Selection.from_json(selection.to_json()))
    result = run_prediction(table, model, PredictionSettings(), row_ids="sample")
    assert to_json(model) == selection.model
    assert (result.tables, result.summary) == (predict(name, table).tables, predict(name, table).summary)
    declared = prediction_schema(selection.without_model())
    assert result.tables["predictions"].select(range(-len(declared), 0)).schema == declared


def test_the_file_holds_no_ids():
    assert "s0-" not in trained("forest").selection.model


def test_another_layout_of_the_same_values_is_the_same_model():
    text = trained("survival").selection.model
    entries = json.loads(text, parse_float=lambda number: int(float(number)) if number[-2:] == ".0" else float(number))
    assert to_json(from_json(json.dumps(entries, indent=4, sort_keys=True).encode("utf-8-sig"))) == text


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:-40], "cut short"),
        (lambda text: "[" * 100_000, "cut short"),
        (lambda text: "[]", "no model"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "format version 2 .* update it"),
        (lambda text: text.replace('"slopes": [', '"slopes": [-'), "has changed since it was written"),
    ],
)
def test_a_damaged_or_newer_file_is_refused(damage, message):
    with pytest.raises(InputError, match=message):
        from_json(damage(trained("two classes").selection.model))


def places(content):
    """Each container in parsed JSON with one of its keys; of a list, the first."""
    for key in list(content) if isinstance(content, dict) else range(min(1, len(content))):
        yield content, key
        if isinstance(content[key], dict | list):
            yield from places(content[key])


@pytest.mark.parametrize("name", ["three classes", "sparse counts", "survival"])
def test_whatever_is_wrong_under_a_right_checksum_is_refused_or_harmless(name):
    entries, table = json.loads(trained(name).selection.model), cohort(name, 3, seed=1).drop_columns("y")
    del entries["checksum"]
    n_refused = 0
    for container, key in places(entries):
        right = container[key]
        for wrong in (None, "text", np.nan, right[:-1] if isinstance(right, list) else -7):
            container[key] = wrong
            try:
                model = from_json(json.dumps(entries | {"checksum": model_file._checksum(entries)}))
                run_prediction(table, model, PredictionSettings())
            except InputError:
                n_refused += 1
        container[key] = right
    assert n_refused > 150


def test_a_selection_of_the_first_release_says_to_run_the_selector_again():
    selection = Selection.from_json('{"version": 1, "features": ["g00"], "target": "y"}')
    for ask in (model_of, prediction_schema):
        with pytest.raises(InputError, match="run the selector again"):
            ask(selection)
