"""Joining the columns of `meta` to a table."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simmap._core.errors import InputError
from simmap._core.marking import SUBJECT
from simmap._core.notes import DataWarning, Note, option
from simmap._core.results import Settings
from simmap._core.wording import counted, listed, quoted
from simmap.io._columns import holds_numbers, is_counter_name, is_id_name
from simmap.io._source import Source
from simmap.io._table import Table
from simmap.loading._id_parts import ENDING
from simmap.loading._keywords import checked
from simmap.loading._names import ColumnNames
from simmap.loading._people import PERSON, named_role
from simmap.loading._roles import file_columns
from simmap.loading._speakers import speakers_of
from simmap.loading._tables import TableSource, path_of, spelled, table_of, turning_hint

NO_PARTNER = -1
Parts = tuple[str, ...]


def join_meta(
    frame: pd.DataFrame,
    meta: TableSource | Iterable[TableSource],
    *,
    key: str,
    join: str | None = None,
    by_position: bool = False,
    meta_sheet: str | int | Iterable[str | int] = (),
    meta_header_row: int | None = None,
    encoding: str = "utf-8",
    decimal: str | None = None,
) -> tuple[pd.DataFrame, tuple[Note, ...]]:
    """Add the columns of `meta` to a frame whose column `key` names recordings.

    File names match with or without folder and ending. If `meta` has a row for each speaker, whose
    id is a folder or a part of the names, that becomes the column "subject". The keywords are
    those of `load_dataset`.

    Returns:
        The wider frame, with gaps in any row that has no partner, and notes on the join.

    Examples:
        >>> labels = pd.DataFrame({"id": ["ben", "ann"], "age": [61, 58]})
        >>> join_meta(pd.DataFrame({"file": ["ann.wav", "ben.wav"]}), labels, key="file")[0]
              file  age
        0  ann.wav   58
        1  ben.wav   61
    """
    options = checked({**locals(), "source": frame, "missing": "drop-rows"})
    table = with_meta(Table(frame, "the table"), options, key)
    return table.frame, table.notes


def with_meta(table: Table, options: Settings, key: str | None = None) -> Table:
    for meta in _meta_tables(options, table):
        table = _joined(table, meta, options, key)
    return table


def _meta_tables(options: Settings, table: Table) -> Iterator[Table]:
    """Each file, frame or sheet that `meta` and `meta_sheet` name."""
    sheets, own_file = options.meta_sheet, path_of(options.source[0])
    files = options.meta or ((own_file,) if own_file and sheets else ())
    for keyword in ("join", "by_position", "meta_sheet"):
        if options[keyword] and not files:
            raise InputError(f"{option(keyword)} needs {option('meta')}, the file of labels.")
    if len(files) == 1:
        files *= max(len(sheets), 1)
    if sheets and len(sheets) != len(files):
        raise InputError(f"Give one {option('meta_sheet')} for each file of {option('meta')}.")
    for file, sheet in zip(files, sheets or (None,) * len(files), strict=True):
        if table.other_sheets and isinstance(file, str) and not Path(file).expanduser().exists():
            file, sheet = own_file, file
        form = (sheet, options.meta_header_row, options.encoding, options.decimal)
        yield table_of(file, Source(Path("meta"), *form, "meta_"))


def hint_for_absent(table: Table, wanted: Iterable[object]) -> str:
    """Where else a column that the table lacks may be."""
    first = table.frame.iloc[:, 0]
    if not holds_numbers(first) and {*map(str, wanted)} & {*first.iloc[:1000].tolist()}:
        return turning_hint()
    if not table.other_sheets or table.label_columns:
        return ""
    return (
        f"For labels on another sheet, add {option('meta', table.other_sheets[0])} "
        f"with {option('join', 'COL')} or {option('by_position', True)}."
    )


def _joined(table: Table, meta: Table, options: Settings, key: str | None) -> Table:
    partial = options.missing == "drop-rows"
    notes = [note.about(meta.name) for note in meta.notes]
    if options.by_position:
        if len(meta.frame) != len(table.frame):
            raise InputError(
                f"{table.name} has {counted(len(table.frame), 'row')} and {meta.name} has "
                f"{len(meta.frame):,}, so {option('by_position')} cannot pair them."
            )
        partners = np.arange(len(table.frame))
        # Counters in order say nothing, but after a sort they show whether the rows still agree.
        counters = [
            name
            for name in _counters(meta)
            if name in table.frame and all(_is_in_order(each.frame[name]) for each in (table, meta))
        ]
        added = meta.frame.drop(columns=counters)
        notes.append(Note(f"Joined {meta.name} row by row."))
    else:
        _refuse_ids_across(table, meta, options)
        ours, theirs = _key_columns(table, meta, options.join, key)
        partners, by_speaker = _partners(table.frame[ours], meta, theirs)
        notes += _report(table.frame[ours], meta, theirs, partners, partial)
        counters = [name for name in _counters(meta) if name in table.frame]
        added = meta.frame.drop(columns=[theirs, *counters])
        if by_speaker and SUBJECT not in (*table.names, *added.columns):
            added.insert(0, SUBJECT, meta.frame[theirs])
    added = added.reset_index(drop=True).reindex(partners).set_axis(table.frame.index)

    shared = added.columns.intersection(table.frame.columns)
    new_names = {name: name for name in meta.names}
    if len(shared) and not meta.has_header:
        new_names = {name: f"meta_{name}" for name in meta.names}
        added, shared = added.rename(columns=new_names), shared[:0]
        notes.append(Note(f"Beside the table's own, its columns are called {listed(added)}."))
    for name in shared:
        here, there = spelled(table.frame[name]), spelled(added.pop(name))
        for row, a, b, partner in zip(table.frame.index, here, there, partners, strict=True):
            if a != b and partner != NO_PARTNER:
                raise InputError(
                    f"{table.name} and {meta.name} both have a column {quoted(name)}, and differ "
                    f"in row {row}: {quoted(a)} and {quoted(b)}. Check that the rows belong "
                    "together, or rename one column."
                )
    faults = {
        new_names[name]: f"in {meta.name}, {fault}"
        for name, fault in meta.faults.items()
        if new_names[name] in added
    }
    return replace(
        table,
        frame=pd.concat([table.frame, added], axis=1),
        notes=(*table.notes, *notes),
        faults={**table.faults, **faults},
        codes={**meta.codes, **table.codes},
        label_columns=(*table.label_columns, *added.columns),
    )


def _refuse_ids_across(table: Table, meta: Table, options: Settings) -> None:
    names = {id_form(name) for name in table.names[: 2 * len(meta.frame) + 10]}
    for _, column in meta.frame.iloc[:, :3].items():
        found = [text for text in dict.fromkeys(spelled(column)) if id_form(text) in names]
        if 2 * len(found) > max(len(column), 4) and not holds_numbers(column):
            turn = "Leave out" if options.get("transpose") else "If each column is a sample, pass"
            raise InputError(
                f"The ids in {meta.name}, such as {quoted(found[0])}, are column names in "
                f"{table.name}. {turn} {option('transpose', True)}."
            )


def _counters(table: Table) -> list[str]:
    """The columns that only number the file's rows, as R and pandas add them unasked."""
    named = (table.frame[name] for name in filter(is_counter_name, table.names))
    return [str(each.name) for each in named if each.dtype.kind == "i" and each.is_unique]


