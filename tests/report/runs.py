"""Small real runs of every shape that the report has, and ways to read their pages."""

import html
import re
from dataclasses import replace
from functools import cache
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa

from cabc_backend.analyses.abc import run_abc
from cabc_backend.analyses.cabc import run_cabc
from cabc_backend.analyses.cluster_scorer import run_cluster_scorer
from cabc_backend.analyses.predict import run_prediction
from cabc_backend.analyses.rce_ife import run_rce_ife
from cabc_backend.report import render
from cabc_backend.settings.abc import ABCSettings
from cabc_backend.settings.analyses import CABCSettings, ClusterScorerSettings, RCEIFESettings
from cabc_backend.settings.predict import PredictionSettings

MARKUP = '</script><b id="x">&amp; "q" \'{0}\' <!--'
AWKWARD = [MARKUP, "_a", "Привет 基因 جين", "bell\x07\nline", "k__Bacteria|p__Firmicutes|" * 20 + "s__Dorea", "W" * 80]

N_ROWS = 60
_QUICK = {"n_jobs": 1, "outer_repeats": 1, "outer_folds": 3, "n_trees": 10, "repetitions": 1}


def study(signal, names=(), **more):
    """Twenty features, of which the first six follow the `signal`, and the second falls with it."""
    X = np.random.default_rng(0).normal(size=(20, len(signal)))
    X[:6] += 1.5 * np.array([1, -1, 1, 1, 1, 1])[:, None] * signal
    return pa.table(dict(zip([*names, *(f"gene {number}" for number in range(len(names), 20))], X, strict=True)) | more)


def select(table, target="y", **given):
    return run_cabc(table, CABCSettings(target=target, **_QUICK | given))


def abc(table, **given):
    return run_abc(pa.table(table), ABCSettings(**{"value": "v"} | given))


def skewed(n):
    return np.random.default_rng(0).lognormal(0, 2, n)


_RNG = np.random.default_rng(1)
_TWO, _LEVEL = np.arange(N_ROWS) % 2, _RNG.normal(size=N_ROWS)
_CASES, _AGE = np.array(["control", "case"])[_TWO], _RNG.normal(size=N_ROWS) + _TWO
_TIMES = _RNG.exponential(np.exp(-2 * _LEVEL))


def _two_classes():
    table = study(_TWO, y=_CASES)
    first = table["gene 0"].to_numpy()
    twins = {f"twin {number}": first + 0.3 * np.random.default_rng(number).normal(size=N_ROWS) for number in range(4)}
    gaps = pa.array(table["gene 1"].to_numpy(), mask=np.arange(N_ROWS) < 6)
    table = pa.table(table.to_pydict() | twins | {"gene 1": gaps, "same": [1] * N_ROWS})
    return select(table, n_features_to_select=6)


def _awkward():
    labels = np.array([MARKUP, "W" * 80])[_TWO]
    kinds = np.where(np.arange(N_ROWS) % 7, labels, AWKWARD[2])
    table = study(_TWO, AWKWARD, **{"<y>": labels, "<kind>": kinds})
    return replace(select(table, "<y>", n_features_to_select=12), warnings=[MARKUP], inputs={"Data": "<i>\udcff.csv"})


def _classes(n_classes):
    codes = np.arange(max(N_ROWS, 6 * n_classes)) % n_classes
    table = study(2.0 * (codes == 1), y=[f"tumour type {code}" for code in codes])
    return run_rce_ife(table, RCEIFESettings(target="y", cluster_counts=(4, 2, 1), **_QUICK | {"repetitions": 2}))


def _sets():
    members = {"first": range(3), "second": range(2, 5), "third": range(3, 6), "idle": range(10, 15), "absent": [99]}
    pairs = [{"group": name, "feature": f"gene {number}"} for name, numbers in members.items() for number in numbers]
    settings = ClusterScorerSettings(target="y", n_clusters_to_keep=1, **_QUICK)
    result = run_cluster_scorer(study(10 * _TWO, y=_CASES), settings, groups=pa.Table.from_pylist(pairs))
    return replace(result, inputs={"Feature sets": "sets.gmt"})


def _predicted(name, table):
    """The rows are made new by a little noise on all features."""
    rng = np.random.default_rng(2)
    moved = {key: table[key].to_numpy() + rng.normal(0, 0.5, len(table)) for key in table.column_names[:20]}
    return run_prediction(pa.table(table.to_pydict() | moved), result(name).locked, PredictionSettings())


_EVENTS = np.arange(N_ROWS) % 4 > 0

RUNS = {
    "two classes": _two_classes,
    "awkward names": _awkward,
    "four classes": lambda: _classes(4),
    "24 classes": lambda: _classes(24),
    "continuous": lambda: select(study(_LEVEL, y=1e7 * _LEVEL)),
    "survival": lambda: select(study(_LEVEL, y=_TIMES, dead=_EVENTS), event="dead"),
    "sets": _sets,
    "added value": lambda: select(
        study(_TWO, y=_CASES, age=_AGE, site=list("aabbcc" * 10)), always_keep=("AGE",), site="site"
    ),
    "noise": lambda: select(study(0 * _TWO, y=_CASES), validation="holdout"),
    "empty panel": lambda: select(study(0 * _TWO, y=_CASES), false_discovery_rate=0.01),
    "not validated": lambda: select(study(_TWO, y=_CASES), validation="none"),
    "inseparable": lambda: select(study(_TWO, y=_CASES, lab=np.array(["x", "z"])[_TWO]), adjust_for=("lab",)),
    "external": lambda: _predicted("not validated", study(_TWO, y=_CASES)),
    "external, one class": lambda: _predicted("not validated", study(_TWO, y=_CASES).filter(_TWO == 1)),
    "external, continuous": lambda: _predicted("continuous", study(_LEVEL, y=1e7 * _LEVEL)),
    "external, survival": lambda: _predicted("survival", study(_LEVEL, y=_TIMES, dead=_EVENTS)),
    "one new sample": lambda: _predicted("four classes", study(_TWO).slice(0, 1)),
    "six items": lambda: abc({"name": AWKWARD, "v": [90, 45, 13, 2, 0, -1]}),
    "many items": lambda: abc({"v": skewed(3000)}, recursive=True),
    "groups": lambda: abc({"g": [*AWKWARD, *map(str, range(34))] * 3, "v": np.sort(skewed(120))[::-1]}, group="g"),
}


@cache
def result(name):
    return RUNS[name]()


@cache
def report(name):
    return render(result(name))


def texts(svg):
    """The texts of a figure, which must be well-formed XML."""
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


def words(page):
    """A page's text, without its figures, style and scripts."""
    page = re.sub(r"<(svg|style|script).*?</\1>", "", page, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


def table(page, *headings):
    """The rows of the first table that has these headings, each as a dict of its cells' texts."""
    for found in re.findall(r"<table>.*?</table>", page, re.DOTALL):
        head, *body = (
            list(map(words, re.findall(r"<t[hd] .*?</t[hd]>", row, re.DOTALL))) for row in found.split("</tr>")[:-1]
        )
        if set(headings) <= set(head):
            return [dict(zip(head, row, strict=True)) for row in body]
    raise LookupError(headings)
