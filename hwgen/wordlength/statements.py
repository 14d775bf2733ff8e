"""Translates the statements of one call of a function: assignments, branches and loops."""

import ast
from collections.abc import Callable, Sequence
from functools import partial
from types import FunctionType
from typing import Any

import numpy as np

from hwgen.core.user_code import is_users, signature_of
from hwgen.wordlength.arrays import Array, Axis, Emitter, Unsupported, is_known
from hwgen.wordlength.expressions import OPERATORS, REWRITE, Expressions, Items, Unusable
from hwgen.wordlength.program import MAX_ITERATIONS, Statement, View
from hwgen.wordlength.syntax import changed_names, definition

MAX_DEPTH = 16
"""Of calls, loops and branches together."""
SKIP, BREAK, RETURNED, RESULT, VALUE = "<skip>", "<break>", "<returned>", "<result>", "<value>"
"""Names of our own. The first is true while the rest of an iteration, or of the function, is passed over."""
MISHAPS = ArithmeticError, AttributeError, LookupError, TypeError, ValueError, RecursionError
"""What plain Python raises where it meets a value that is known only at run time."""
_MISSING = object()


def _same(a: Any, b: Any) -> bool:
    return a is b or (type(a) is type(b) and isinstance(a, Array | int | float) and a == b)


def _arrays_in(value: Any) -> list[Array]:
    if isinstance(value, tuple | list):
        return [array for item in value for array in _arrays_in(item)]
    return [value] if isinstance(value, Array) else []


def _is_numeric(value: Any) -> bool:
    return isinstance(value, Array | int | float | np.ndarray | np.number | np.bool_)


