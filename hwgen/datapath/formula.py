"""What a program without branches computes, as formulas on codes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from hwgen.datapath.machine import Control, Machine, Program, Result, Source, Use
from hwgen.datapath.storage import Input, Literal, Output

_LONGEST = 200
"""Microinstructions."""


@dataclass(frozen=True, eq=False)
class _Term:
    template: str
    parts: tuple[_Term, ...] = ()


def formulas(machine: Machine, program: Program, inputs: Sequence[str], outputs: Sequence[str]) -> list[str]:
    """A term that is needed twice gets a line of its own. Empty for a program with branches, memory or indexing."""
    units, zero = machine.units, _Term("0")
    registers, results = [zero] * len(machine.registers), dict[int, tuple[_Term, ...]]()
    taken, given = Counter[int](), list[_Term]()

    def read(source: Source, use: Use) -> _Term:
        if isinstance(source, Result):
            return results[source.module][source.which]
        return _Term(str(use.constant)) if source is None else registers[source.number]

    def named(place: int) -> _Term:
        return _Term(inputs[place]) if 0 <= place < len(inputs) else zero

    for count, micro in enumerate(program):
        if micro.control not in (Control.NEXT, Control.HALT) or count == _LONGEST:
            return []
        after = list(registers)
        for use in micro.uses:
            unit, operands = units[use.module], tuple(read(source, use) for source in use.operands)
            operation = unit.operations[use.op]
            if isinstance(unit, Input) and use.operands in ((), (None,)):
                values: tuple[_Term, ...] = (named(use.constant if use.op else taken[use.module] % len(inputs)),)
                taken[use.module] += not use.op
            elif isinstance(unit, Literal):
                values = named(unit.index), _Term(f"~{named(unit.index).template}")
            elif isinstance(unit, Output) and not use.op:
                values, given = (), given + list(operands)
            elif unit.state_words:
                return []
            else:
                call = f"{operation.name}({', '.join(f'{{{k}}}' for k in range(len(operands)))})"
                template = operation.formula or call
                scaled = {"({0} * {1})": "({0} * {1} >> %d)", "({0} / {1})": "(({0} << %d) / {1})"}
                template = scaled[template] % machine.frac if machine.frac and template in scaled else template
                values = _Term(template, operands), _Term(f"{call}[1]", operands)
            results[use.module] = values
            for target, value in zip(use.targets, values, strict=False):
                if target is not None:
                    width = machine.registers[target]
                    after[target] = (
                        value if width == machine.word else _Term(f"wrap{width}({{0}})", (value,)) if width else zero
                    )
        registers = after
        if micro.control == Control.HALT or len(given) == len(outputs):
            break
    return _render(dict(zip(outputs, given + [zero] * len(outputs), strict=False)))


def _render(wanted: dict[str, _Term]) -> list[str]:
    needs, waiting = Counter[_Term](), list(wanted.values())
    while waiting:
        needs[term := waiting.pop()] += 1
        waiting += term.parts if needs[term] == 1 else ()
    lines, names = list[str](), dict[_Term, str]()

    def text(term: _Term) -> str:
        if term not in names:
            names[term] = term.template.format(*map(text, term.parts))
            if term.parts and needs[term] > 1:
                lines.append(f"t{len(lines)} = {names[term]}")
                names[term] = f"t{len(lines) - 1}"
        return names[term]

    try:
        ends = [f"{name} = {text(term)}" for name, term in wanted.items()]
    except RecursionError:
        return []
    return lines + ends
