"""Tables on which a wrong guess would lose data, with what must become of them in every interface."""

import numpy as np

N_ROWS = 60
_RNG = np.random.default_rng(0)
_IS_CASE = np.arange(N_ROWS) >= N_ROWS // 2


def study(labels=("ctrl", "case"), **columns):
    """`columns`, three of noise, and the classes, sorted by class."""
    noise = np.random.default_rng(1).normal(size=(3, N_ROWS)).round(2)
    table = columns | dict(zip("abc", noise, strict=True)) | {"class": np.repeat(labels, N_ROWS // len(labels))}
    return {name: np.asarray(values).tolist() for name, values in table.items()}


def _by_class(of_controls, of_cases):
    return np.where(_IS_CASE, _RNG.choice(of_cases, N_ROWS), _RNG.choice(of_controls, N_ROWS))


# Columns that tell the classes apart, and so must lead the panel.
MARKERS = {
    "age": 20 + 3 * np.arange(N_ROWS),
    "Revenue to date": 20_000 + 9000 * _IS_CASE + 13 * _RNG.permutation(N_ROWS),
    "patients": 500 + 900 * _IS_CASE + 11 * _RNG.permutation(N_ROWS),
    "index": _by_class(range(3, 9), range(12, 20)),
    "mutation": _by_class([f"TP53_{i}" for i in range(6)], [f"KRAS_{i}" for i in range(6)]),
    "serotype": _by_class([f"S{i}" for i in range(1, 7)], [f"S{i}" for i in range(7, 13)]),
    "titre": _by_class(["1:10", "1:20"], ["1:40", "1:80"]),
    "geno": _by_class(["aa", "aa", "unknown"], ["AA", "Aa"]),
    "crp": _by_class(["1.5", "2", "2.5", "3", "1", "-"], ["11", "12.5", "14", "13", "15", "#DIV/0!"]),
    "bmi": _by_class([19.5, 20, 21, 22, 23, -999], [31, 32.5, 33, 35, 36, -999]),
}

# Labels, and the classes that they give, with the positive one last.
LABELS = [
    (("HER2+", "HER2-"), ["HER2-", "HER2+"]),
    (("+ve", "-ve"), ["-ve", "+ve"]),
    (("Liver Non-Tumor Tissue", "Liver Tumor Tissue"), ["Liver Non-Tumor Tissue", "Liver Tumor Tissue"]),
    (("AA", "Aa", "BB"), ["AA", "Aa", "BB"]),
    (("[Not Available]", "case", "control"), ["control", "case"]),
]

_GROUPED = {"Furniture (2)": 1250, "desk": 900, "chair": 350, "Lighting (2)": 695, "lamp": 600, "bulb": 95}

# Sales by item, with the number of true items and their total.
SALES = [
    ({"A": 300, "B": 200, "C": 120, "D": 30, "Total": 650, "Average": 162.5}, 4, 650),
    ({"Total": 1945} | _GROUPED, 4, 1945),
    (_GROUPED, 4, 1945),
    ({"Colgate Total": 100, "Crest": 60, "Oral-B": 30, "Zendium": 10}, 4, 200),
    ({"Dl": 50, "dl": 45, "N": 60, "w": 10}, 4, 165),
    ({"p": "12,34,567.00", "q": "1,00,000.00", "r": "-", "s": "33.00"}, 3, 1_334_600),
]


def repeated_customers():
    """Twenty customers with three similar rows each, under a name that says nothing."""
    who = np.repeat(range(N_ROWS // 3), 3)
    rng = np.random.default_rng(2)
    values = (rng.normal(size=(8, N_ROWS // 3))[:, who] + rng.normal(0, 0.2, (8, N_ROWS))).round(2)
    return study(customer_no=1611 + 273 * who, **{f"f{i}": row for i, row in enumerate(values)})
