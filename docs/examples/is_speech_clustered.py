"""Rebuild the figures of is-speech-clustered.md, and print each setting's results.

python docs/examples/is_speech_clustered.py DATA_FOLDER
"""

from itertools import product
from pathlib import Path

import click
import numpy as np
from matplotlib.figure import Figure

import simmap
from simmap import plot
from simmap.clusters import ClusterAnalysis

IMAGES = Path(__file__).parents[1] / "images"
DPI = 100
KINDS = "rcc", "mfcc", "lpcc"
WINDOWS = {"30/15 ms": (0.030, 0.015), "15/5 ms": (0.015, 0.005)}
SCALES = {"scaled": "standard", "not scaled": "none"}


def print_row(result: ClusterAnalysis, *settings: str) -> None:
    curve = result.f_ratio[1:]
    variances = np.linalg.eigvalsh(np.cov(result.features.values.T))
    cells = [
        *settings,
        f"{result.features.n_samples:,}",
        {True: f"into {result.n_clusters}", False: "no", None: "unknown"}[result.clustered],
        str(result.minimum),
        str(np.sum(np.diff(curve) < 0)),
        f"{curve[-1] / curve.min():.1f}",
        f"{variances[-2:].sum() / variances.sum():.0%}",
    ]
    print("|", " | ".join(cells), "|", *result.gaps[:1], flush=True)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--images", type=click.Path(exists=True, path_type=Path), default=IMAGES)
@click.option("--max-clusters", default=256)
def main(data: Path, images: Path, max_clusters: int) -> None:
    results = {}
    print("Frames, clustered, minimum, falls, last over lowest, variance in two components")
    for kind, (timing, (window, shift)) in product(KINDS, WINDOWS.items()):
        frames = simmap.speech.cepstral_frames(
            data / "speech/fsdd/jackson", kind=kind, window=window, shift=shift, remove_silence=True
        )
        for scaling, scale in SCALES.items():
            results[kind, timing, scaling] = result = simmap.analyze_clusters(
                frames.values, max_clusters, scale=scale, ordered=True, rng=0, progress=True
            )
            print_row(result, kind.upper(), timing, scaling)

    curves = Figure(figsize=(12, 7), layout="constrained")
    for ax, (scaling, kind) in zip(curves.subplots(2, 3).flat, product(SCALES, KINDS), strict=True):
        plot.f_ratio({timing: results[kind, timing, scaling] for timing in WINDOWS}, ax)
        ax.set_title(f"{kind.upper()}, {scaling}", loc="left", fontsize=10)
    curves.savefig(images / "speech-curves.png", dpi=DPI)

    views = Figure(figsize=(12, 4), layout="constrained")
    for ax, kind in zip(views.subplots(1, 3), KINDS, strict=True):
        plot.cluster_view(results[kind, "30/15 ms", "not scaled"], ax)
        ax.set_title(kind.upper(), loc="right")
    views.savefig(images / "speech-components.png", dpi=DPI)


if __name__ == "__main__":
    main()