def _is_in_order(column: pd.Series) -> bool:
    return holds_numbers(column) and bool((np.diff(column) == 1).all())


def _key_columns(table: Table, meta: Table, join: str | None, key: str | None) -> tuple[str, str]:
    """The id column on each side: those of `join`, or the only pair that is evident."""
    ours, theirs = ColumnNames(table.names, table.name), ColumnNames(meta.names, meta.name)
    if join is not None:
        if "=" in join and not theirs.named(join):
            left, _, right = join.partition("=")
            return ours.one(left, "join"), theirs.one(right, "join")
        left = key if key and not ours.named(join) else ours.one(join, "join")
        return left, theirs.one(join, "join")
    # Row numbers would match any other file's, so they cannot vouch for a join.
    counters = _counters(meta)
    ids = [name for name in meta.names if name not in counters and _may_identify(meta.frame[name])]
    shared = [(name, other) for other in ids for name in ours.named(other)]
    if len(shared) == 1:
        return shared[0]
    key = key or table.row_names or next(iter(file_columns(table)), None)
    if key and not holds_numbers(table.frame[key]):
        stems, files = _stems(table.frame[key]), spelled(table.frame[key])
        found = [name for name in ids if stems & _stems(meta.frame[name])]
        found = found or [name for name in ids if speakers_of(files, _distinct(meta.frame[name]))]
        if len(found) == 1:
            return key, found[0]
    raise InputError(
        f"Say how the rows of {meta.name} belong to those of {table.name}: "
        f"{option('join', 'COL')} for an id column in both, {option('join', 'COL=COL')} if its "
        f"names differ, or {option('by_position', True)}."
    )


def _may_identify(column: pd.Series) -> bool:
    is_named = is_id_name(str(column.name)) or named_role(str(column.name)) == PERSON
    return is_named or (not holds_numbers(column) and column.is_unique)


