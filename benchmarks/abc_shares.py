"""The share of the items in set A, for the families of distributions in Lötsch and Ultsch (2023).

    python benchmarks/abc_shares.py

Sample means (SD) stand beside the analytic value, which comes from each distribution's own ABC curve. The
paper's text gives 41% for uniform and for Gaussian data. The parameters of its tables were not at hand, so
those here are ours. Gaussians are cut at zero, since only positive values are on the curve.
"""

from typing import Any

import numpy as np
from scipy import optimize, stats

from cabc_backend import abc_analysis

SIZES = (10, 100, 1000, 10_000)
SAMPLES = 200
DISTRIBUTIONS = {
    "Uniform (0, 1)": (stats.uniform(), "41"),
    "Gaussian (0, 1)": (stats.halfnorm(), "41"),
    "Gaussian (5, 2)": (stats.truncnorm(-2.5, np.inf, loc=5, scale=2), "41"),
    "Gaussian (5, 1)": (stats.truncnorm(-5, np.inf, loc=5), "41"),
    "Exponential": (stats.expon(), ""),
    "Chi-squared (1)": (stats.chi2(1), ""),
    "Lognormal (0, 1)": (stats.lognorm(1), ""),
    "Lognormal (0, 3)": (stats.lognorm(3), ""),
    "Pareto (3)": (stats.pareto(3), ""),
    "Pareto (1.16), the 80/20 rule": (stats.pareto(1.16), ""),
}


def analytic_share(distribution: Any) -> float:
    """The x of the Juran point or of the break-even point, whichever is smaller."""
    mean = distribution.mean()

    def distance(x: float) -> float:
        return float(np.hypot(x, distribution.expect(ub=distribution.isf(x)) / mean))

    juran = optimize.minimize_scalar(distance, bounds=(1e-3, 0.999), method="bounded").x
    return min(juran, distribution.sf(mean))


def main() -> None:
    """Print a row per distribution, in percent."""
    rng = np.random.default_rng(0)
    header = ["Distribution", *(f"n = {n:,}" for n in SIZES), "Analytic", "Largest n minus analytic", "Paper"]
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for name, (distribution, paper) in DISTRIBUTIONS.items():
        shares = [
            [100 * abc_analysis(sample).in_a.mean() for sample in distribution.rvs(size=(SAMPLES, n), random_state=rng)]
            for n in SIZES
        ]
        exact = 100 * analytic_share(distribution)
        cells = [f"{np.mean(row):.1f} ({np.std(row):.1f})" for row in shares]
        cells += [f"{exact:.1f}", f"{np.mean(shares[-1]) - exact:+.1f}", paper]
        print(f"| {name} | " + " | ".join(cells) + " |")


if __name__ == "__main__":
    main()
