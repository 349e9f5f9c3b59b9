"""Our speed against other implementations and against ourselves, side by side. Times are CPU time on one core."""

import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.stats import gmean
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.inspection import permutation_importance
from sklearn.model_selection import StratifiedShuffleSplit

from benchmarks import plain
from benchmarks.data import SHAPES, Data, real, shaped, shifted
from cabc_backend import RCEIFESelector, RecursiveCABCSelector, score_clusters
from cabc_backend.analyses.rce_ife import run_rce_ife
from cabc_backend.engine.batches import ForestOptions, forest_permutation_importance, forest_votes
from cabc_backend.engine.jobs import Ragged, Splits
from cabc_backend.engine.slots import build_matrix
from cabc_backend.runtime.parallel import pause, thread_count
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
    """Wall time of the selectors with more threads, ten times the features, and ten times the repetitions."""
    narrow, wide = (shifted(100, width, np.linspace(1.2, 0.4, 20), seed=3) for width in (5000, 50_000))
    for selector, few in ((RCEIFESelector, 2), (RecursiveCABCSelector, 4)):

        def wall(data: Data, repetitions: int, n_jobs: int = 1, selector: Any = selector) -> float:
            fit = partial(selector(repetitions=repetitions, n_jobs=n_jobs).fit, data.X, data.y)
            return timed(fit, rounds=2, clock=time.perf_counter)[0]

        base, long = wall(narrow, few), wall(narrow, 10 * few)
        threads = [f"{n} threads {long / wall(narrow, 10 * few, n):.2f}x faster" for n in sorted({2, thread_count(-1)})]
        print(
            f"{selector.__name__}: {', '.join(threads)}; 10x the features {wall(wide, few) / base:.1f}x the time; "
            f"10x the repetitions {long / base:.1f}x",
            flush=True,
        )
