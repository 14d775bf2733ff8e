"""Translates the expressions of a user's function. What is known before it runs stays a plain Python value."""

import ast
import builtins
import math
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial, reduce
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from hwgen.core.jit import from_library
from hwgen.wordlength import library
from hwgen.wordlength.arrays import Array, Emitter, Unsupported, is_known
from hwgen.wordlength.calls import ALGORITHMS, MEANINGS, METHODS, can_run_now
from hwgen.wordlength.program import MAX_WORDS
from hwgen.wordlength.source_text import label_of

MAX_UNROLLED = 256
_NAMES = "Add add Sub sub Mult mul Div truediv FloorDiv floordiv Mod mod Pow pow MatMult matmul BitAnd and_ BitOr or_ "
_NAMES += "USub neg UAdd pos Not not_ Lt lt LtE le Gt gt GtE ge Eq eq NotEq ne "
_NAMES += "Is is_ IsNot is_not LShift lshift RShift rshift"
OPERATORS = {
    getattr(ast, node): getattr(operator, name) for node, name in zip(*[iter(_NAMES.split())] * 2, strict=True)
}
_ALLOCATORS = np.zeros, np.ones, np.empty, np.full, np.eye, np.identity
REWRITE = "Rewrite it with arithmetic, if, for and while; docs/quantize.md lists what else works."


class Unusable(NamedTuple):
    """What a name holds where its value cannot be told."""

    why: str
    remedy: str


class Items(NamedTuple):
    """What a loop goes over: `get` gives the item at a position from `start` up to `stop`."""

    start: Any
    stop: Any
    step: int
    get: Callable[[Any], Any]

    @property
    def known_positions(self) -> range | None:
        if not is_known((self.start, self.stop)) or (self.stop - self.start) // self.step > MAX_UNROLLED:
            return None
        return range(self.start, self.stop, self.step)


