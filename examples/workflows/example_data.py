"""The small tables inside the example workflows, as CSV text. RandomState draws alike in every numpy."""

import csv
import io
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from sklearn.datasets import load_breast_cancer

from cabc_backend.settings.analyses import RCEIFESettings

TARGET = "class"


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()


def _expression_table(
    random: np.random.RandomState, modules: np.ndarray, prefix: str, outcome: dict[str, Sequence[object]]
) -> str:
    """Ten genes for each column of `modules`, between the samples' ids and their outcome."""
    signal = np.repeat(modules, 10, axis=1)
    genes = 8 + signal + random.normal(scale=0.7, size=signal.shape)
    rows = [
        [f"{prefix}{i + 1:03}", *(f"{value:.2f}" for value in values), *observed]
        for i, (values, *observed) in enumerate(zip(genes, *outcome.values(), strict=True))
    ]
    return _csv(["sample_id", *(f"gene_{j + 1:03}" for j in range(genes.shape[1])), *outcome], rows)


def expression(seed: int = 0, prefix: str = "S") -> str:
    """100 simulated samples of 300 genes in modules of 10. Only gene_001 to gene_020 differ by class."""
    random = np.random.RandomState(seed)
    is_case = np.arange(100) % 2
    modules = random.normal(size=(100, 30))
    modules[:, :2] += np.outer(is_case, [1.8, -1.5])
    return _expression_table(random, modules, prefix, {TARGET: [("control", "case")[case] for case in is_case]})


def follow_up(seed: int, prefix: str) -> str:
    """150 simulated patients with 100 genes. Only gene_001 to gene_020 and the age bear on the hazard."""
    random = np.random.RandomState(seed)
    modules, age = random.normal(size=(150, 10)), random.randint(40, 81, 150)
    hazard = np.exp(0.9 * modules[:, 0] - 0.7 * modules[:, 1] + 0.04 * (age - 60))
    death, last_seen = random.exponential(48 / hazard), random.uniform(24, 96, 150)
    outcome = {
        "age": age.tolist(),
        "months": [f"{time:.1f}" for time in np.minimum(death, last_seen)],
        "status": np.where(death < last_seen, "dead", "alive").tolist(),
    }
    return _expression_table(random, modules, prefix, outcome)


def breast_cancer() -> str:
    """569 tumours with 30 measurements each, as scikit-learn ships them."""
    data = load_breast_cancer()
    labels = data.target_names[data.target].tolist()
    rows = [[*values, label] for values, label in zip(data.data.tolist(), labels, strict=True)]
    return _csv([*data.feature_names, TARGET], rows)


def orders() -> str:
    """1,500 simulated order lines for up to 200 articles of very unequal price and demand."""
    random = np.random.RandomState(0)
    prices, demand = random.lognormal(2, 0.9, 200), random.lognormal(0, 1, 200)
    articles = random.choice(200, 1500, p=demand / demand.sum())
    rows = [[f"A{article + 1:03}", random.randint(1, 13), f"{prices[article]:.2f}"] for article in articles]
    return _csv(["article", "quantity", "unit_price"], rows)


def schedule() -> str:
    """A row for each level of RCE-IFE, down to that of the panel."""
    defaults = RCEIFESettings()
    levels = [level for level in pairwise(defaults.cluster_counts) if level[1] >= defaults.panel_clusters]
    return _csv(["clusters", "keep"], levels)
