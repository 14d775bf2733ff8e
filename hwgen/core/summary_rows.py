"""Rows of totals and averages, which people add to a table and which must not pass for data."""

from collections.abc import Sequence

from hwgen.core.names import words_of

TAIL = 20
"""So many last rows are looked at in every column."""
_WORDS = """
total totals subtotal sum mean average avg median min max minimum maximum count std stdev stddev
summe gesamt mittelwert somme moyenne totale suma promedio итого 合计 合計 总计 平均
"""
_LABELS = frozenset(_WORDS.split())
_MISSING = frozenset(["", "-", "--", "?", "nan", "-nan", "inf", "-inf", "na", "n/a", "#n/a", "null", "none"])
_MOSTLY = 0.75


def label_of(row: Sequence[str]) -> str:
    """Its first cell that is not empty."""
    return next((cell.strip() for cell in row if cell.strip()), "")


def summaries_at_end(labels: Sequence[str]) -> int:
    """How many last rows begin with a word such as Total, which no row before them does."""
    count = 0
    while count < min(TAIL, len(labels) - 1) and _LABELS.intersection(words_of(labels[-1 - count])):
        count += 1
    if not count:
        return 0
    # A class or a mode may well be called "average". Then it occurs further up too.
    above = set(labels[:-count])
    return next((k for k in range(count) if labels[-1 - k] in above), count)


def odd_cell(cells: Sequence[str], always_filled: bool) -> int | None:
    """In a column of numbers or times that nothing reads: the place of a label that stands among them.

    If the column should be `always_filled`, an empty cell at its very end counts too.
    """
    wordy = [k for k, cell in enumerate(cells) if not any(map(str.isdigit, cell))]
    if len(cells) - len(wordy) < _MOSTLY * len(cells):
        return None
    for k in wordy:
        if cells[k].strip().casefold() not in _MISSING:
            return k
    if always_filled and wordy and wordy[0] == len(cells) - len(wordy) and not cells[wordy[0]].strip():
        return wordy[0]
    return None
