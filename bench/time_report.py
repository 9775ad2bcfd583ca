"""Times a default `simmap report`, start-up included: python -m bench.time_report [TABLE...]"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
import pandas as pd

from tests.shared_data import DATA

SHAPES = {"wide": (100, 60_000), "tall": (50_000, 100)}
VOICED = [
    *(DATA / "tables" / "voiced_compare.csv.gz", "--meta", DATA / "speech/voiced/labels.csv"),
    *("--classes", "group", "--pool", "healthy=healthy", "--pool", "dysphonic=*"),
    *("--adjust", "age,sex"),
]


def planted(path, n_rows, n_features):
    """Noise, but for three features that are one SD higher in one of two classes."""
    X = np.random.default_rng(0).normal(size=(n_rows, n_features))
    classes = np.arange(n_rows) % 2
    X[:, :3] += classes[:, None]
    pd.DataFrame(X.round(5)).add_prefix("f").assign(y=classes).to_csv(path, index=False)
    return [path, "--classes", "y"]


if __name__ == "__main__":
    for name in sys.argv[1:] or ["voiced", *SHAPES]:
        with TemporaryDirectory() as folder:
            page = Path(folder) / "report.html"
            table = planted(page.with_suffix(".csv"), *SHAPES[name]) if name in SHAPES else VOICED
            start = perf_counter()
            subprocess.run(
                [sys.executable, "-m", "simmap", "report", *table, "-o", page], check=True
            )
            print(f"{name}: {perf_counter() - start:.0f} s, {page.stat().st_size / 1e6:.0f} MB")
