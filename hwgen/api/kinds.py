"""The kinds of design, each imported only when a file needs it."""

import pkgutil
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import ValidationError

from hwgen.core import design_file
from hwgen.core.design import Design
from hwgen.core.errors import InputError
from hwgen.core.files import PathLike
from hwgen.core.record import first_problem

if TYPE_CHECKING:
    from hwgen.graph.function import Function

_KINDS: dict[str, str | type[Design]] = {
    "aen": "hwgen.aen.design:NetworkDesign",
    "approx": "hwgen.approximator.design:ApproxDesign",
    "quantized": "hwgen.wordlength.design:QuantizedDesign",
    "datapath": "hwgen.datapath.design:DatapathDesign",
}


def register_kind(kind: type[Design]) -> None:
    """Let `load` read files of your own kind of design."""
    _KINDS[kind.kind] = kind


def load(path: PathLike) -> Design:
    """Read a design file. This never runs code from it."""
    name, fields = design_file.read(Path(path))
    if (kind := _KINDS.get(name)) is None:
        raise InputError(
            f"{path} holds a design of unknown kind {name!r}", f"Upgrade hwgen; this one knows: {', '.join(_KINDS)}."
        )
    model: type[Design] = pkgutil.resolve_name(kind) if isinstance(kind, str) else kind
    try:
        return model.model_validate(fields)
    except (ValidationError, InputError) as error:
        cause = first_problem(error) if isinstance(error, ValidationError) else error.cause
        raise InputError(f"{path} is not a valid design: {cause}", design_file.RESTORE) from None


def load_function(design: Design | PathLike) -> Function:
    """An approximator's circuit, for another design to embed."""
    from hwgen.approximator.design import ApproxDesign

    if not isinstance(found := resolve(design)[0], ApproxDesign):
        raise InputError(f"A design of kind {found.kind} is not an approximator", "Pass one from `hwgen approx`.")
    return found.circuit


def resolve(design: Design | PathLike) -> tuple[Design, str]:
    """A design given either way, with a name for its outputs: its file's, or else its task or kind."""
    from hwgen.core.names import name_from

    if isinstance(design, Design):
        return design, name_from(design.provenance.task or design.kind)
    return load(design), Path(design).stem
