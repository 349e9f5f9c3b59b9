"""Two or more classes as the outcome."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Classes:
    """Each row's class as an int32 code `y` into `labels`. With two classes, 1 is the positive one."""

    y: np.ndarray
    labels: list[str]
