"""Reading tables, side by side with the pandas call that a user would otherwise make."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from bench.timing import race
from simmap import load_dataset, read_table
from simmap._core.export import write_csv

# Each is about 100 MB as CSV. 6,373 is the size of openSMILE's largest feature set.
SHAPES = {"tall": (830_000, 10), "middle": (95_000, 100), "wide": (1_500, 6_373)}


def cohort(n_rows, n_features):
    rng = np.random.default_rng(0)
    features = pd.DataFrame(rng.normal(size=(n_rows, n_features)).round(7)).add_prefix("f")
    ids = [f"spk{row:07}" for row in range(n_rows)]
    labels = pd.DataFrame({"id": ids, "status": rng.choice(["HC", "PD"], n_rows)})
    return pd.concat([labels, features], axis=1)


@pytest.fixture(scope="module", params=SHAPES)
def large_csv(request, tmp_path_factory):
    # pandas would take ten seconds to write each.
    polars = pytest.importorskip("polars")
    path = tmp_path_factory.mktemp("tables") / "large.csv"
    polars.from_pandas(cohort(*SHAPES[request.param])).write_csv(path)
    yield path
    path.unlink()


def test_read_100_mb(benchmark, large_csv):
    peers = {"pandas.read_csv": lambda: pd.read_csv(large_csv)}
    frame = race(benchmark, lambda: read_table(large_csv), peers, rounds=7, peer_rounds=7)
    assert frame.equals(pd.read_csv(large_csv))


def test_load_100_mb_for_a_command(benchmark, large_csv):
    """Also chooses the features, checks every value and looks for copies of the label."""

    def by_hand():
        frame = pd.read_csv(large_csv)
        return np.isfinite(frame.select_dtypes("number").to_numpy()).all()

    peers = {"read_csv, then a check for gaps": by_hand}
    dataset = race(benchmark, lambda: load_dataset(large_csv, classes="status"), peers, rounds=3)
    assert dataset.features.values.shape in SHAPES.values()


@pytest.mark.parametrize(
    ("suffix", "save", "read"),
    [
        ("csv", pd.DataFrame.to_csv, pd.read_csv),
        ("xlsx", pd.DataFrame.to_excel, partial(pd.read_excel, engine="calamine")),
        ("parquet", pd.DataFrame.to_parquet, pd.read_parquet),
    ],
    ids=["csv", "xlsx", "parquet"],
)
def test_read_a_study(benchmark, tmp_path, suffix, save, read):
    table, path = cohort(756, 105), tmp_path / f"study.{suffix}"
    save(table, path, index=False)
    frame = race(benchmark, lambda: read_table(path), {"pandas": lambda: read(path)}, rounds=3)
    assert frame.equals(table)


def test_write_a_study(benchmark, tmp_path):
    table, path = cohort(756, 105), tmp_path / "study.csv"
    peers = {"DataFrame.to_csv": lambda: table.to_csv(tmp_path / "peer.csv", index=False)}
    race(benchmark, lambda: write_csv(table, path), peers, rounds=3)
    assert read_table(path).equals(table)
