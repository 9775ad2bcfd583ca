"""The conditions of `where`. They are parsed here and never run as code.

condition  = all ("or" all)*
all        = one ("and" one)*
one        = "not" one | "(" condition ")" | term ["not"] "in" list | term (sign term)+
"""

import operator
import re
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simmap._core.errors import InputError
from simmap._core.labels import has_own_order
from simmap._core.notes import option
from simmap._core.wording import listed, quoted
from simmap.io._cells import as_number, is_number
from simmap.io._columns import holds_numbers
from simmap.io._table import Table
from simmap.loading._names import ColumnNames, loose
from simmap.loading._tables import as_category, unlabelled

_SIGNS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
_SPELLINGS = {"=": "==", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">=", "[": "(", "]": ")"}
_SPELLINGS |= {"&": "and", "&&": "and", "|": "or", "||": "or", "~": "not", "!": "not", "%in%": "in"}
_MARK = (
    r"[=!<>]=|<>|&&|\|\||%in%|[=<>≠≤≥&|~!()\[\],]|(?<![^\s)\]'\"`])(?:and|or|not|in)(?![^\s(\[])"
)
_QUOTED = r"""(?:"[^"]*"|'[^']*'|`[^`]*`|“[^”]*”|‘[^’]*’)"""
_END = rf"(?=\s*(?:{_MARK}|$))"


class _Token(NamedTuple):
    text: str
    kind: str = "mark"


def rows_where(condition: str, table: Table) -> tuple[NDArray[np.bool_], int, set[str]]:
    """The rows that meet it, how many lack a value to tell by, and the columns that it names.

    >>> table = Table(pd.DataFrame({"age at onset": [40, 61, 75], "sex": list("mff")}), "")
    >>> rows_where("age at onset < 70 and sex = f", table)[0]
    array([False,  True, False])
    """
    parser = _Parser(condition, table)
    try:
        truth = parser.condition()
    except RecursionError:
        raise parser.error("it is nested too deeply.") from None
    if parser.tokens:
        raise parser.unexpected("'and' or 'or'")
    return truth.to_numpy(bool, na_value=False), int(truth.isna().sum()), parser.used


def _tokens(text: str, names: list[str]) -> Iterator[_Token]:
    # A column's name may hold brackets, signs and words such as "in".
    present = sorted((name for name in names if name.lower() in text.lower()), key=len)[::-1]
    known = "".join(f"{re.escape(name)}{_END}|" for name in present)
    pattern = rf"\s*(?:(?P<quoted>{_QUOTED})|(?P<name>{known}(?!))|(?P<mark>{_MARK})|(.+?){_END})"
    for match in re.finditer(pattern, text.strip(), re.IGNORECASE | re.DOTALL):
        if mark := match["mark"]:
            yield _Token(_SPELLINGS.get(mark, mark.lower()))
        elif match["quoted"]:
            yield _Token(match["quoted"][1:-1], "quoted")
        else:
            yield _Token(match[0].strip(), "bare")


class _Parser:
    """Each rule returns every row's truth, which is unknown where a value is missing."""

    def __init__(self, text: str, table: Table) -> None:
        self.text, self.table = text, table
        self.names = ColumnNames(table.names, table.name)
        self.tokens = list(_tokens(text, table.names))
        self.used: set[str] = set()

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.table.name}: in {option('where', self.text)}, {problem}")

    def unexpected(self, wanted: str) -> InputError:
        found = quoted(self.tokens[0].text) if self.tokens else "the end"
        return self.error(
            f"{wanted} should come before {found}. A condition reads like: "
            'status == "PD" and (age < 70 or site in (1, 2)).'
        )

    def takes(self, *marks: str) -> str | None:
        is_next = self.tokens and self.tokens[0].kind == "mark" and self.tokens[0].text in marks
        return self.tokens.pop(0).text if is_next else None

    def term(self) -> _Token:
        if not self.tokens or self.tokens[0].kind == "mark":
            raise self.unexpected("a column or a value")
        return self.tokens.pop(0)

    def series_of(self, rule: Callable[[], Any], mark: str) -> list[Any]:
        found = [rule()]
        while self.takes(mark):
            found.append(rule())
        return found

    def closed(self, inside: Any) -> Any:
        if not self.takes(")"):
            raise self.unexpected("a closing bracket")
        return inside

    def condition(self) -> Any:
        return reduce(operator.or_, self.series_of(self.all, "or"))

    def all(self) -> Any:
        return reduce(operator.and_, self.series_of(self.one, "and"))

    def one(self) -> Any:
        if self.takes("not"):
            return ~self.one()
        if self.takes("("):
            return self.closed(self.condition())
        left, negated = self.term(), self.takes("not")
        if self.takes("in"):
            bracket = self.takes("(")
            values = self.series_of(self.term, ",")
            truths = [self.compared(left, "==", each) for each in values]
            truth = reduce(operator.or_, self.closed(truths) if bracket else truths)
            return ~truth if negated else truth
        truths = []
        while not negated and (sign := self.takes(*_SIGNS)):
            truths.append(self.compared(left, sign, left := self.term()))
        if not truths:
            raise self.unexpected("'in' or a sign such as ==")
        return reduce(operator.and_, truths)

    def column(self, token: _Token) -> pd.Series:
        self.used.add(name := self.names.one(token.text, "where"))
        return self.table.frame[name]

    def compared(self, left: _Token, sign: str, right: _Token) -> Any:
        compare = _SIGNS[sign]
        if not self.names.named(left.text) and is_number(left.text):
            return self.compared(right, sign.translate(str.maketrans("<>", "><")), left)
        column = self.column(left)
        if is_number(right.text):
            column = unlabelled(self.table, [str(column.name)]).frame[column.name]
        unknown = column.isna().to_numpy()
        name, text, orders = quoted(column.name), right.text, sign not in ("==", "!=")
        if holds_numbers(column):
            if is_number(text):
                truth = compare(column, as_number(text))
            elif self.names.named(text) and holds_numbers(other := self.column(right)):
                truth, unknown = compare(column, other), unknown | other.isna().to_numpy()
            else:
                raise self.error(f"{name} holds numbers, but {quoted(text)} is none.")
        elif column.dtype.kind == "M" or (orders and re.match(r"\d{4}-\d\d-\d\d", text)):
            try:
                times = pd.to_datetime([*column, text], format="ISO8601", utc=True)
            except ValueError:
                raise self.error(f"{name} and the value must be dates like 2024-01-31.") from None
            truth = compare(times[:-1], times[-1])
        elif not orders:
            cells = as_category(column)
            truth = compare(cells, self.level(cells, text))
        elif has_own_order(column):
            cells = as_category(column)
            codes = column.cat.codes.to_numpy()
            truth = compare(codes, codes[(cells == self.level(cells, text)).argmax()])
        else:
            fault = self.table.faults.get(str(column.name))
            raise self.error(fault or f"{name} is text, which has no order. Use ==, != or 'in'.")
        return pd.arrays.BooleanArray(np.array(truth, dtype=bool), unknown.copy())

    def level(self, cells: pd.Series, text: str) -> str:
        """A value that no row has is a slip, which under != would pass unseen."""
        levels = cells.dropna().unique().tolist()
        near = [text] if text in levels else [each for each in levels if loose(each) == loose(text)]
        if len(near) != 1:
            choices = listed(map(quoted, sorted(near or levels)), 12)
            raise self.error(f"no row of {quoted(cells.name)} is {quoted(text)}. It has {choices}.")
        return near[0]
