"""Where the names and the data are among the first rows of a text file or sheet."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from simmap._core.errors import InputError
from simmap._core.wording import numbered, quoted
from simmap.io._cells import as_number, is_number, is_word
from simmap.io._columns import is_id_name
from simmap.io._source import Source

Row = list[str]
HEAD_ROWS = 200
"""The names must be within this many rows of the top, unless the user says where they are."""
HEAD_COLUMNS = 200
"""This many columns are enough to tell names from data."""


@dataclass(frozen=True)
class Layout:
    names: Row | None
    start: int
    """The position of the first row of data."""
    notes: tuple[str, ...]


def typical_rows(rows: Sequence[Row]) -> list[Row]:
    """Some filled rows from the lower half, which titles and names are unlikely to reach."""
    filled = [row for row in rows if any(row)]
    lower = filled[len(filled) // 2 :]
    # A few hundred cells say enough, however wide the table is.
    return lower[-max(5, 400 // max(map(len, lower), default=1)) :]


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def find_layout(rows: Sequence[Row], source: Source) -> Layout:
    """Tell titles, names, units and data apart. A row that could be names or data is an error."""
    if not any(map(any, rows)):
        raise source.error("the file is empty.")
    rows, index_names = _without_index_names(rows)
    head = _Head(rows, source)
    if source.header_row is None:
        header, start = head.guess()
    elif source.header_row == 0:
        header, start = None, 0
    elif source.header_row > len(rows) or not any(rows[source.header_row - 1]):
        raise source.error(f"row {source.header_row} is empty, so it cannot hold the names.")
    else:
        header = source.header_row - 1
        start = head.below_units(header)
    skipped = [at for at in range(start) if at != header and any(rows[at])]
    notes = []
    if skipped:
        first = quoted(next(filter(None, rows[skipped[0]])))
        notes.append(f"Skipped {numbered('row', [at + 1 for at in skipped])} ({first}): not data.")
    names = None if header is None else rows[header]
    if names and index_names:
        names = index_names + names[len(index_names) :]
        start = next((at for at in range(start, len(rows)) if any(rows[at])), start)
    return Layout(names, start, tuple(notes))


def _without_index_names(rows: Sequence[Row]) -> tuple[Sequence[Row], Row]:
    """Under several rows of names, pandas gives the names of the index a row of their own."""
    above = list(takewhile(lambda row: not any(row[:1]), rows))
    levels = list(filter(any, above))
    if len(levels) < 2 or len(above) == len(rows) or any(map(is_number, levels[-1])):
        return rows, []
    row = rows[len(above)]
    names = list(takewhile(is_word, row))
    if any(row[len(names) :]) or any(levels[-1][: len(names)]):
        return rows, []
    return [*above, [], *rows[len(above) + 1 :]], names


class _Head:
    def __init__(self, rows: Sequence[Row], source: Source) -> None:
        self.rows, self.source = rows, source
        self.typical = typical_rows(rows)
        balance: Counter[int] = Counter()
        for row in self.typical:
            for column, cell in enumerate(row[:HEAD_COLUMNS]):
                if is_number(cell):
                    balance[column] += 1
                elif is_word(cell):
                    balance[column] -= 1
        self.numeric = sorted(column for column, lead in balance.items() if lead >= 0)
        self.textual = sorted(column for column, lead in balance.items() if lead < 0)

    def cells(self, at: int, columns: list[int]) -> Row:
        return [self.rows[at][column] for column in columns if column < len(self.rows[at])]

    def numbers(self, at: int) -> Row:
        return list(filter(is_number, self.cells(at, self.numeric)))

    def words(self, at: int) -> Row:
        """The row's words that stand where the data has numbers."""
        return list(filter(is_word, self.cells(at, self.numeric)))

    def variety(self, at: int) -> tuple[bool, int, int]:
        filled = list(filter(None, self.rows[at]))
        is_sentence = len(filled) > max(map(len, self.typical))
        return not is_sentence, len(set(filled)), len(filled)

    def guess(self) -> tuple[int | None, int]:
        """The positions of the names, if there are any, and of the first data."""
        filled = [at for at, row in enumerate(self.rows) if any(row)]
        first = next((at for at in filled if self.is_full_of_numbers(at)), None)
        if first is None:
            width = usual_width([list(filter(None, row)) for row in self.typical])
            header = next(at for at in filled if sum(map(bool, self.rows[at])) >= min(width, 2))
            if self.numbers(header):
                raise self.names_or_data(header)
            return header, header + 1
        above = [at for at in filled if at < first]
        if candidates := [at for at in above if self.may_be_names(at)]:
            return self.choose_names(candidates)
        if self.has_numbers_for_names(first):
            return first, first + 1
        # Rows just above may be samples that lack most of their values.
        while above and any(self.cells(above[-1], self.numeric)) and not self.words(above[-1]):
            first = above.pop()
        if above and self.numbers(above[-1]) and len(self.rows[above[-1]]) >= len(self.rows[first]):
            raise self.names_or_data(above[-1])
        return None, first

    def is_full_of_numbers(self, at: int) -> bool:
        return 2 * len(self.numbers(at)) > len(self.numeric)

    def may_be_names(self, at: int) -> bool:
        words, numbers = self.words(at), self.numbers(at)
        # R leaves out the name of the first column, which moves the others left.
        if len(self.rows[at]) == usual_width(self.typical) - 1 and self.textual[:1] == [0]:
            words = list(filter(is_word, ["", *self.rows[at]][: self.numeric[-1] + 1]))
        # A spoilt sample repeats its few words; names differ, and a few of them may be fractions.
        are_names = all(map(str.isdigit, numbers)) or len(set(words)) > 4 * len(numbers)
        return 2 * len(words) >= len(self.numeric) and are_names

    def choose_names(self, candidates: list[int]) -> tuple[int, int]:
        """Of several rows of words, the names are the most varied: groups and units repeat."""
        header = max(candidates, key=self.variety)
        start = self.below_units(header)
        option = self.source.option
        if doubtful := [at for at in range(header + 1, start) if not self.is_units(at)]:
            other = doubtful[0]
            raise self.source.error(
                f"rows {header + 1} and {other + 1} both hold words where the rows below hold "
                f"numbers. If neither is a sample, say which has the column names: "
                f"{option('header_row', header + 1)} ({self.example(header)}) or "
                f"{option('header_row', other + 1)} ({self.example(other)})."
            )
        if start < len(self.rows) and self.numbers_the_columns(start):
            raise self.source.error(
                f"row {start + 1} ({self.example(start)}) seems to number the columns. Delete it, "
                f"or pass {option('header_row', header + 1)} if it is a sample."
            )
        return header, start

    def example(self, at: int) -> str:
        return ", ".join(map(quoted, list(filter(None, self.rows[at]))[:3])) + ", ..."

    def numbers_the_columns(self, at: int) -> bool:
        cells = list(filter(None, self.rows[at]))
        counts = ([str(start + step) for step in range(len(cells))] for start in (0, 1))
        return len(cells) > 3 and cells in counts and self.is_whole_among_fractions(at)

    def is_whole_among_fractions(self, at: int) -> bool:
        others = [row for row in self.typical if row is not self.rows[at]]
        below = [cell for row in others for cell in row[:HEAD_COLUMNS] if is_number(cell)]
        n_whole = sum(cell.lstrip("-").isdigit() for cell in below)
        return all(map(str.isdigit, self.numbers(at))) and 2 * n_whole < len(below)

    def is_sample(self, at: int) -> bool:
        """Whether a row of words has a number or a label of the data, and so is a spoilt sample."""
        return bool(self.numbers(at)) or any(
            is_word(cell) and row[column : column + 1] == [cell]
            for column, cell in enumerate(self.rows[at])
            if column in self.textual
            for row in self.typical
            if row is not self.rows[at]
        )

    def is_units(self, at: int) -> bool:
        def is_bare_word(cell: str) -> bool:
            return is_word(cell) and cell[0] not in "([-"

        labels = self.cells(at, self.textual or self.numeric)
        return not any(map(is_bare_word, labels))

    def below_units(self, header: int) -> int:
        """The position of the first data, past any rows of units under the names."""
        start = header + 1
        for at in range(start, len(self.rows)):
            if self.is_dashes(at) or (self.words(at) and not self.is_sample(at)):
                start = at + 1
            elif any(self.rows[at]):
                break
        return start

    def is_dashes(self, at: int) -> bool:
        """Whether a row is a rule under the names, or says that no column has a unit."""
        return set("".join(self.rows[at])) == {"-"}

    def has_numbers_for_names(self, at: int) -> bool:
        """pandas names columns 0, 1, 2, and a spectrum's columns are named by frequency."""
        values = list(map(as_number, self.numbers(at)))
        stands_out = self.is_whole_among_fractions(at)
        steps = {round(high - low, 9) for low, high in pairwise(values)}
        counts_up = steps == {1} and values[0] in (0, 1)
        has_a_name = any(self.words(at)) or self.names_the_ids(at)
        if counts_up and (has_a_name or self.has_corner(at) or (stands_out and len(values) > 2)):
            return True
        rises = bool(steps) and min(steps) > 0
        is_axis = rises and (
            (stands_out and (counts_up or len(values) > 2))
            or (len(steps) == 1 and len(values) > 4)
            or (counts_up and values[0] == 0 and len(values) > 2)
        )
        are_distinct = len(set(values)) == len(values) > 1
        may_be_ids = are_distinct and ((stands_out and len(values) > 2) or self.is_headed(at))
        if is_axis or has_a_name or may_be_ids:
            raise self.names_or_data(at)
        return False

    def is_headed(self, at: int) -> bool:
        """Whether the row's text may name its columns, as "s1" above "s2" does not."""
        below = [row for row in self.rows[at + 1 :] if any(row)]
        are_whole = all(map(str.isdigit, self.numbers(at)))
        for column in self.textual:
            own, *others = ("".join(row[column : column + 1]) for row in (self.rows[at], *below))
            counted = [cell for cell in (own, *others) if any(map(str.isdigit, cell))]
            if own in others or own in counted or not (are_whole or counted == others or not own):
                return False
        return bool(self.textual and below)

    def names_the_ids(self, at: int) -> bool:
        """Whether the row starts with a word such as "id", and the rows below do not."""
        return is_id_name(self.rows[at][0]) and not is_id_name(self.typical[-1][0])

    def has_corner(self, at: int) -> bool:
        """Whether the row starts with the empty cell that stands above row names."""
        return not self.rows[at][0] and all(row[0] for row in self.typical)

    def names_or_data(self, at: int) -> InputError:
        option = self.source.option
        return self.source.error(
            f"row {at + 1} ({self.example(at)}) could be column names or data. "
            f"Pass {option('header_row', at + 1)} if it is names, or {option('header_row', 0)} "
            "if the table has none."
        )
