"""Options that several verbs take."""

import inspect
import json
import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hwgen.core.design import Design
from hwgen.core.errors import require_choice
from hwgen.core.files import PathLike, as_path
from hwgen.core.outputs import Outputs, Sort, origin_of

if TYPE_CHECKING:
    from hwgen.tasks.task import Task

type TaskLike = Task | PathLike | Sequence[PathLike]
"""A task, its name, or the files of a log."""
_NO_EFFECT = "repeats", "jobs", "cluster", "resume", "overwrite", "progress"


def wants_bus(bus: str) -> bool:
    require_choice("bus", bus, ("none", "axi-lite"))
    return bus == "axi-lite"


def claim_design(outputs: Outputs, path: PathLike | None) -> Path | None:
    """Where a front end is to write its design, if anywhere."""
    if path is None:
        return None
    outputs.claim(as_path(path), Sort.DESIGN)
    return as_path(path)


def origins_of(design: Design, given: Design | PathLike) -> list[str]:
    """What the back end's results come from: the design's own task or source file, and the design file."""
    own = [origin_of(design.provenance.sources, design.kind)] if design.provenance.sources else []
    if isinstance(given, Design):
        return own or [design.provenance.task or design.kind]
    return [origin_of([given]), *own]


def command_line(signature: inspect.Signature, verb: str, subject: str, given: Mapping[str, Any]) -> str:
    """The command that equals a call, with the keyword options that were changed and that the result depends on."""
    words = ["hwgen", verb, subject]
    for name, parameter in signature.parameters.items():
        value, option = given[name], "--" + {"ranges": "range", "formats": "format"}.get(name, name).replace("_", "-")
        if (
            parameter.kind != parameter.KEYWORD_ONLY
            or name in _NO_EFFECT
            or value is None
            or value is parameter.default
        ):
            continue
        if isinstance(value, bool):
            words.append(option if value else f"--no-{option[2:]}")
        elif isinstance(value, Mapping) and name == "inputs":
            words += [option, "..."]  # They are the user's data.
        elif isinstance(value, Mapping):
            words += [word for key, item in value.items() for word in (option, f"{key}={_text(item, name)}")]
        elif _text(value, name) != str(parameter.default):
            words += [option, _text(value, name)]
    return shlex.join(words)


def _text(value: Any, option: str) -> str:
    if option == "state":
        return json.dumps(value, separators=(",", ":"), default=lambda array: array.tolist())
    if isinstance(value, list | tuple):
        return ("," if all(isinstance(item, str) for item in value) else ":").join(map(str, value))
    return str(value) if isinstance(value, str | int | float | os.PathLike) else getattr(value, "__name__", "...")
