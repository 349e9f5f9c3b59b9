"""Models that releases have stored predict what they did."""

import json

import pytest

from tests.prediction.freeze import MODELS, predicted

FROZEN = sorted(MODELS.glob("*/*.csv"))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("samples", FROZEN, ids=[f"{path.parent.name}-{path.stem}" for path in FROZEN])
def test_a_stored_model_predicts_what_it_did(samples):
    before = json.loads(samples.with_name("expected.json").read_bytes())[samples.stem]
    now = predicted(samples.parent, samples.stem)
    assert now["shares_subjects"] is before["shares_subjects"] is True
    for row, frozen in zip(now["predictions"], before["predictions"], strict=True):
        assert {name: row[name] for name in frozen} == pytest.approx(frozen, abs=1e-9)
