"""Our speed against other implementations and against ourselves, side by side. Times are CPU time on one core."""

import shutil
import subprocess
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.stats import gmean
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.inspection import permutation_importance
from sklearn.model_selection import StratifiedShuffleSplit

from benchmarks import plain
from benchmarks.data import SHAPES, Data, real, shaped, shifted
from cabc_backend import RCEIFESelector, RecursiveCABCSelector, score_clusters
from cabc_backend.analyses.rce_ife import run_rce_ife
from cabc_backend.engine.batches import ForestOptions, forest_permutation_importance, forest_votes
from cabc_backend.engine.jobs import Ragged, Splits
from cabc_backend.engine.slots import build_matrix, build_regression_matrix
from cabc_backend.runtime.parallel import pause
from cabc_backend.settings.analyses import RCEIFESettings


def timed(
    call: Callable[[], Any], rounds: int = 1, clock: Callable[[], float] = time.process_time
) -> tuple[float, Any]:
    """The shortest time of a call, and its result."""
    seconds = []
    for _ in range(rounds):
        started = clock()
        result = call()
        seconds.append(clock() - started)
    return min(seconds), result


def peers() -> dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]]:
    """For each forest library that is installed, a function that fits 100 trees on one thread and predicts."""

    def fit_predict(kind: Any, X: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
        return kind(n_estimators=100, n_jobs=1).fit(X, y).predict(test)

    def fru(X: np.ndarray, y: np.ndarray, test: np.ndarray) -> np.ndarray:
        train, tested = (pa.table(list(part.T), names=list(map(str, range(X.shape[1])))) for part in (X, test))
        model = pyfru.RandomForestClassifier(trees=100, threads=1)
        model.fit(train, pa.chunked_array([pa.array(y.astype(str)).dictionary_encode()]))
        return np.asarray(model.predict(tested)).astype(int)

    found: dict[str, Any] = {"scikit-learn": partial(fit_predict, RandomForestClassifier)}
    if find_spec("sklearnex"):
        from sklearnex.ensemble import RandomForestClassifier as Intelex

        found["intelex"] = partial(fit_predict, Intelex)
    if find_spec("bankai_random_forest"):
        from bankai_random_forest import BankaiRandomForestClassifier

        found["bankai"] = partial(fit_predict, BankaiRandomForestClassifier)
    if find_spec("pyfru"):
        import pyfru

        found["pyfru"] = fru
    return found


def compare_forests(name: str, data: Data, groups: list[np.ndarray], n_splits: int, rounds: int) -> np.ndarray:
    """Print milliseconds and accuracy per forest; return our lead over scikit-learn and over the fastest other."""
    X, y, _ = data
    pairs = list(StratifiedShuffleSplit(n_splits, test_size=0.3, random_state=0).split(X, y))
    used, splits = np.unique(np.concatenate(groups)), Splits.of(pairs, np.random.default_rng(0))

    def ours() -> np.ndarray:
        matrix = build_matrix(X.T if len(used) == X.shape[1] else X.T[used], y, y.max() + 1)
        columns = Ragged.of([np.searchsorted(used, group) for group in groups])
        return forest_votes(matrix, splits, columns, ForestOptions(), pause).argmax(axis=2)

    jobs = [(X[np.ix_(train, group)], y[train], X[np.ix_(test, group)]) for group in groups for train, test in pairs]
    runs = {"ours": timed(ours, rounds + 1)}
    for peer, fit_predict in peers().items():
        if peer != "pyfru" or X.shape[1] < 100_000:  # its table of columns alone takes longer than the others' forest
            runs[peer] = timed(lambda f=fit_predict: [f(*job) for job in jobs], 1 if peer == "scikit-learn" else rounds)
    truth = np.tile(y[splits.test.items], len(groups))
    cells = [
        f"{who} {1e3 * seconds / len(jobs):.3g} ms ({np.mean(np.ravel(guesses) == truth):.3f})"
        for who, (seconds, guesses) in runs.items()
    ]
    seconds = [run[0] for run in runs.values()]
    leads = np.array([seconds[1], min(seconds[2:], default=np.nan)]) / seconds[0]
    print(f"{name}: {', '.join(cells)}; {leads[0]:.0f}x scikit-learn, {leads[1]:.1f}x the fastest native", flush=True)
    return leads


def scoring_forests() -> None:
    """RCE-IFE's workload: 10 splits times 20 random groups of 10 of the features that pass its filter."""
    leads = []
    for name in ("golub", "singh", "gravier", "t2d"):
        data, rng = real(name), np.random.default_rng(0)
        passed = plain.balanced_and_filtered(data.X, data.y, rng)[1]
        groups = [rng.choice(passed, 10, replace=False) for _ in range(20)]
        leads.append(compare_forests(name, data, groups, n_splits=10, rounds=2))
    print("geometric mean: {:.0f}x scikit-learn, {:.1f}x the fastest native".format(*gmean(leads)))


# Reads a table of 200 rows, fits a forest to the first 150 for each ten features, and prints seconds and predictions.
RANGER = """
table <- read.table(file("stdin")); X <- as.matrix(table[-(1:2)]); train <- 1:150
survival <- commandArgs(TRUE) == "survival"
y <- if (survival) survival::Surv(table[train, 1], table[train, 2]) else table[train, 1]
run <- function() sapply(seq(1, ncol(X), 10), function(first) {
  forest <- ranger::ranger(x = X[train, first + 0:9], y = y, num.trees = 100, mtry = 3, min.node.size = 5,
    splitrule = if (survival) "extratrees" else "variance", oob.error = FALSE, num.threads = 1)
  found <- predict(forest, X[-train, first + 0:9], num.threads = 1)
  if (survival) -rowSums(found$chf) else found$predictions
})
cat(min(replicate(3, sum(system.time(run())[1:2]))), run())
"""


def ranger(kind: str, X: np.ndarray, y: np.ndarray, event: np.ndarray) -> tuple[float, np.ndarray]:
    table = "\n".join(" ".join(map(str, row)) for row in np.column_stack([y, event, X]))
    printed = subprocess.check_output(["Rscript", "-e", RANGER, kind], input=table, text=True)
    seconds, *predictions = map(float, printed.split())
    return seconds, np.array(predictions)


def regression_forests() -> None:
    """100 trees that try 3 of 10 features on 150 rows and predict 50, for 20 groups that each hold a marker."""
    rng = np.random.default_rng(0)
    signal, X = rng.normal(size=200), rng.normal(size=(200, 200)).astype(np.float32)
    X[:, ::10] += signal[:, np.newaxis]
    lifetime, follow_up = rng.exponential(np.exp(1.5 * signal)), rng.exponential(3, 200)
    time_seen, event = np.minimum(lifetime, follow_up), lifetime <= follow_up
    train, test, groups = np.arange(150), np.arange(150, 200), np.split(np.arange(200), 20)
    splits = Splits.of([(train, test)], rng)
    # ranger splits from 6 draws upward, which are about 4 distinct rows.
    options = ForestOptions(min_split=4)

    def ours(target: np.ndarray) -> np.ndarray:
        matrix = build_regression_matrix(X.T, target, train=train)
        return forest_votes(matrix, splits, Ragged.of(groups), options, pause)

    def on_martingale_residuals() -> np.ndarray:
        at_risk = time_seen[:, np.newaxis] >= time_seen[train]
        return -ours(event - at_risk @ (event[train] / at_risk[train].sum(axis=0)))

    def estimator(kind: Any) -> list[np.ndarray]:
        model = kind(n_estimators=100, max_features=3, min_samples_split=5, n_jobs=1)
        return [model.fit(X[:150, group], signal[train]).predict(X[150:, group]) for group in groups]

    regression = {"ours": timed(partial(ours, signal), 9)}
    survival = {"ours": timed(on_martingale_residuals, 9)}
    regression["scikit-learn"] = timed(partial(estimator, RandomForestRegressor))
    if find_spec("sklearnex"):
        from sklearnex.ensemble import RandomForestRegressor as Intelex

        regression["intelex"] = timed(partial(estimator, Intelex), 3)
    if shutil.which("Rscript"):
        regression["ranger"] = ranger("regression", X, signal, event)
        survival["ranger"] = ranger("survival", X, time_seen, event)
    for name, runs in (("regression", regression), ("survival", survival)):
        for who, (seconds, predictions) in runs.items():
            agreement = np.corrcoef(np.ravel(predictions), np.tile(signal[test], len(groups)))[0, 1]
            print(
                f"{name}, {who}: {1e3 * seconds / len(groups):.3g} ms, {seconds / runs['ours'][0]:.1f}x ours; "
                f"correlation with the true signal {agreement:.3f}"
            )


def shapes() -> None:
    """One forest on all the features of each shape; our time includes preparing the matrix."""
    for name, shape in SHAPES.items():
        X, y, _ = shaped(name)
        X = SimpleImputer(strategy="median").fit_transform(X) if name == "many missing" else X
        big = np.prod(shape) > 2e6
        compare_forests(name, Data(X, y), [np.arange(shape[1])], n_splits=1, rounds=1 if big else 3)


def rce_ife() -> None:
    """The paper's 100 repetitions on golub, from the Arrow table to the result tables; and with an SVM."""
    data = real("golub")
    table, settings = (
        data.table(),
        partial(RCEIFESettings, target="class", protocol="published", validation="none", n_jobs=1),
    )
    seconds = {}
    for learner in ("forest", "svm"):
        run_rce_ife(table, settings(learner=learner, repetitions=1))
        seconds[learner], result = timed(partial(run_rce_ife, table, settings(learner=learner)))
        level = result.tables["performance"].to_pylist()[-2]
        found = "at 2 clusters {n_features:.0f} features, AUC {auc:.3f}".format_map(level)
        print(f"{learner}: {seconds[learner]:.1f} s; {found}")
    theirs, levels = timed(partial(plain.repetition, data.X, data.y, 0))
    print(f"scikit-learn: {theirs:.0f} s for one repetition {levels[-2]}; {100 * theirs / seconds['forest']:.0f}x")


def cluster_scoring() -> None:
    """`score_clusters` on 100 clusters, all its steps included, against 20 of them scored by scikit-learn."""
    leads = []
    for name in ("golub", "singh", "gravier"):
        X, y, _ = real(name)
        ours, _ = timed(partial(score_clusters, X, y, repetitions=0, n_jobs=1), rounds=3)
        rows, features = plain.balanced_and_filtered(X, y, np.random.default_rng(0))
        sample = [X[np.ix_(rows, members)] for members in plain.clusters_of(X[rows], features, 100)[::5]]
        theirs = 100 * np.mean([timed(partial(plain.cluster_score, part, y[rows]))[0] for part in sample])
        leads.append(theirs / ours)
        print(f"{name}: {ours:.2f} s against {theirs:.0f} s; {leads[-1]:.0f}x", flush=True)
    print(f"geometric mean: {gmean(leads):.0f}x")


def importance() -> None:
    """The cABC paper's importance step: golub's 150 most variable genes, 100 folds, 50 shuffles."""
    X, y, _ = real("golub")
    X = X[:, np.argsort(-X.var(axis=0))[:150]]
    pairs = list(StratifiedShuffleSplit(100, test_size=0.2, random_state=0).split(X, y))
    splits, (train, test) = Splits.of(pairs, np.random.default_rng(0)), pairs[0]
    ours, _ = timed(
        lambda: forest_permutation_importance(
            build_matrix(X.T, y, 2), splits, np.arange(150), ForestOptions(), 50, pause
        ),
        3,
    )
    theirs, _ = timed(
        lambda: permutation_importance(
            RandomForestClassifier().fit(X[train], y[train]),
            X[test],
            y[test],
            scoring="balanced_accuracy",
            n_repeats=50,
        )
    )
    print(f"{ours:.2f} s against {theirs:.0f} s for one fold of scikit-learn; {100 * theirs / ours:.0f}x")


def scaling() -> None:
    """Wall time of the selectors with ten times the features, and with ten times the repetitions."""
    narrow, wide = (shifted(100, width, np.linspace(1.2, 0.4, 20), seed=3) for width in (5000, 50_000))
    for selector, few in ((RCEIFESelector, 2), (RecursiveCABCSelector, 4)):

        def wall(data: Data, repetitions: int, selector: Any = selector) -> float:
            fit = partial(selector(repetitions=repetitions, n_jobs=1).fit, data.X, data.y)
            return timed(fit, rounds=2, clock=time.perf_counter)[0]

        base, long = wall(narrow, few), wall(narrow, 10 * few)
        print(
            f"{selector.__name__}: 10x the features {wall(wide, few) / base:.1f}x the time; "
            f"10x the repetitions {long / base:.1f}x",
            flush=True,
        )
