"""An assembly file: lines that begin with a dot declare the machine and its ports, and the rest are its program."""

import base64
import re
import zlib
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from hwgen.core.design_file import MAX_BYTES
from hwgen.core.errors import InputError
from hwgen.core.formats import port_of
from hwgen.core.ports import Port
from hwgen.core.record import first_problem
from hwgen.datapath.assembly import AssemblyError, parse_program
from hwgen.datapath.design import DatapathDesign
from hwgen.datapath.function import Approximator
from hwgen.datapath.machine import MAX_DEPTH, MAX_WORD, Machine
from hwgen.datapath.module import KINDS
from hwgen.graph.function import Function

Loader = Callable[[str], Function]
_NUMBERS = {"word": "word", "frac": "frac", "depth": "depth", "time": "time_limit"}


def _packed(function: Function) -> str:
    return base64.b64encode(zlib.compress(function.model_dump_json().encode(), 9)).decode()


def _unpacked(text: str) -> Function:
    try:
        return Function.model_validate_json(zlib.decompressobj().decompress(base64.b64decode(text), MAX_BYTES))
    except ValueError, zlib.error:
        raise ValueError("a function needs file=DESIGN.json, or the text that `hwgen disassemble` wrote") from None


def _declare(words: list[str], fields: dict[str, Any], ports: dict[str, list[Port]], load: Loader) -> None:
    match [words[0][1:].lower(), *words[1:]]:
        case [name, value] if name in _NUMBERS and value.isdecimal():
            Machine.model_validate(
                {"word": MAX_WORD, "modules": {"out": {"kind": "output"}}, _NUMBERS[name]: int(value)}
            )
            fields[_NUMBERS[name]] = int(value)
        case ["registers", *widths] if all(width.isdecimal() for width in widths):
            fields["registers"] = [*fields.get("registers", ()), *map(int, widths)]
        case [side, name, form] if side in ports and (match := re.fullmatch(r"(\w+)((?:\[\d+\])*)", name)):
            ports[side].append(port_of(match[1], form, tuple(map(int, re.findall(r"\d+", match[2])))))
        case ["module", name, "function", *rest] if rest and name.lower() not in map(str.lower, fields["modules"]):
            given = " ".join(rest)
            function = load(given.removeprefix("file=")) if given.startswith("file=") else _unpacked(given)
            fields["modules"][name] = Approximator(function=function)
        case ["module", name, kind, *settings] if all("=" in setting for setting in settings):
            if kind.lower() not in KINDS:
                raise ValueError(f"there is no module of kind {kind!r}; there are {', '.join(KINDS)}")
            if name.lower() in map(str.lower, fields["modules"]):
                raise ValueError(f"two modules are named {name}")
            fields["modules"][name] = KINDS[kind.lower()].model_validate(dict(s.split("=", 1) for s in settings))
        case _:
            forms = (
                ".word N, .frac N, .time N, .depth N, .registers N..., .input NAME FORMAT, .output, .module NAME KIND"
            )
            raise ValueError(f"it is none of {forms}")


def assemble(text: str, load: Loader) -> DatapathDesign:
    """Raises `ValueError`, which names the line wherever one is at fault."""
    fields: dict[str, Any] = {"modules": {}}
    ports: dict[str, list[Port]] = {"input": [], "output": []}
    lines = []
    for number, line in enumerate(text.splitlines(), 1):
        if not (plain := re.split("[;#]", line, maxsplit=1)[0].strip()).startswith("."):
            lines.append((number, line))
            continue
        try:
            _declare(plain.replace(",", " ").split(), fields, ports, load)
        except (ValueError, InputError) as error:
            problem = first_problem(error) if isinstance(error, ValidationError) else str(error)
            raise AssemblyError(number, problem) from None
    program = parse_program(machine := Machine.model_validate({"depth": MAX_DEPTH} | fields), lines)
    return DatapathDesign.of(machine, program, ports["input"], ports["output"], fit_depth="depth" not in fields)


def disassemble(design: DatapathDesign) -> str:
    machine = design.machine
    lines = [f".{name} {getattr(machine, field)}" for name, field in _NUMBERS.items()]
    for side, ports in (("input", design.inputs), ("output", design.outputs[:-1])):
        lines += [f".{side} {port.name}{''.join(f'[{size}]' for size in port.shape)} {port.format}" for port in ports]
    lines += [f".registers {' '.join(map(str, machine.registers))}"] * bool(machine.registers)
    for name, module in machine.modules.items():
        settings = (_packed(value) if isinstance(value, Function) else f"{key}={value}" for key, value in module)
        lines.append(" ".join([".module", name, module.kind, *settings]))
    return "\n".join([*lines, "", *design.listing]) + "\n"