class Frame(Expressions):
    """One call of one function."""

    def __init__(self, emitter: Emitter, function: FunctionType, names: dict[str, Any], depth: int) -> None:
        super().__init__(emitter, function, {SKIP: False, BREAK: False, RETURNED: False})
        self._node, self._depth, self._changed = definition(function), depth, changed_names(function)
        for name, value in names.items():
            self._name(name, value, rename=False)

    def run(self) -> Any:
        self._block(self._node.body)
        if isinstance(result := self.names.get(RESULT), Unusable):
            raise Unsupported(f"a result {result.why}", result.remedy)
        return result

    def _deeper(self, work: Callable[[], Any]) -> Any:
        if self._depth >= MAX_DEPTH:
            raise Unsupported(f"recursion, or calls and loops more than {MAX_DEPTH} deep", "Use a flatter loop.")
        self._depth += 1
        try:
            return work()
        finally:
            self._depth -= 1

    def inline(self, function: FunctionType, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        (bound := signature_of(function).bind(*arguments, **keywords)).apply_defaults()
        place, call = self.e.place, self.e.name
        try:
            result = self._deeper(lambda: Frame(self.e, function, dict(bound.arguments), self._depth).run())
        except (Unsupported, *MISHAPS):
            if is_users(self.e.place[0]) or not is_users(place[0]):
                raise
            # The user can rewrite their own line, but not one of an installed library.
            self.e.place = place
            raise Unsupported(f"`{call}`", REWRITE) from None
        self.e.place = place
        return result

    def _name(self, name: str, value: Any, rename: bool = True) -> None:
        e, self.e.name = self.e, self.prefix + name
        if isinstance(value, list | np.ndarray) and name in self._changed:
            value = (
                e.stack(value)
                if not is_known(value)
                else e.apply("copy", value if np.ptp(value) else self._uniform(value))
            )
        elif isinstance(value, Array) and not value.axes:
            value = e.scalar(value)
        if isinstance(value, Array) and rename and (variable := e.variables[value.variable]).role == "work":
            unnamed = not variable.name.removeprefix(self.prefix).isidentifier()
            if unnamed and value.shape == variable.shape:
                e.variables[value.variable] = variable._replace(name=e.name)
        self.names[name] = value

    def _uniform(self, values: Any) -> Array:
        """An array of one value needs no table."""
        return Array(self.e.array(np.ravel(values)[0]).variable, tuple(Axis(size, 0) for size in np.shape(values)))

    def bind(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name):
                self._name(name, value)
            case ast.Tuple(targets) | ast.List(targets):
                # As in Python, all the values are taken before any is assigned.
                items = [self.e.scalar(x) if isinstance(x, Array) and not x.axes else x for x in self.unpacked(value)]
                for part, item in zip(targets, items, strict=True):
                    self.bind(part, item)
            case ast.Subscript(base, key):
                array, keys = self.e.array(self.value(base)), self.value(key)
                first, *rest = keys if isinstance(keys, tuple) else (keys,)
                self.at(target)
                if isinstance(first, list):
                    for row, item in zip(first, self.unpacked(self.e.array(value)), strict=True):
                        self.e.assign(self.e.index(array, [row, *rest]), item)
                else:
                    plain = isinstance(value, np.ndarray) and not np.ptp(value)
                    self.e.assign(self.e.index(array, [first, *rest]), self._uniform(value) if plain else value)
            case _:
                raise Unsupported(f"assigning to `{ast.unparse(target)}`", "Assign to names and to elements of arrays.")

    def _block(self, nodes: Sequence[Any]) -> None:
        """Its entries are statements, or work to do in their place."""
        for k, node in enumerate(nodes):
            if isinstance(skip := self.names[SKIP], Array):

                def rest(k: int = k) -> None:
                    self.names |= {SKIP: False, BREAK: False, RETURNED: False}
                    self._block(nodes[k:])

                def passed() -> None:
                    self.names[SKIP] = True

                return self.either(skip, passed, rest, nests=False)  # type: ignore[no-any-return]
            if not skip:
                self._statement(node) if isinstance(node, ast.stmt) else node()

    def _statement(self, node: ast.stmt) -> None:
        if not self.prefix:
            self.e.place = self.function.__code__.co_filename, node.lineno
        match node:
            case ast.Assign(targets, given):
                value = self.value(given)
                for target in targets:
                    self.bind(target, value)
            case ast.AnnAssign(target, _, given) if given:
                self.bind(target, self.value(given))
            case ast.AugAssign(target, op, given) if type(op) in OPERATORS:
                new = self.call(node, OPERATORS[type(op)], [old := self.value(target), self.value(given)])
                in_place = isinstance(old, Array) and (old.axes or isinstance(target, ast.Subscript))
                self.e.assign(old, new) if in_place and self._is_view(target) else self.bind(target, new)
            case ast.If(test, chosen, other):
                self.either(self.value(test), partial(self._block, chosen), partial(self._block, other))
            case ast.While(test, body, []):
                self._loop(node, partial(self.value, test), partial(self._block, body))
            case ast.For(_, given, _, []):
                self._for(node, self.value(given))
            case ast.Return(given):
                value = given and self.value(given)
                self.names |= {RESULT: self.e.scalar(value) if isinstance(value, Array) and not value.axes else value}
                self.names |= {SKIP: True, BREAK: True, RETURNED: True}
            case ast.Break() | ast.Continue():
                self.names |= {SKIP: True, BREAK: isinstance(node, ast.Break)}
            case ast.Expr(ast.Call(ast.Name("print"))) | ast.Pass() | ast.Assert():
                pass
            case ast.Expr(given):
                self.value(given)
            case ast.Global() | ast.Nonlocal():
                raise Unsupported("a global variable that changes", "Make it an argument, and declare it with --state.")
            case _:
                kind = (
                    "else after a loop"
                    if isinstance(node, ast.For | ast.While)
                    else f"`{ast.unparse(node).splitlines()[0]:.40}`"
                )
                raise Unsupported(kind, "Use only assignments, calls, if, for, while and return; put helpers outside.")

    @staticmethod
    def _is_view(target: ast.expr) -> bool:
        return not (isinstance(target, ast.Subscript) and any(isinstance(n, ast.List) for n in ast.walk(target.slice)))

    def either(self, condition: Any, chosen: Callable[[], Any], other: Callable[[], Any], nests: bool = True) -> Any:
        if is_known(condition):
            return chosen() if condition else other()
        test, before, ways = View(self.e.scalar(condition).variable), self.names, []
        for work in (chosen, other):
            self.names = dict(before)
            with self.e.into(block := list[Statement]()):
                value = self._deeper(work) if nests else work()
            ways.append((block, self.names | {VALUE: value}))
        self.names = {}
        for name in ways[0][1] | ways[1][1]:
            # Nothing but the result is seen after a way that has returned.
            own = [(b, n[name]) for b, n in ways if name in n and (name.startswith("<") or n[RETURNED] is not True)]
            self.e.name = self.prefix + name if name.isidentifier() else f"{name[1:-1]} of the branch"
            settled = all(_same(value, before.get(name, _MISSING)) for _, value in own)
            if own:
                self.names[name] = (
                    own[0][1] if settled or (len(own) == 2 and _same(own[0][1], own[1][1])) else self._merge(own)
                )
        self.e.block += [Statement("if", (test,)), *ways[0][0], Statement("else"), *ways[1][0], Statement("end")]
        if isinstance(value := self.names.pop(VALUE), Unusable):
            raise Unsupported(f"a value {value.why}", value.remedy)
        return value

    def _merge(self, ways: Sequence[tuple[list[Statement], Any]]) -> Any:
        values = [value for _, value in ways]
        if len(ways) == 1 and (is_known(values) or any(array.axes for array in _arrays_in(values))):
            return values[0]
        if all(isinstance(value, tuple) and len(value) == len(values[0]) for value in values) and not isinstance(
            values[0], Unusable
        ):
            return tuple(self._merge([(block, value[k]) for block, value in ways]) for k in range(len(values[0])))
        if all(map(_is_numeric, values)):
            arrays = list(map(self.e.array, values))
            if all(array.is_fixed and array.shape == arrays[0].shape for array in arrays):
                merged = self.e.new(arrays[0].axes)
                for (block, _), array in zip(ways, arrays, strict=True):
                    with self.e.into(block):
                        self.e.assign(merged, array)
                return merged
        return Unusable("whose shape or kind depends on a branch", "Give it the same on every path.")

    def _for(self, node: ast.For, given: Any) -> None:
        """Short loops are unrolled where they cannot stay loops, as when the counter is an exponent."""
        e, items = self.e, self.items(given)
        if is_known(items[:2]) and (items.stop - items.start) // items.step > MAX_ITERATIONS:
            raise Unsupported(f"a loop of more than {MAX_ITERATIONS:,} iterations", "Shorten it.")
        if items.known_positions is None or not isinstance(given, list | tuple) or isinstance(given, Items):
            names, length = dict(self.names), len(e.block)
            try:
                return self._counted(node, items)
            except Unsupported, TypeError, ValueError:
                if items.known_positions is None:
                    raise
                self.names, e.block[length:] = names, []

        def iteration(position: int) -> None:
            self.bind(node.target, items.get(position))
            self._block(node.body)
            self.names[SKIP] = self.names[BREAK]

        self._block([partial(iteration, position) for position in items.known_positions])
        self.names[SKIP] = self.names[BREAK] = self.names[RETURNED]

    def _counted(self, node: ast.For, items: Items) -> None:
        e = self.e
        self.at(node.target)
        stop, counter = items.stop if is_known(items.stop) else e.scalar(items.stop), e.new(())
        e.assign(counter, items.start)

        def body() -> None:
            self.bind(node.target, items.get(counter))
            self._block(node.body)

        def test() -> Array:
            self.at(node.iter)
            return e.apply("lt", *((counter, stop) if items.step > 0 else (stop, counter)))

        self._loop(node, test, body, counter, items.step)

    def _loop(
        self,
        node: ast.stmt,
        test: Callable[[], Any],
        body: Callable[[], None],
        counter: Array | None = None,
        step: int = 0,
    ) -> None:
        e, inner, before, line = self.e, list(ast.walk(node)), dict(self.names), self.e.place
        updated = {id(n.target) for n in inner if isinstance(n, ast.AugAssign)}
        stores = [n for n in inner if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
        # An array that is only updated in place stays the same array.
        assigned = [n.id for n in stores if id(n) not in updated or not getattr(before.get(n.id), "axes", ())]
        assigned += [BREAK] * any(isinstance(n, ast.Break | ast.Return) for n in inner)
        assigned += [RETURNED, RESULT] * any(isinstance(n, ast.Return) for n in inner)
        carried = {name: self._carry(name, before[name]) for name in dict.fromkeys(assigned) if name in before}
        self.names |= carried
        with e.into(head := list[Statement]()):
            going = e.scalar(self.either(self.names[BREAK], lambda: False, test))
        with e.into(block := list[Statement]()):
            self.names |= {BREAK: False, RETURNED: False}
            self._deeper(body)
            e.place = line
            kept = {array.variable for array in _arrays_in([counter, *carried.values()])}
            settled = self._close(carried, kept, {variable for s in head + block for variable in s.reads})
            if counter:
                e.name = e.variables[counter.variable].name
                e.assign(counter, e.apply("add", counter, step))
        limit = Statement("while", (View(going.variable),), numbers=(MAX_ITERATIONS,))
        e.block += [Statement("loop"), *head, limit, *block, Statement("repeat")]
        for name, value in self.names.items():
            if any(array.variable in kept for array in _arrays_in(value)):
                self.names[name] = Unusable("as it was in a loop's last iteration", "Give it a value before the loop.")
        self.names |= settled
        self.names[SKIP] = self.names[BREAK] = self.names[RETURNED]

    def _carry(self, name: str, value: Any) -> Any:
        if isinstance(value, tuple) and not isinstance(value, Unusable | Items):
            return tuple(self._carry(name, item) for item in value)
        self.e.name = self.prefix + name.strip("<>")
        if (_is_numeric(value) or (isinstance(value, list) and value)) and self.e.array(value).is_fixed:
            return self.e.apply(
                "copy", self._uniform(value) if isinstance(value, np.ndarray) and not np.ptp(value) else value
            )
        return Unusable("whose size or kind changes in a loop", "Give it one fixed shape before the loop.")

    def _close(self, carried: dict[str, Any], kept: set[int], read: set[int]) -> dict[str, Any]:
        """Copy what an iteration assigned to where the next one reads it. Gives the names after the loop."""
        copies, settled = list[tuple[Array, Array]](), {}
        for name, old in carried.items():
            targets, new = _arrays_in(old), self.names.get(name)
            self.e.name = self.prefix + name.strip("<>")
            parts = new if isinstance(old, tuple) and isinstance(new, tuple) else [new]
            sources = [self.e.array(part) for part in parts if _is_numeric(part) or isinstance(part, list)]
            if targets and [(a.shape, a.is_fixed) for a in sources] == [(a.shape, True) for a in targets]:
                settled[name] = old
                for target, source in zip(targets, sources, strict=True):
                    clashes = source.variable in kept and source != target
                    copies.append((target, self.e.apply("copy", source) if clashes else source))
            elif any(target.variable in read for target in targets):
                raise Unsupported(
                    f"{name}, whose shape changes in this loop", "Give it its final shape before the loop."
                )
        for target, source in copies:
            self.e.assign(target, source)
        return settled