class Expressions(ABC):
    def __init__(self, emitter: Emitter, function: FunctionType, names: dict[str, Any]) -> None:
        self.e, self.function, self.names = emitter, function, names
        self.prefix = f"{function.__name__}: " if function.__module__ == library.__name__ else ""

    @abstractmethod
    def inline(self, function: FunctionType, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any: ...

    @abstractmethod
    def either(self, condition: Any, chosen: Callable[[], Any], other: Callable[[], Any]) -> Any:
        """Translate both ways, and merge what they assign and return."""

    @abstractmethod
    def bind(self, target: ast.expr, value: Any) -> None: ...

    def at(self, node: ast.AST) -> None:
        """New variables are named after this code. Those of a library function stay on the line that called it."""
        self.e.name = self.prefix + label_of(node)
        if not self.prefix:
            self.e.quotations.add(self.e.name)
            self.e.place = self.function.__code__.co_filename, getattr(node, "lineno", self.e.place[1])

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name(name):
                return self._look_up(name)
            case ast.Tuple(items) | ast.List(items):
                return (tuple if isinstance(node, ast.Tuple) else list)(self._values(items))
            case ast.Slice(start, stop, step):
                return slice(*(part and self.value(part) for part in (start, stop, step)))
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                return self.call(node, OPERATORS[type(op)], [self.value(left), self.value(right)])
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                return self.call(node, OPERATORS[type(op)], [self.value(operand)])
            case ast.Compare(left, ops, others) if all(type(op) in OPERATORS for op in ops):
                sides = self._values([left, *others])
                tests = [self.call(node, OPERATORS[type(op)], sides[k : k + 2]) for k, op in enumerate(ops)]
                return reduce(lambda a, b: self.call(node, operator.and_, [a, b]), tests)
            case ast.BoolOp(op, [first, *others]):
                left, rest = self.value(first), others[0] if len(others) == 1 else ast.BoolOp(op, others)
                ways: list[Callable[[], Any]] = [partial(self.value, rest), lambda: left]
                return self.either(left, *(ways if isinstance(op, ast.And) else ways[::-1]))
            case ast.IfExp(test, chosen, other):
                return self.either(self.value(test), partial(self.value, chosen), partial(self.value, other))
            case ast.Subscript(base, key):
                return self.element(node, self.value(base), self.value(key))
            case ast.Attribute(base, name):
                return self._attribute(self.value(base), name)
            case ast.Call(function, arguments, keywords) if all(keyword.arg for keyword in keywords):
                named = {str(keyword.arg): self.value(keyword.value) for keyword in keywords}
                return self.call(node, self.value(function), self._values(arguments), named)
            case ast.ListComp(item, [loop]) | ast.GeneratorExp(item, [loop]) if not loop.ifs:
                outer, results = dict(self.names), []
                for given in self.unpacked(self.value(loop.iter)):
                    self.bind(loop.target, given)
                    results.append(self.value(item))
                self.names = outer
                return results
        self.at(node)
        raise Unsupported(f"`{self.e.name}`", REWRITE)

    def _values(self, nodes: Sequence[ast.expr]) -> list[Any]:
        groups = (self.unpacked(self.value(n.value)) if isinstance(n, ast.Starred) else [self.value(n)] for n in nodes)
        return [value for group in groups for value in group]

    def _look_up(self, name: str) -> Any:
        code = self.function.__code__
        if isinstance(own := self.names.get(name), Unusable):
            raise Unsupported(f"{name}, {own.why}", own.remedy)
        if name in self.names:
            return own
        if name in code.co_freevars:
            return (self.function.__closure__ or ())[code.co_freevars.index(name)].cell_contents
        for scope in (self.function.__globals__, vars(builtins)) * (name not in code.co_varnames):
            if name in scope:
                if isinstance(scope[name], float | np.ndarray):
                    self.e.labels[id(scope[name])] = name
                return scope[name]
        raise Unsupported(f"{name}, which has no value here", "Assign it first, before any loop that uses it.")

    def _attribute(self, base: Any, name: str) -> Any:
        if isinstance(base, Array | np.ndarray) and name in METHODS:
            return partial(METHODS[name], base)
        if not isinstance(base, Array):
            return getattr(base, name)
        sizes = tuple(map(self.e.size_of, base.axes))
        if name == "size":
            return math.prod(sizes) if base.is_fixed else reduce(partial(self.e.apply, "mul"), sizes)
        if name not in ("T", "shape", "ndim"):
            raise Unsupported(f"an array's .{name}", REWRITE)
        return {"T": base.transposed(), "shape": sizes, "ndim": len(sizes)}[name]

    def element(self, node: ast.AST, base: Any, key: Any) -> Any:
        self.at(node)
        if not isinstance(base, Array) and is_known(key):
            return base[key]
        array, keys = self.e.array(base), list(key) if isinstance(key, tuple) else [key]
        for k, part in enumerate(keys):
            if isinstance(part, list | np.ndarray) and k < 2 and len(array.axes) <= 2 + (not k):
                picks = [self.e.index(array, [*keys[:k], item, *keys[k + 1 :]]) for item in part]
                if any(isinstance(item, bool | np.bool_) for item in part) or (k and not isinstance(keys[0], slice)):
                    raise Unsupported("this kind of index", "Use a loop, or np.where.")
                whole = self.e.new([picks[0].widened(0).axes[0]._replace(size=len(picks)), *picks[0].axes])
                for place, pick in enumerate(picks):
                    self.e.assign(self.e.index(whole, [place]), pick)
                return whole.transposed() if k else whole
        if isinstance(key, Array) and key.axes:
            if any(s.target == key.variable and s.op in ("lt", "eq", "min", "max") for s in self.e.block):
                raise Unsupported("a mask as an index", "Use np.where.")
            return self.inline(library.take, [array, key], {})  # type: ignore[arg-type]
        return self.e.index(array, keys)

    def items(self, value: Any) -> Items:
        if isinstance(value, Items):
            return value
        if isinstance(value, range):
            return Items(value.start, value.stop, value.step, lambda k: k)
        if isinstance(value, Array):
            return Items(0, self.e.size_of(value.axes[0]), 1, lambda k: self.e.index(value, [k]))
        return Items(0, len(value), 1, lambda k: value[k] if is_known(k) else self.e.index(self.e.array(value), [k]))

    def unpacked(self, value: Any) -> list[Any]:
        if (positions := (items := self.items(value)).known_positions) is None:
            raise Unsupported(f"listing more than {MAX_UNROLLED} items, or a number that varies", "Use a for loop.")
        return list(map(items.get, positions))

    def _iterator(self, node: ast.AST, function: Any, arguments: Sequence[Any]) -> Items:
        if function is range:
            start, stop, step = (0, arguments[0], 1) if len(arguments) == 1 else (*arguments, 1)[:3]
            if not isinstance(step, int) or not step:
                raise Unsupported("a range whose step varies or is 0", "Use a while loop.")
            return Items(start, stop, step, lambda k: k)
        parts = [self.items(argument) for argument in arguments[: 1 if function is enumerate else None]]
        if any(part.step != 1 or (function is not reversed and part.start != 0) for part in parts):
            raise Unsupported(f"{function.__name__} of this range", "Loop over the indices.")
        first = parts[0]
        if function is reversed:
            return Items(*(self.call(node, operator.sub, [end, 1]) for end in (first.stop, first.start)), -1, first.get)  # type: ignore[call-arg]
        if function is enumerate:
            return first._replace(get=lambda k: (self.call(node, sum, [[k, *arguments[1:]]]), first.get(k)))
        stop = self.call(node, min, [[part.stop for part in parts]])
        return Items(0, stop, 1, lambda k: tuple(part.get(k) for part in parts))

    def call(
        self, node: ast.AST, function: Any, arguments: Sequence[Any], keywords: dict[str, Any] | None = None
    ) -> Any:
        self.at(node)
        keywords = keywords or {}
        if isinstance(function, partial):
            return self.call(node, function.func, [*function.args, *arguments], function.keywords | keywords)
        known = is_known([*arguments, *keywords.values()])
        if function in (enumerate, zip, reversed) or (function is range and not known):
            return self._iterator(node, function, arguments)
        if (
            function in _ALLOCATORS
            and known
            and math.prod(np.ravel(arguments[:1]).tolist() * (1 + (function in _ALLOCATORS[4:]))) > MAX_WORDS
        ):
            raise Unsupported(f"more than {MAX_WORDS:,} elements", "Use smaller arrays.")
        if function in (operator.is_, operator.is_not) or (known and can_run_now(function)):
            with np.errstate(all="ignore"):
                return np.zeros(*arguments, **keywords) if function is np.empty else function(*arguments, **keywords)
        if function in (operator.add, operator.mul) and all(isinstance(x, list | tuple | int) for x in arguments):
            return function(*arguments)
        if function in ALGORITHMS:
            arrays = [self.e.array(x) if isinstance(x, list | tuple | np.ndarray) else x for x in arguments]
            if function in (np.argmax, np.argmin, np.cumsum, np.roll) and len(arrays[0].axes) != 1:
                raise Unsupported(f"{function.__name__} of a matrix", "Take one row at a time.")
            return self.inline(ALGORITHMS[function], arrays, keywords)
        if function in MEANINGS:
            return MEANINGS[function](self.e, *arguments, **keywords)
        if isinstance(function, FunctionType) and not from_library(function):
            return self.inline(function, arguments, keywords)
        if "random" in repr(function).lower() + str(getattr(function, "__module__", "")) or isinstance(
            getattr(function, "__self__", None), np.random.Generator
        ):
            raise Unsupported("random numbers made inside the algorithm", "Pass them in as an argument.")
        if isinstance(getattr(function, "__self__", None), list):
            raise Unsupported("a list that grows or shrinks", "Make an array with np.zeros, and assign its elements.")
        raise Unsupported(f"`{self.e.name}`", REWRITE)
