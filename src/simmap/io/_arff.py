"""ARFF, as Weka and openSMILE write it. Its rows are rewritten as CSV, which pandas reads.

SciPy's reader refuses string attributes; liac-arff, comments after data and openSMILE's own files.
"""

import re
from dataclasses import replace

import pandas as pd

from simmap._core.notes import DataWarning, Note
from simmap._core.wording import quoted
from simmap.io._cells import MISSING
from simmap.io._delimited import read_rows
from simmap.io._source import Source
from simmap.io._table import Table, tidy

SIGNATURE = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|%[^\r\n]*[\r\n])*+@relation\s", re.IGNORECASE)
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_KNOWN_TYPE = re.compile(r"(?:numeric|real|integer|string|date)\b|\{", re.IGNORECASE)
# A comment, or a value with the spaces or the comma that end it.
_TOKEN = re.compile(rf"%.*|(?=.)({_QUOTED}|[^\s,%]*)\s*,?\s*")
_WHOLE = re.compile(r"0|-?[1-9]\d{0,14}")
_NOT_CSV = re.compile(r"""['"%\s]""")


def read_arff(source: Source) -> Table:
    names, types, notes = [], [], []
    with source.text() as text:
        start = 0
        for start, line in enumerate(map(str.strip, text), 1):
            if line.lower().startswith("@data"):
                break
            if match := _ATTRIBUTE.match(line):
                names.append(_unquoted(match[1]))
                types.append(match[2].lower())
                if not _KNOWN_TYPE.match(match[2]):
                    fault = (
                        f"Line {start} is malformed: attribute {quoted(names[-1])} has "
                        f"the unknown type {quoted(match[2])}. Its values decide its type."
                    )
                    notes.append(Note(fault, DataWarning))
        rows = [_as_csv(line.strip()) for line in text]
    if not names or not any(rows):
        raise source.error("an ARFF file needs @attribute lines, then @data and rows of data.")
    if any(row.startswith("{") for row in rows) or any(t.startswith("relational") for t in types):
        raise source.error("sparse and relational ARFF are not read. Save it as plain ARFF or CSV.")

    # Blank lines stand for the header, so that each row keeps its line number.
    as_csv = replace(source, content="\n".join([""] * start + rows).encode(), encoding="utf-8")
    labels = [at for at, kind in enumerate(types) if kind.startswith(("{", "string"))]
    # As categories, labels stay as they are spelled: NA may be one, and 1.1 is not 1.10.
    options = {
        "dtype": dict.fromkeys(labels, "category"),
        "na_values": dict.fromkeys(range(len(names)), MISSING) | dict.fromkeys(labels, ("", "?")),
    }
    body, _ = read_rows(as_csv, ",", start, len(names), 0, options)
    spelled = {at: body[at].tolist() for at in labels}
    table = tidy(body, names, source, notes=notes)
    for at in labels:
        column = pd.Series(spelled[at], table.frame.index)
        if all(_WHOLE.fullmatch(str(label)) for label in column.dropna()):
            column = column.astype("category").cat.rename_categories(int)
            column = column.cat.reorder_categories(sorted(column.cat.categories))
        table.frame[table.names[at]] = column
    return table


def _unquoted(value: str) -> str:
    return re.sub(r"\\(['\"\\%])", r"\1", value[1:-1]) if re.fullmatch(_QUOTED, value) else value


def _as_csv(line: str) -> str:
    # openSMILE's thousands of numbers after the name need no look.
    plain = line.find(",", max(map(line.rfind, "'\" \t"))) if "%" not in line else -1
    head, tail = (line, "") if plain < 0 else (line[:plain], line[plain:])
    if not _NOT_CSV.search(head):
        return line
    values = (_unquoted(found[1]) for found in _TOKEN.finditer(head) if found[1] is not None)
    cells = (
        '"' + each.replace('"', '""') + '"' if re.search('[,"]', each) else each for each in values
    )
    return ",".join(cells) + tail
