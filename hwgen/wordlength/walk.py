"""Runs a program one element at a time: on integers, as the golden model, or on values that stand for many."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from itertools import product
from operator import mul
from typing import Any

from hwgen.wordlength.primitives import choose
from hwgen.wordlength.program import Format, Program, Statement, View
from hwgen.wordlength.semantics import Modes, Rule, compute, make_rule

Memory = list[list[Any]]


class TimedOut(Exception):
    """A loop has passed its most iterations."""


class NotFixed(Exception):
    """The program cannot be unrolled. The argument says why."""


class Walker(ABC):
    """`memory` has each variable's elements, and last the overflow flag. Where a value that steers is no plain number,
    both ways are taken, and their results merged."""

    def __init__(self, program: Program, memory: Memory, most: float = math.inf) -> None:
        self._program, self.memory, self._left = program, memory, most

    @abstractmethod
    def apply(self, place: int, operands: list[Any]) -> Any:
        """The result of statement `place` for one element."""

    @abstractmethod
    def merge(self, condition: Any, chosen: Any, other: Any) -> Any: ...

    def run(self, first: int = 0, end: int | None = None) -> None:
        statements, partners, place = self._program.statements, self._program.partners, first
        while place < (len(statements) if end is None else end):
            s = statements[place]
            if s.op in ("if", "loop"):
                middle, last = partners[place], partners[partners[place]]
                (self._branch if s.op == "if" else self._loop)(place, middle, last)
                place = last
            else:
                self._assign(place, s)
            place += 1

    def _branch(self, first: int, middle: int, last: int) -> None:
        condition = self.memory[self._program.statements[first].views[0].variable][0]
        if isinstance(condition, int):
            return self.run(first + 1, middle) if condition else self.run(middle + 1, last)
        written = {-1, *(s.target for s in self._program.statements[first:last] if s.target is not None)}
        before = {k: list(self.memory[k]) for k in written}
        self.run(first + 1, middle)
        chosen = {k: self.memory[k] for k in written}
        for k in written:
            self.memory[k] = before[k]
        self.run(middle + 1, last)
        for k in written:
            self.memory[k] = [
                a if a is b else self.merge(condition, a, b) for a, b in zip(chosen[k], self.memory[k], strict=True)
            ]

    def _loop(self, first: int, middle: int, last: int) -> None:
        test = self._program.statements[middle]
        for count in range(int(test.numbers[0]) + 1):
            self.run(first + 1, middle)
            if not self._fixed(test.views[0].variable, "a loop whose length depends on the data"):
                return
            if count < test.numbers[0]:
                self.run(middle + 1, last)
        raise TimedOut

    def _fixed(self, variable: int, problem: str) -> int:
        if not isinstance(value := self.memory[variable][0], int):
            raise NotFixed(
                f"{problem} ({self._program.variables[variable].file}, line {self._program.variables[variable].line})"
            )
        return value

    def _assign(self, place: int, s: Statement) -> None:
        counts = [
            e.most if e.variable < 0 else self._fixed(e.variable, "a slice whose size depends on the data")
            for e in s.extents
        ]
        memory, places = self.memory, [self._places(view) for view in s.views]
        self._left -= math.prod(counts) * sum(map(len, places)) / len(places)
        if self._left < 0:
            raise NotFixed("too many operations")
        for indices in product(*map(range, counts)):
            steps = [sum(map(mul, indices, view.strides, strict=True)) for view in s.views]
            operands = []
            for view, options, step in zip(s.operands, places[1:], steps[1:], strict=True):
                value, *others = (memory[view.variable][(at + step) % len(memory[view.variable])] for at, _ in options)
                for other, (_, condition) in zip(others, options[1:], strict=True):
                    value = self.merge(condition, other, value)
                operands.append(value)
            result, target = self.apply(place, operands), memory[s.views[0].variable]
            for at, condition in places[0]:
                where = (at + steps[0]) % len(target)
                target[where] = result if condition is None else self.merge(condition, result, target[where])

    def _places(self, view: View) -> list[tuple[int, Any]]:
        """Each offset that it may have, with the condition for that, or None."""
        found: list[tuple[int, Any]] = [(view.offset, None)]
        for variable, factor in view.terms:
            if isinstance(index := self.memory[variable][0], int):
                found = [(at + index * factor, condition) for at, condition in found]
            else:
                found = [
                    (at + k * factor, hit if condition is None else self.merge(condition, hit, 0))
                    for at, condition in found
                    for k, hit in self.cases(index)
                ]
        return found

    def cases(self, index: Any) -> list[tuple[int, Any]]:
        """The values of an index that is no plain number, each with its condition."""
        raise NotFixed("an index that depends on the data")


class Arithmetic:
    """A program with its formats: for each statement that computes, its rule and its polynomial."""

    def __init__(
        self, program: Program, formats: Sequence[Format], modes: Modes, polynomials: Mapping[str, Sequence[int]]
    ) -> None:
        self.program, self.formats, self.rules = program, formats, rules_of(program, formats, modes)
        self.polynomials = {k: polynomials[key] for k, key in polynomial_keys(program, self.rules).items()}

    def initial(self) -> Memory:
        """With the constants, and the state after a reset."""
        pairs = zip(self.program.variables, self.formats, strict=True)
        return [[*map(form.encode, variable.values)] or [0] * variable.size for variable, form in pairs] + [[0]]

    def compute(self, place: int, operands: Sequence[Any]) -> tuple[Any, Any]:
        a, b, c, *_ = *operands, 0, 0
        return compute(self.rules[place], a, b, c, self.polynomials.get(place))


def rules_of(program: Program, formats: Sequence[Format], modes: Modes) -> dict[int, Rule]:
    return {
        k: make_rule(s.op, tuple([formats[view.variable] for view in s.views]), s.numbers, modes)
        for k, s in enumerate(program.statements)
        if s.target is not None
    }


def polynomial_keys(program: Program, rules: Mapping[int, Rule]) -> dict[int, str]:
    return {k: f"{program.statements[k].op} {rule.work}" for k, rule in rules.items() if rule.work}


class FixedWalker(Walker):
    def __init__(self, arithmetic: Arithmetic, memory: Memory, most: float = math.inf) -> None:
        super().__init__(arithmetic.program, memory, most)
        self._arithmetic = arithmetic

    def apply(self, place: int, operands: list[Any]) -> Any:
        value, over = self._arithmetic.compute(place, operands)
        self.memory[-1][0] = choose(over, 1, self.memory[-1][0])
        return value

    def merge(self, condition: Any, chosen: Any, other: Any) -> Any:
        return choose(condition, chosen, other)

    def cases(self, index: Any) -> list[tuple[int, Any]]:
        return [(k, choose(index - k, 0, 1)) for k in range(index.range.low, index.range.high + 1)]
