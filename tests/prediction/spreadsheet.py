"""Just enough of a spreadsheet to compute a model's formulas, by Excel's rules."""

import re

import numpy as np

_TOKEN = re.compile(r'"(?:[^"]|"")*"|[A-Z]+2:[A-Z]+2|[A-Z]+2|[A-Z]+\(|\d[\d.]*(?:E[-+]\d+)?|.', re.DOTALL)
_OPERATORS = {"=": "==", "^": "**", "&": "+", ";": ",", "{": "ARRAY([", "}": "])"}
_FUNCTIONS = {
    "ABS": np.abs,
    "ARRAY": np.array,
    "CHOOSE": lambda place, *options: options[place - 1],
    "EXACT": lambda one, other: one == other,
    "EXP": np.exp,
    "IF": lambda condition, then, otherwise: then if condition else otherwise,
    "LOWER": str.lower,
    "MATCH": lambda value, cells, exactly: cells.index(value) + 1,
    "MAX": max,
    "MEDIAN": lambda *values: np.median(values),
    "SUM": sum,
    "SUMPRODUCT": np.dot,
    "TRIM": lambda text: " ".join(text.split()),
}


def computed(formula, sample):
    """The values of the formula's cells by title, for a sample given by feature. None is an empty cell."""
    cells = {f"{letter}2": "" if sample[name] is None else sample[name] for letter, name in formula.inputs}

    def translated(token):
        if token.startswith('"'):
            return repr(token[1:-1].replace('""', '"'))
        if ":" in token:
            first, last = map(list(cells).index, token.split(":"))
            return f"[{','.join(list(cells)[first : last + 1])}]"
        return _OPERATORS.get(token, token)

    for cell in formula.cells:
        cells[f"{cell.letter}2"] = eval("".join(map(translated, _TOKEN.findall(cell.formula[1:]))), _FUNCTIONS | cells)
    return {cell.title: cells[f"{cell.letter}2"] for cell in formula.cells}
