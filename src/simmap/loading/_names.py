"""Finding the columns that a user means by a name, a wildcard, a range or a list of them."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

from simmap._core.errors import InputError
from simmap._core.notes import option
from simmap._core.wording import listed, quoted
from simmap.loading._keywords import as_tuple

# A name is tried with up to this many commas in it.
_MOST_COMMAS = 8


def loose(name: str) -> str:
    """A name without regard to case, spaces, underscores or the width of its characters."""
    return re.sub(r"[\s_]", "", unicodedata.normalize("NFKC", name).casefold())


class ColumnNames:
    """The names of a table's columns. `place` begins each error message, and `hint` ends one
    about a name that is not there.

    >>> names = ColumnNames(["id", "Sex, 1=f", "MFCC1", "MFCC2", "PPE"], "voices.csv")
    >>> names.many(["sex, 1=f,mfcc*", "MFCC2..ppe"], "exclude")
    ['Sex, 1=f', 'MFCC1', 'MFCC2', 'PPE']
    """

    def __init__(
        self, names: Iterable[str], place: str, *, noun: str = "column", hint: str = ""
    ) -> None:
        self.positions = {name: at for at, name in enumerate(names)}
        self.place, self.noun, self.hint = place, noun, hint
        self.by_loose_form: dict[str, list[str]] = defaultdict(list)
        for name in self.positions:
            self.by_loose_form[loose(name)].append(name)

    def __contains__(self, item: str) -> bool:
        return bool(self.named(item) or self._in_range(item) or self._like_wildcard(item))

    def of_option(self, keyword: str, value: str | Sequence[str] | None) -> list[str]:
        """The columns of a keyword: one for a string, any number for a tuple."""
        return [self.one(value, keyword)] if isinstance(value, str) else self.many(value, keyword)

    def one(self, pattern: str, keyword: str) -> str:
        found = self._matches(pattern, keyword)
        if len(found) > 1:
            raise InputError(
                f"{self.place}: {option(keyword)} takes one {self.noun}, "
                f"but {quoted(pattern)} matches {listed(map(quoted, found))}."
            )
        return found[0]

    def many(self, lists: Iterable[str] | None, keyword: str) -> list[str]:
        found = (name for item in self._items(lists) for name in self._matches(item, keyword))
        return list(dict.fromkeys(found))

    def spelled_out(self, lists: Iterable[str]) -> set[str]:
        """The listed columns that were named one by one, not by a wildcard or a range."""
        return {name for item in self._items(lists) for name in self.named(item)}

    def named(self, name: str) -> list[str]:
        """The column of exactly this name, or else those of nearly this name."""
        exact = name.strip()
        return [exact] if exact in self.positions else self.by_loose_form.get(loose(name), [])

    def _items(self, lists: Iterable[str] | None) -> Iterator[str]:
        """Split at commas, except where the longer text is a column's name."""
        for text in map(str, as_tuple(lists)):
            parts, at = text.split(","), 0
            while at < len(parts):
                ends = range(min(len(parts), at + _MOST_COMMAS + 1), at, -1)
                end = next((end for end in ends if self.named(",".join(parts[at:end]))), at + 1)
                if item := ",".join(parts[at:end]).strip():
                    yield item
                at = end

    def _matches(self, item: str, keyword: str) -> list[str]:
        found = self.named(item)
        if len(found) > 1:
            raise InputError(
                f"{self.place}: {quoted(item)} in {option(keyword)} could be any of "
                f"{listed(map(quoted, found))}. Spell it exactly."
            )
        found = found or self._in_range(item) or self._like_wildcard(item)
        if not found:
            raise InputError(
                f"{self.place}: no {self.noun} matches {quoted(item)} in {option(keyword)}. "
                f"{self._suggestion(item)} {self.hint}".strip()
            )
        return found

    def _in_range(self, item: str) -> list[str]:
        ends = [self.named(end) for end in item.split("..")]
        if [len(end) for end in ends] != [1, 1]:
            return []
        first, last = sorted(self.positions[end[0]] for end in ends)
        return list(self.positions)[first : last + 1]

    def _like_wildcard(self, item: str) -> list[str]:
        """Only * and ? are special, since brackets are common in names."""
        if "*" not in item and "?" not in item:
            return []
        # An underscore may be what tells "F0_*" from "F0final", so it is ignored only at need.
        for form in (lambda text: "".join(text.casefold().split()), loose):
            pattern = form(item).replace("[", "[[]")
            if found := [name for name in self.positions if fnmatchcase(form(name), pattern)]:
                return found
        return []

    def _suggestion(self, item: str) -> str:
        forms, wanted = self.by_loose_form, loose(item).strip("*?")
        close = get_close_matches(wanted, forms, n=3, cutoff=0.7)
        close = close or [form for form in forms if wanted and wanted in form][:3]
        if close and not item.isdecimal():
            return f"Did you mean {' or '.join(quoted(forms[form][0]) for form in close)}?"
        names = list(self.positions)
        shown = names if len(names) <= 8 else [*names[:5], "...", *names[-2:]]
        return f"The {self.noun}s are {', '.join(n if n == '...' else quoted(n) for n in shown)}."
