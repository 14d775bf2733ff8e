"""The Pareto front of a finished search."""

from collections.abc import Callable, Iterable, Sequence
from operator import le


def undominated[T](items: Iterable[T], costs: Callable[[T], Sequence[float]]) -> list[T]:
    """In the order of their costs. Of equals, the first stays."""
    front: list[T] = []
    for item in sorted(items, key=lambda item: tuple(costs(item))):
        if not any(all(map(le, costs(kept), costs(item), strict=True)) for kept in front):
            front.append(item)
    return front
