"""ARFF, as Weka and openSMILE write it. (SciPy's reader refuses openSMILE's string attribute.)"""

import re
from dataclasses import replace

import pandas as pd

from simmap._core.notes import DataWarning, Note
from simmap._core.wording import quoted
from simmap.io._delimited import read_rows
from simmap.io._source import Source
from simmap.io._table import Table, tidy

SIGNATURE = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|%[^\r\n]*[\r\n])*+@relation\s", re.IGNORECASE)
_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(.*)""", re.IGNORECASE)
_KNOWN_TYPE = re.compile(r"(?:numeric|real|integer|string|date)\b|\{", re.IGNORECASE)


def read_arff(source: Source) -> Table:
    names, types, notes = [], [], []
    with source.text() as text:
        start = 0
        for start, line in enumerate(map(str.strip, text), 1):
            if line.lower().startswith("@data"):
                break
            if match := _ATTRIBUTE.match(line):
                names.append(match[1] or match[2] or match[3])
                types.append(match[4].lower())
                if not _KNOWN_TYPE.match(match[4]):
                    fault = (
                        f"Line {start} is malformed: attribute {quoted(names[-1])} has "
                        f"the unknown type {quoted(match[4])}. Its values decide its type."
                    )
                    notes.append(Note(fault, DataWarning))
        data = [line for line in map(str.strip, text) if line and not line.startswith("%")]
    if not names or not data:
        raise source.error("an ARFF file needs @attribute lines, then @data and rows of data.")
    if data[0].startswith("{") or any(kind.startswith("relational") for kind in types):
        raise source.error("sparse and relational ARFF are not read. Save it as plain ARFF or CSV.")

    has_double_quotes = any(re.search(r'(?:^|,)\s*"', line) for line in data if '"' in line)
    delimiter = "\t" if "\t" in data[0] and "," not in data[0] else ","
    form = {"quotechar": '"' if has_double_quotes else "'", "escapechar": "\\"}
    options = {"sep": delimiter, "skipinitialspace": True}
    only_data = _with_only_data(source, start)
    body, _ = read_rows(only_data, delimiter, start, len(names), 0, options, **form)
    table = tidy(body, names, source, notes=notes)
    # Nominal values are labels, even where they are spelled 0 and 1.
    labels = [
        name
        for name, kind in zip(table.frame, types, strict=True)
        if kind.startswith(("{", "string"))
    ]
    nominal = {
        name: pd.CategoricalDtype() for name in labels if table.frame[name].dtype.kind != "O"
    }
    faults = {name: fault for name, fault in table.faults.items() if name not in labels}
    return replace(table, frame=table.frame.astype(nominal), faults=faults)


def _with_only_data(source: Source, start: int) -> Source:
    """The file with its header and comments blanked, so that each row keeps its line number."""
    with source.text() as text:
        lines = [
            "\n" if number < start or line.lstrip().startswith("%") else line
            for number, line in enumerate(text)
        ]
    return replace(source, content="".join(lines).encode(), encoding="utf-8")
