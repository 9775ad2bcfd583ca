"""Reading and writing tables."""

import pandas as pd

from simmap.files import PathLike, atomic_path

__all__ = ["read_table", "write_csv"]


def read_table(path: PathLike) -> pd.DataFrame:
    """Read a feature table."""
    return pd.read_csv(path)


def write_csv(frame: pd.DataFrame, path: PathLike) -> None:
    """Write a frame's columns, not its index, atomically and safely for spreadsheets."""
    with atomic_path(path) as draft:
        frame.to_csv(draft, index=False)
