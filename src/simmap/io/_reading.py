"""Telling a file's format from its content, and `read_table`."""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from zipfile import ZipFile

import pandas as pd

from simmap._core.errors import check_choice, check_count
from simmap._core.files import PathLike
from simmap._core.notes import warn
from simmap._core.resources import require_memory
from simmap.io import _arff as arff
from simmap.io import _arrays as arrays
from simmap.io import _packages as packages
from simmap.io import _toolkits as toolkits
from simmap.io._delimited import read_text
from simmap.io._source import Source
from simmap.io._summaries import refuse_summary_rows
from simmap.io._table import ROW_NAMES, Table
from simmap.io._workbook import read_workbook

Reader = Callable[[Source], Table]

_SIGNATURES: dict[re.Pattern[bytes], Reader] = {
    re.compile(rb"\x93NUMPY"): arrays.read_npy,
    re.compile(rb"MATLAB \d\.\d MAT-file"): arrays.read_mat,
    re.compile(rb"PAR1[\x15\x00]"): arrays.read_parquet,
    re.compile(rb"\xd0\xcf\x11\xe0"): read_workbook,
    re.compile(rb"\$FL[23]@"): packages.read_spss,
    re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\0"): packages.read_stata,
    re.compile(rb"HEADER RECORD\*{7}LIB"): packages.read_sas_transport,
    re.compile(rb"\0{12}\xc2\xea\x81\x60"): packages.read_sas,
    arff.SIGNATURE: arff.read_arff,
    toolkits.KALDI_SIGNATURE: toolkits.read_kaldi,
}
# For binary files whose signature is absent or damaged.
_SUFFIXES: dict[str, Reader] = {
    ".htk": toolkits.read_htk,
    ".mfc": toolkits.read_htk,
    ".mat": arrays.read_mat,
}
_REFUSED = {
    rb"RIFF....WAVE|RIFX|RF64|fLaC|OggS|ID3[\x02-\x04]|NIST_1A": (
        "audio. `simmap extract` makes a table of features from it"
    ),
    rb"\x89HDF": "an HDF5 file. Save the table as CSV, Parquet or .npy",
    rb"RD[XA]\d\n|X\n\0\0|\x80[\x02-\x05]": "an R or pickle file. Save the table as CSV",
    rb".{40}ASCII SPSS PORT|.{36}ENCRYPTEDSAV": "portable or encrypted. Save it as plain .sav",
    rb"BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|\x28\xb5\x2f\xfd": "packed, but not with gzip. Unpack it",
    rb'File type = "oo': "a Praat object. In Praat, save the Table as a tab-separated file",
    rb"\s*(?:<[!?]|<html|<table|%PDF|\[?\s*\{\s*\")": "HTML, PDF, XML or JSON. Save it as CSV",
    rb"\S+ +\S+\.ark:\d": "a Kaldi script file. Pass the .ark file that it points to",
}


def read_table(
    path: PathLike,
    *,
    sheet: str | int | None = None,
    header_row: int | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
    allow_text: Collection[str] = (),
) -> pd.DataFrame:
    """Read a table of features, as Excel, SPSS, R, pandas, Praat or openSMILE saved it.

    The content decides the format: delimited text, a workbook, SPSS, Stata, SAS, ARFF, Parquet,
    NumPy, MATLAB, HTK or Kaldi, gzipped or not. Missing values become NaN, value labels become
    categories, row names become the index, and unnamed columns are called x0, x1, ...
    `.attrs["notes"]` says what was skipped or renamed.
    A file that could be read in two ways raises `InputError`, which names the option to pass.

    Args:
        sheet: A workbook's sheet, or a variable of a .mat or .npz file, by name or by position
            from 0.
        header_row: The row of names as a spreadsheet numbers it, from 1; 0 if there is none.
        encoding: Of a text file.
        decimal: "." or ",". Once it is given, numbers may have their thousands marked too.
        allow_text: Columns that may mix numbers and words, and are then text. Otherwise that is an
            error.

    Returns:
        A frame with a row a sample. What needs attention is also raised as a `DataWarning`.

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     _ = Path(folder, "voices.csv").write_text("Study 4\\nid;F0\\nanna;210,5\\nben;NA\\n")
    ...     read_table(Path(folder, "voices.csv"))
         id     F0
    0  anna  210.5
    1   ben    NaN
    """
    if decimal is not None:
        check_choice("decimal", decimal, (".", ","))
    if header_row is not None:
        check_count("header_row", header_row, low=0)
    source = Source(Path(path).expanduser(), sheet, header_row, encoding, decimal)
    table = load_table(source)
    allowed = [allow_text] if isinstance(allow_text, str) else allow_text
    for name, fault in table.faults.items():
        if name not in allowed:
            raise source.error(f"{fault} To read it as text, pass allow_text=[{name!r}].")
    frame = table.frame
    if table.row_names is None:
        frame.index = pd.RangeIndex(len(frame))
    else:
        frame = frame.set_index(table.row_names)
        frame.index.name = None if table.row_names == ROW_NAMES else table.row_names
    frame.attrs["notes"] = table.notes
    warn(note.about(table.name) for note in table.notes)
    return frame


def load_table(source: Source, *, samples: bool = True) -> Table:
    """Read a file of any known format. Its rows are checked if they are to be `samples`."""
    source = source.unpacked()
    require_memory(2 * source.size, f"Reading {source.name}")
    reader = _reader_for(source)
    if source.sheet is not None and reader not in (read_workbook, arrays.read_mat, arrays.read_npz):
        raise source.error(f"it has no sheets. Leave out {source.option('sheet', source.sheet)}.")
    table = reader(source)
    if samples and not table.ordered:
        refuse_summary_rows(table.frame, table.name)
    return table


def _reader_for(source: Source) -> Reader:
    start = source.first_bytes(2**16)
    if start.startswith(b"PK\x03\x04"):
        return _reader_for_archive(source)
    if toolkits.htk_header(source):
        return toolkits.read_htk
    for signature, reader in _SIGNATURES.items():
        if signature.match(start):
            return reader
    for pattern, what in _REFUSED.items():
        if re.match(pattern, start, re.DOTALL):
            raise source.error(f"this is {what}.")
    suffix = source.path.suffix.lower()
    if suffix == ".arff":
        return arff.read_arff
    return _SUFFIXES.get(suffix, read_text) if b"\0" in start else read_text


def _reader_for_archive(source: Source) -> Reader:
    with source.open() as file, source.damage("a workbook"), ZipFile(file) as archive:
        members = archive.infolist()
    require_memory(2 * sum(member.file_size for member in members), f"Reading {source.name}")
    names = [member.filename for member in members]
    if any(name.startswith("xl/") or name == "content.xml" for name in names):
        return read_workbook
    if all(name.endswith(".npy") for name in names):
        return arrays.read_npz
    raise source.error("this archive is no workbook. Unpack it, or save it as .xlsx or CSV.")