def id_form(text: str) -> Parts:
    """An id as the parts of a path, without extension, case or leading zeros."""
    stem = ENDING.sub("", text.casefold())
    parts = [part for part in re.split(r"[/\\]", stem) if part != "."] or [""]
    return tuple(str(int(part)) if part.isdecimal() else part for part in parts)


def _distinct(column: pd.Series) -> list[str]:
    return list(filter(None, dict.fromkeys(spelled(column))))


def _stems(column: pd.Series) -> set[str]:
    return {id_form(text)[-1] for text in spelled(column) if text}


def _partners(keys: pd.Series, meta: Table, name: str) -> tuple[NDArray[np.intp], bool]:
    """For each key, the position of its row in `meta`; and whether such rows are speakers."""
    exact: dict[str, int] = {}
    repeated = meta.frame.duplicated([name, *set(meta.names) - set(_counters(meta))]).tolist()
    for at, text in enumerate(spelled(meta.frame[name])):
        if text and not repeated[at] and exact.setdefault(text, at) != at:
            first, second = meta.frame.index[[exact[text], at]]
            raise InputError(
                f"{meta.name}: rows {first} and {second} differ, but both have {quoted(text)} in "
                f"column {quoted(name)}. Keep one row for each id, or pass "
                f"{option('by_position', True)}."
            )
    distinct, speakers = _distinct(keys), {}
    if not holds_numbers(keys) and not set(distinct) <= set(exact):
        speakers = {key: exact[text] for key, text in speakers_of(distinct, list(exact)).items()}
    try:
        found = exact | _near_partners(distinct, exact, meta)
    except InputError:
        if len(speakers) < len(distinct):
            raise
        found = {}
    # In a sheet with a row for each file, a_2 is not a's because its own row is absent.
    is_wider = len(speakers) > 1.5 * sum(key in found for key in distinct)
    if is_wider and all(found.get(key, at) == at for key, at in speakers.items()):
        found |= speakers
    partners = np.array([found.get(text, NO_PARTNER) for text in spelled(keys)], dtype=np.intp)
    rows = [found[key] for key in distinct if key in found]
    return partners, len(set(rows)) < len(rows)


def _near_partners(keys: list[str], exact: dict[str, int], meta: Table) -> dict[str, int]:
    """Partners for ids that differ only in case, extension, leading zeros or leading folders."""
    whole: dict[Parts, list[str]] = defaultdict(list)
    endings: dict[Parts, list[str]] = defaultdict(list)
    for text in exact:
        parts = id_form(text)
        whole[parts].append(text)
        for start in range(1, len(parts)):
            endings[parts[start:]].append(text)
    claims = {text: text for text in keys if text in exact}
    for key in keys:
        parts = id_form(key)
        choices = [whole.get(parts[start:]) for start in range(len(parts))] + [endings.get(parts)]
        near = next(filter(None, choices), None)
        if key in exact or near is None:
            continue
        if len(near) > 1 or claims.setdefault(near[0], key) != key:
            rivals = near if len(near) > 1 else [claims[near[0]], key]
            raise InputError(
                f"{meta.name}: {quoted(key if len(near) > 1 else near[0])} could mean any of "
                f"{listed(map(quoted, rivals))}. Spell the ids in full and alike on both sides."
            )
    return {key: exact[text] for text, key in claims.items()}


def _report(
    keys: pd.Series, meta: Table, name: str, partners: NDArray[np.intp], partial: bool
) -> list[Note]:
    alone = list(dict.fromkeys(spelled(keys[partners == NO_PARTNER])))
    lack = f"{meta.name} has no row for {listed(map(quoted, alone))} in column {quoted(name)}."
    if (partners == NO_PARTNER).all():
        theirs = listed(map(quoted, _distinct(meta.frame[name])), 3)
        raise InputError(
            f"{lack} No id matches at all; its own are {theirs}. "
            f"Spell them as the table does, or name other columns in {option('join')}."
        )
    if alone and not partial:
        raise InputError(f"{lack} Add them, or pass {option('missing', 'drop-rows')}.")
    notes = [Note(f"Joined {meta.name} on {quoted(name)}.")]
    notes += [Note(lack, DataWarning)] if alone else []
    ids = spelled(meta.frame[name])
    used = {"", *(ids[at] for at in np.unique(partners[partners != NO_PARTNER]))}
    if spare := [text for text in dict.fromkeys(ids) if text not in used]:
        notes.append(Note(f"Its rows for {listed(map(quoted, spare), 5)} have no partner."))
    return notes
