"""NumPy's operations on arrays, as statements. Here an array is a view of a variable, as it is in NumPy."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from hwgen.wordlength.program import MAX_STATEMENTS, MAX_WORDS, NEST, TERMS, Extent, Statement, Variable, View
from hwgen.wordlength.source_text import CONSTANTS


class Unsupported(Exception):
    """Its arguments are what was met, and how to rewrite it."""


class Axis(NamedTuple):
    size: int
    stride: int
    cell: int = -1
    """The variable with its length, if that varies. `size` is then the most."""


@dataclass(frozen=True)
class Array:
    variable: int
    axes: tuple[Axis, ...] = ()
    offset: int = 0
    terms: tuple[tuple[int, int], ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.size for axis in self.axes)

    @property
    def is_fixed(self) -> bool:
        return all(axis.cell < 0 for axis in self.axes)

    def transposed(self) -> Array:
        return replace(self, axes=self.axes[::-1])

    def widened(self, place: int) -> Array:
        return replace(self, axes=(*self.axes[:place], Axis(1, 0), *self.axes[place:]))


def is_known(value: Any) -> bool:
    """Whether it is a plain Python value, fixed before the algorithm runs."""
    if isinstance(value, slice):
        return is_known((value.start, value.stop, value.step))
    return all(map(is_known, value)) if isinstance(value, tuple | list) else not isinstance(value, Array)


def _dense(axes: Sequence[Axis]) -> tuple[Axis, ...]:
    return tuple(axis._replace(stride=math.prod(a.size for a in axes[k + 1 :])) for k, axis in enumerate(axes))


class Emitter:
    """New variables take the current `name` and `place`, and statements go into the current `block`."""

    def __init__(self) -> None:
        self.variables, self.block, self.name, self.place = list[Variable](), list[Statement](), "", ("", 0)
        self.labels: dict[int, str] = {}
        """The names of global values, by their `id`."""
        self.quotations: set[str] = set()
        """The names of variables that are pieces of the user's source."""
        self.wanted_truths: list[tuple[int, str, tuple[str, int]]] = []
        """Variables that must only ever hold 0 or 1, each with the expression that needs it and its place."""
        self._constants: dict[Any, Array] = {}
        self._sums: dict[int, dict[int, float]] = {}
        """Variables as sums of others, and of 1 under the key -1. They show that `j : j + 2` has a fixed size."""
        self._ends: dict[Any, tuple[list[Statement], Array]] = {}
        self._words = self._statements = 0

    @contextmanager
    def into(self, block: list[Statement]) -> Iterator[None]:
        outer, self.block = self.block, block
        try:
            yield
        finally:
            self.block = outer

    def new(self, axes: Sequence[Axis], role: Any = "work", values: Sequence[float] = ()) -> Array:
        self.variables.append(Variable(self.name, *self.place, tuple(axis.size for axis in axes), role, tuple(values)))
        self._words += self.variables[-1].size
        if self._words > MAX_WORDS or not self.variables[-1].size:
            raise Unsupported(f"an empty array, or more than {MAX_WORDS:,} elements in all", "Use other sizes.")
        return Array(len(self.variables) - 1, _dense(axes))

    def array(self, value: Any) -> Array:
        """Of a number, an array, or nested lists of them."""
        if isinstance(value, Array):
            return value
        if not is_known(value):
            return self.stack(value)
        if (numbers := np.asarray(value)).dtype.kind not in "biuf" or numbers.size > MAX_WORDS:
            raise Unsupported(f"{value!r:.40} as a number", "Use real numbers and arrays of them.")
        if not (np.abs(numbers := numbers.astype(float)) < 2.0**62).all():
            raise Unsupported("a constant that is infinite, NaN or above 2**62", "Use a number just beyond the data.")
        if (key := (self.place, numbers.shape, numbers.tobytes())) not in self._constants:
            name, label = self.name, CONSTANTS + self.name if numbers.ndim else f"{numbers:.6g}"
            self.name = self.labels.get(id(value), label)
            self._constants[key] = self.new(
                [Axis(size, 0) for size in numbers.shape], "constant", numbers.ravel().tolist()
            )
            self.name = name
        return self._constants[key]

    def stack(self, items: Any) -> Array:
        parts = list(map(self.array, items))
        if len({part.shape for part in parts}) > 1 or not all(part.is_fixed for part in parts):
            raise Unsupported("a list of arrays of different or varying sizes", "Give them one size.")
        whole = self.new([Axis(len(parts), 0), *parts[0].axes])
        for k, part in enumerate(parts):
            self.assign(self.index(whole, [k]), part)
        return whole

    def size_of(self, axis: Axis) -> Any:
        return axis.size if axis.cell < 0 else Array(axis.cell)

    def _broadcast(self, arrays: Sequence[Array]) -> list[Axis]:
        axes: list[Axis] = []
        for k in range(-max(len(array.axes) for array in arrays), 0):
            own = {a.axes[k]._replace(stride=0) for a in arrays if len(a.axes) >= -k} - {Axis(1, 0)} or {Axis(1, 0)}
            if sum(axis.cell < 0 for axis in own) > 1:
                raise Unsupported(
                    f"the shapes {' and '.join(str(a.shape) for a in arrays)} together", "Make them agree."
                )
            first, *others = sorted(own)
            for other in others:
                first = Axis(first.size, 0, self.apply("min", self.size_of(first), self.size_of(other)).variable)
            axes.append(first)
        return axes

    def _emit(self, op: str, arrays: Sequence[Array], axes: Sequence[Axis], numbers: Sequence[float] = ()) -> None:
        loops = [k for k in range(-len(axes), 0) if (axes[k].size, axes[k].cell) != (1, -1)]
        self._statements += 1
        if len(loops) > NEST or self._statements > MAX_STATEMENTS:
            raise Unsupported(f"more than {NEST} dimensions at once, or {MAX_STATEMENTS:,} operations", "Use a loop.")

        def view(a: Array) -> View:
            strides = (a.axes[k].stride if len(a.axes) >= -k and a.axes[k].size > 1 else 0 for k in loops)
            return View(a.variable, a.offset, tuple(strides), a.terms)

        extents = tuple(Extent(axes[k].size, axes[k].cell) for k in loops)
        self.block.append(Statement(op, tuple(map(view, arrays)), extents, tuple(numbers)))

    def apply(self, op: str, *values: Any, numbers: Sequence[float] = ()) -> Array:
        """Element by element, into a new variable."""
        arrays = list(map(self.array, values))
        self._emit(op, [result := self.new(axes := self._broadcast(arrays)), *arrays], axes, numbers)
        if op in ("add", "sub", "mul") and not axes:
            a, b = map(self._sum, values)
            if op != "mul":
                self._sums[result.variable] = {k: a.get(k, 0) + (1 if op == "add" else -1) * b.get(k, 0) for k in a | b}
            elif a.keys() == {-1} or b.keys() == {-1}:
                factor, other = (a[-1], b) if a.keys() == {-1} else (b[-1], a)
                self._sums[result.variable] = {k: factor * weight for k, weight in other.items()}
        return result

    def _sum(self, value: Any) -> dict[int, float]:
        if not isinstance(value, Array):
            return {-1: float(value)}
        element = self.variables[value.variable].shape
        return (
            {-2 - self._statements - id(value): 1} if element else self._sums.get(value.variable, {value.variable: 1})
        )

    def assign(self, target: Array, value: Any) -> None:
        if self.variables[target.variable].role == "constant":
            raise Unsupported("a change to a constant or global array", "Make a copy with .copy(), and change that.")
        if (source := self.array(value)) != target:
            source = self.apply("copy", source) if source.variable == target.variable and target.axes else source
            axes = self._broadcast([target, source])
            if math.prod(axis.size for axis in axes) > math.prod(target.shape):
                raise Unsupported(
                    f"an array of shape {source.shape} put into one of {target.shape}", "Make them agree."
                )
            self._emit("copy", [target, source], axes)

    def scalar(self, value: Any) -> Array:
        """In a variable of its own, which nothing changes."""
        if (array := self.array(value)).axes:
            raise Unsupported("an array where one number is needed", "Use an element, or any() or all() of it.")
        return self.apply("copy", array) if self.variables[array.variable].shape or is_known(value) else array

    def index(self, array: Array, keys: Sequence[Any]) -> Array:
        if sum(key is not None for key in keys) > len(array.axes) + any(key is Ellipsis for key in keys):
            raise Unsupported(f"{len(keys)} indices into {len(array.axes)} dimensions", "Use fewer.")
        rest, axes, offset, terms = list(array.axes), list[Axis](), array.offset, list(array.terms)
        for k, key in enumerate(keys):
            if key is None:
                axes.append(Axis(1, 0))
            elif key is Ellipsis:
                skipped = len(rest) - sum(later is not None for later in keys[k + 1 :])
                axes, rest = axes + rest[:skipped], rest[skipped:]
            else:
                axis = rest.pop(0)
                start, kept = self._slice(axis, key) if isinstance(key, slice) else (self._position(axis, key), None)
                axes += [kept] if kept else []
                offset += 0 if isinstance(start, Array) else start * axis.stride
                terms += [(start.variable, axis.stride)] if isinstance(start, Array) else []
        while len(terms) > TERMS:
            parts = (self.apply("mul", Array(variable), factor) for variable, factor in terms[:2])
            terms[:2] = [(self.apply("add", *parts).variable, 1)]
        return Array(array.variable, (*axes, *rest), offset, tuple(terms))

    def _position(self, axis: Axis, key: Any, length: int = 1) -> Any:
        if isinstance(key, Array):
            return self.apply(
                "index",
                self._from_end(axis, self.scalar(key) if key.axes else key),
                numbers=(axis.size, axis.size - length),
            )
        if not isinstance(key, int | np.integer) or not -axis.size <= key < axis.size:
            raise Unsupported(f"the index {key!r:.30} into {axis.size} elements", "Use a whole number within them.")
        if key < 0 <= axis.cell:
            return self._position(axis._replace(cell=-1), self.apply("add", Array(axis.cell), key))
        return int(key) % axis.size

    def _from_end(self, axis: Axis, key: Any, always: bool = False) -> Any:
        """A negative position counts from the end. The `index` operation does that itself for a fixed size."""
        if axis.cell < 0 and not always:
            return key
        return self.apply("select", self.apply("add", key, self.size_of(axis)), key, self.apply("lt", key, 0))

    def _slice(self, axis: Axis, key: slice) -> tuple[Any, Axis]:
        if key == slice(None):
            return 0, axis
        if is_known(key) and axis.cell < 0:
            if not (taken := range(axis.size)[key]):
                raise Unsupported("an empty slice", "Leave it out.")
            return taken.start, Axis(len(taken), axis.stride * taken.step)
        if key.step not in (None, 1):
            raise Unsupported("a step in a slice whose ends vary", "Use a loop.")
        if key.start is not None and key.stop is not None:
            first, last = self._sum(key.start), self._sum(key.stop)
            length = {k: last.get(k, 0) - first.get(k, 0) for k in first | last | {-1: 0}}
            if 0 < length[-1] <= axis.size and not any(weight for k, weight in length.items() if k != -1):
                return self._position(axis, key.start, int(length[-1])), Axis(int(length[-1]), axis.stride)
        size, known_start = self.size_of(axis), isinstance(key.start or 0, int) and 0 <= (key.start or 0) < axis.size

        def end(bound: Any) -> Array:
            """Equal ends in one block share a variable, and so their slices are known to have one size."""
            place = self.scalar(bound) if isinstance(bound, Array) else bound
            if self._ends.get((place, size), (None,))[0] is not self.block:
                inside = self.apply("min", self.apply("max", self._from_end(axis, place, True), 0), size)
                self._ends[place, size] = self.block, self.apply("trunc", inside)
            return self._ends[place, size][1]

        start: Any
        start, stop = key.start or 0 if known_start else end(key.start), size if key.stop is None else end(key.stop)
        count = self.apply("max", self.apply("sub", stop, start), 0) if start != 0 else self.scalar(stop)
        return start, Axis(axis.size - (start if known_start else 0), axis.stride, count.variable)

    def reshape(self, array: Array, shape: Any) -> Array:
        if not array.is_fixed or not is_known(shape):
            raise Unsupported("reshaping to or from a size that varies", "Reshape the whole array, and slice that.")
        array = array if array.axes == _dense(array.axes) else self.apply("copy", array)
        return replace(array, axes=_dense([Axis(size, 0) for size in np.empty(array.shape, bool).reshape(shape).shape]))

    def reduce(self, op: str, value: Any, axis: int | None = None) -> Array:
        """`add`, `min` or `max`."""
        array = self.array(value)
        gone = range(len(array.axes)) if axis is None else [range(len(array.axes))[axis]]
        result = spread = self.new([own for k, own in enumerate(array.axes) if k not in gone])
        self.assign(
            result,
            0 if op == "add" else self.index(array, [0 if k in gone else slice(None) for k in range(len(array.axes))]),
        )
        for k in gone:
            spread = spread.widened(k)
        self._emit(op, [spread, spread, array], array.axes)
        return result

    def matmul(self, left: Any, right: Any) -> Array:
        a, b = self.array(left), self.array(right)
        if not {len(a.axes), len(b.axes)} <= {1, 2} or (a.is_fixed and b.is_fixed and a.shape[-1] != b.shape[0]):
            raise Unsupported(
                f"the matrix product of shapes {a.shape} and {b.shape}", "Use vectors and matrices that fit."
            )
        self.assign(result := self.new([*a.axes[:-1], *b.axes[1:]]), 0)
        total = result.widened(len(a.axes) - 1)
        factors = a.widened(len(a.axes)) if len(b.axes) == 2 else a, b
        axes = self._broadcast(factors)
        self._emit("mac", [total, *factors, total], axes)
        # Each element still sums in the same order, with the longest of the result's loops innermost.
        s = self.block[-1]
        order = sorted(
            range(len(s.extents)),
            key=lambda k: (
                s.extents[k].most * (s.views[0].strides[k] != 0 or s.extents[k].most > 32 * math.prod(result.shape))
            ),
        )
        views = (view._replace(strides=tuple(view.strides[k] for k in order)) for view in s.views)
        self.block[-1] = s._replace(views=tuple(views), extents=tuple(s.extents[k] for k in order))
        return result
