"""`assemble` and `disassemble`: between a datapath's text and its design."""

import os
from pathlib import Path

from pydantic import ValidationError

from hwgen.api.kinds import load_function, resolve
from hwgen.api.options import claim_design
from hwgen.core.design import Design, Provenance
from hwgen.core.errors import InputError
from hwgen.core.files import PathLike, read_limited
from hwgen.core.outputs import Outputs, origin_of
from hwgen.core.record import first_problem
from hwgen.datapath import source_file
from hwgen.datapath.design import DatapathDesign
from hwgen.graph.function import Function

MAX_BYTES = 16 << 20


def assemble(source: PathLike, output: PathLike | None = None, *, overwrite: bool = False) -> DatapathDesign:
    """The design of an assembly file, which is written to `output` if that is given."""
    text = read_limited(Path(source), MAX_BYTES).decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"{source} is not UTF-8 text", "Save it as UTF-8.")
    inputs: list[PathLike] = [source]

    def load(file: str) -> Function:
        inputs.append(Path(source).parent / file)
        return load_function(inputs[-1])

    try:
        design = source_file.assemble(text, load)
    except ValueError as error:
        problem = first_problem(error) if isinstance(error, ValidationError) else error
        raise InputError(f"{source}, {problem}", "Correct it; docs/datapath.md has the grammar.") from None
    design = design.model_copy(update={"provenance": Provenance(sources=(os.fspath(source),))})
    files = Outputs([origin_of([source], design.kind)], inputs, overwrite)
    if path := claim_design(files, output):
        files.save(path, design)
    return design


def disassemble(design: Design | PathLike) -> str:
    """Text that assembles to the same machine and program."""
    if not isinstance(design := resolve(design)[0], DatapathDesign):
        raise InputError(f"A design of kind {design.kind} has no program", "Pass one from `hwgen codesign`.")
    return source_file.disassemble(design)
