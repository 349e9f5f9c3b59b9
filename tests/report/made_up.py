"""Results filled in from the schemas, to give the report shapes that a quick run would not."""

import numpy as np
import pyarrow as pa

from cabc_backend.outcomes.classes import Classes
from cabc_backend.outcomes.kinds import CLASSES
from cabc_backend.results.result import Measured, SelectionResult
from cabc_backend.results.schemas import schemas_of
from cabc_backend.settings.analyses import CABCSettings, ClusterScorerSettings, RCEIFESettings

AWKWARD = [
    "$x$ and $\\nosuchcommand$",
    "_a",
    '<script>alert(1)</script><img src="x" id="y">',
    "Привет 基因 جين",
    "bell\x07\nline",
    "k__Bacteria|p__Firmicutes|" * 20 + "s__Dorea_longicatena",
    "W" * 80,
]

ANALYSES = {
    "select": (CABCSettings, schemas_of("select", CLASSES)),
    "rce-ife": (RCEIFESettings, schemas_of("rce-ife", CLASSES)),
    "score-clusters": (ClusterScorerSettings, schemas_of("score-clusters", CLASSES)),
}


def names(n, stem):
    return (AWKWARD + [f"{stem} {number}" for number in range(n)])[:n]


def scores(**more):
    figures = {"auc": 0.81, "auc_low": 0.67, "auc_high": 0.93, "balanced_accuracy": 0.74}
    return figures | {"balanced_accuracy_low": 0.6, "balanced_accuracy_high": 0.86} | more


def made_up(analysis, n_selected=7, n_classes=2, n_rows=60):
    rng = np.random.default_rng(0)
    settings, declared = ANALYSES[analysis]
    features, classes = names(n_selected + 20, "gene"), names(n_classes, "class")
    panel, y = features[:n_selected], np.arange(n_rows) % n_classes
    selected = {name: rng.normal(size=n_rows) + y for name in panel}
    if n_selected > 2:
        selected[panel[1]] = [None, *(AWKWARD[code % 3] for code in y[1:])]
        selected[panel[2]] = [None, *(str(code) for code in y[1:])]
    ranked = [
        {"rank": rank, "selected": rank <= n_selected, "feature": name, "cluster": name, "depth": 2 // rank}
        | dict.fromkeys(("selection_frequency", "survival", "score", "importance"), 1 / rank)
        | {"higher_in": classes[-1], "effect_size": 1.2, "level": 0}
        for rank, name in enumerate(features, 1)
    ]
    models = [{"model": model, "class": name} for model in ("panel", "all features") for name in classes]
    rows = {
        "features": [*ranked, {"feature": "notes", "selected": False}],
        "clusters": ranked,
        "substitutes": [{"feature": name, "substitute": name, "correlation": 0.9} for name in panel] * 3,
        "importances": [row | {"abc_class": "A" if row["selected"] else "C"} for row in ranked],
        "performance": [
            scores(level=level, n_clusters=2 - level, n_features=size, chosen=level == 1, auc_sd=0.1)
            for level, size in enumerate((len(features), n_selected))
        ],
        "validation": [
            scores(model="panel"),
            scores(model="all features"),
            *(scores(**row) for row in models),
        ],
        "roc": [
            row | {"false_positive_rate": x, "true_positive_rate": x ** (1 / (2 + place))}
            for place, row in enumerate(models)
            for x in np.linspace(0, 1, 21)
        ],
    }
    tables = {name: pa.Table.from_pylist(rows.get(name, []), schema) for name, schema in declared.items()}
    tables["selected"] = pa.table(selected | {"class": [classes[code] for code in y]})
    summary = scores(
        panel=panel,
        n_selected=n_selected,
        n_samples=n_rows,
        n_subjects=n_rows,
        n_candidates=len(features),
        classes=classes,
        class_counts=np.bincount(y).tolist(),
        positive_class=classes[1] if n_classes == 2 else None,
        baseline_auc=0.79,
        baseline_balanced_accuracy=0.7,
        better_than_chance=True,
        permutation_p=0.01,
        stability=0.4,
        validation_scheme="5-fold nested cross-validation",
        verdict=f"The verdict on {AWKWARD[2]}.",
        method=f"The method for {AWKWARD[2]}.",
        stop_rules=["small enough"],
    )
    best = {name: Measured(rng.normal(size=n_rows) + y, None) for name in panel[:12]}
    if n_selected > 2:
        best[panel[1]] = Measured(y % 3, AWKWARD[:3])
    return SelectionResult(
        analysis,
        settings=settings(target="class", random_state=77),
        tables=tables,
        summary=summary,
        warnings=[AWKWARD[2]],
        panel=panel,
        rows=np.arange(n_rows),
        outcome=Classes(y, classes),
        best_features=best,
        locked=None,
        selection=None,
        formula=None,
    )
