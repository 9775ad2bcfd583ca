"""Reading feature tables as other programs write them, and writing CSV files."""

from simmap.export import write_csv
from simmap.io.reading import read_table

__all__ = ["read_table", "write_csv"]
