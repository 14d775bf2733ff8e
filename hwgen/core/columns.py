"""Which column of a header a name means. No column is ever taken for two names, or guessed among several."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path

from hwgen.core.errors import InputError
from hwgen.core.names import normalised, words_of

_INDEX = r"((?:\[\d+(?:, ?\d+)*\])+|(?:_\d+)+)"
"""As in `a[0,1]`, `a[0][1]` or `a_0_1`."""


def column_names(columns: str | Sequence[str] | None) -> list[str]:
    """Given as a list, or as one text with commas. A comma inside brackets is part of a name."""
    if isinstance(columns, str):
        columns = re.split(r",(?![^(\[]*[)\]])", columns)
    return [name.strip() for name in columns or ()]


def find_columns(path: Path, header: Sequence[str], names: Sequence[str], aliases: Mapping[str, str]) -> dict[str, int]:
    """The place of each name that the header has. The same spelling goes first, then the same words, then an alias."""
    places: dict[str, int] = {}

    def take(sought: Mapping[str, str], key: Callable[[str], Hashable]) -> None:
        taken, free = set(places.values()), defaultdict[Hashable, list[int]](list)
        for place, cell in enumerate(header):
            if place not in taken:
                free[key(cell)].append(place)
        takers: dict[int, str] = {}
        for name, text in sought.items():
            if name in places or not (found := free.get(key(text))):
                continue
            if len(found) > 1:
                both = " and ".join(repr(header[place].strip()) for place in found[:2])
                raise InputError(f"{path} has two columns named {text}: {both}", "Rename one.")
            if other := takers.get(found[0]):
                cause = f"In {path}, the column {header[found[0]].strip()} could be {other} or {name}"
                raise InputError(cause, "Give each a column of exactly its name.")
            takers[found[0]] = name
        places.update({name: place for place, name in takers.items()})

    own = {name: name for name in names}
    take(own, normalised)
    take(own, words_of)
    take(aliases, normalised)
    take(aliases, words_of)
    return places


def elements_of(name: str, header: Sequence[str], others: Sequence[str]) -> dict[str, tuple[int, ...]]:
    """The columns that are elements of the array `name`, with their indices. Those of `others` are not."""
    taken = set(map(words_of, others))
    twins = [other for other in others if other != name and words_of(other) == words_of(name)]
    pattern = re.compile(re.escape(normalised(name)) + _INDEX, re.NOFLAG if twins else re.IGNORECASE)
    found = {}
    for cell in header:
        if (match := pattern.fullmatch(normalised(cell))) and words_of(cell) not in taken:
            found[cell.strip()] = tuple(map(int, re.findall(r"\d+", match[1])))
    return found
