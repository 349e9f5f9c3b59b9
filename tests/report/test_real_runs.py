"""The report on what the selection analyses really return, with and without their optional parts."""

import numpy as np
import pyarrow as pa
import pytest

from cabc_backend.analyses.cabc import run_cabc
from cabc_backend.analyses.cluster_scorer import run_cluster_scorer
from cabc_backend.analyses.rce_ife import run_rce_ife
from cabc_backend.report import render
from cabc_backend.settings.analyses import CABCSettings, ClusterScorerSettings, RCEIFESettings

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SELECT, RCE_IFE = (run_cabc, CABCSettings), (run_rce_ife, RCEIFESettings)
SCORER = (run_cluster_scorer, ClusterScorerSettings)


def table():
    rng = np.random.default_rng(0)
    y = np.arange(45) % 3
    columns = {f"gene {number}": rng.normal(size=45) + y * (number < 3) for number in range(12)}
    columns["gene 0"][y == 2] = np.nan
    labels = [None, " P", *np.array(["p", "q", "r"])[y[2:]]]
    return pa.table(columns | {"sex": rng.choice(["f", "m"], 45), "smoker": y == 1, "class": labels})


@pytest.mark.parametrize(
    ("analysis", "given", "present", "absent"),
    [
        (SELECT, {"always_keep": ("sex",)}, {"classes", "categories_by_class", "abc_levels"}, set()),
        (SELECT, {"validation": "none", "n_features_to_select": 1}, {"performance"}, {"roc", "classes"}),
        (RCE_IFE, {"validation": "holdout", "classes": ("p", "r")}, {"roc", "survival"}, {"classes"}),
        (SCORER, {"validation": "none", "repetitions": 0, "n_clusters": 4}, {"clusters"}, {"performance"}),
    ],
)
def test_only_what_was_computed_is_drawn(analysis, given, present, absent):
    run, settings = analysis
    result = run(table(), settings(**{"target": "class", "repetitions": 2, "n_trees": 10, "n_jobs": 1} | given))
    page, figures = render(result)
    assert present | {"by_class"} <= set(figures)
    assert not absent & set(figures)
    assert all(f">{name}</td>" in page for name in result.summary["panel"])
    assert ">nan" not in page
