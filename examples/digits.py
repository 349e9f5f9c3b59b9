"""The digits result of Lötsch and Ultsch (2023): how many principal components matter?

    python examples/digits.py [PICTURE.png]

The data are scikit-learn's copy of the UCI handwritten digits, 8 × 8 pixels each.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

from cabc_backend.abc.sets import recursive_abc


def main(picture: Path) -> None:
    """Print the number of components that each rule keeps, and draw the digits rebuilt from them."""
    images = load_digits().data
    pca = PCA(svd_solver="full").fit(images)
    # Three pixels never vary. The paper counts their eigenvalues, so they must not fall to zero.
    eigenvalues = np.maximum(pca.explained_variance_, 1e-12)

    kept = {"All components": len(eigenvalues), "Kaiser-Guttman": int((eigenvalues > 1).sum())}
    levels = recursive_abc(eigenvalues, small_enough=0)
    kept |= {f"Set {'A' * depth}": level.analysis.counts[0] for depth, level in enumerate(levels, 1)}

    figure = Figure(figsize=(9, 0.8 * len(kept)), layout="constrained")
    scores = pca.transform(images[:10])
    for row, (rule, count) in zip(figure.subplots(len(kept), 10), kept.items(), strict=True):
        print(f"{rule}: {count} ({pca.explained_variance_ratio_[:count].sum():.0%} of the variance)")
        rebuilt = scores[:, :count] @ pca.components_[:count] + pca.mean_
        for axes, image in zip(row, rebuilt, strict=True):
            axes.imshow(image.reshape(8, 8), cmap="gray_r", vmin=0, vmax=16)
            axes.set(xticks=[], yticks=[])
        row[0].set_ylabel(f"{rule}: {count}", rotation=0, ha="right", va="center")
    print(f"Stop: {', '.join(levels[-1].stop_rules)} (Kolmogorov-Smirnov p = {levels[-1].ks_p:.3f})")
    figure.savefig(picture)
    print(f"The reconstructed images are in {picture}")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "digits.png"))
