"""`report`: one page about a design, for a review."""

import html
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hwgen.api.kinds import resolve
from hwgen.api.options import TaskLike, origins_of
from hwgen.core.design import Design
from hwgen.core.files import BUILD, PathLike, as_path
from hwgen.core.outputs import Outputs, Sort
from hwgen.core.progress import SILENT, Progress
from hwgen.flow import evidence
from hwgen.reporting.page import render
from hwgen.reporting.sections import Section, progress_sections


@dataclass(frozen=True)
class Reported:
    report: Path
    verified: bool | None
    """Whether every check on record passed; None if there is none."""


def _own_sections(design: Any, path: Path | None, task: TaskLike | None) -> list[Section]:
    """Each kind's code is imported only for that kind."""
    match design.kind:
        case "aen":
            from hwgen.api.run import run
            from hwgen.api.tasks import task_for
            from hwgen.reporting.network import network_sections

            found = task_for(design, task)
            return network_sections(design, found, run(design, task=found).episode if found else None)
        case "datapath":
            from hwgen.reporting.datapath import datapath_sections

            return datapath_sections(design, path)
        case "approx" | "quantized":
            from hwgen.reporting.numerics import algorithm_sections, approximator_sections

            return approximator_sections(design) if design.kind == "approx" else algorithm_sections(design, path)
    return []


def _page(design: Design, name: str, sections: list[Section]) -> str:
    found = {verb: evidence.recorded(design, verb) for verb in ("verify", "synth", "build")}
    return render(design, name, sections + progress_sections(design), found)


def notebook_view(design: Design) -> str:
    """In a frame, so that its styles and its script keep to themselves. It runs no tool."""
    page = html.escape(_page(*resolve(design), _own_sections(design, None, None)))
    return f'<iframe sandbox="allow-scripts" srcdoc="{page}" style="width: 100%; height: 640px; border: 0"></iframe>'


def report(
    design: Design | PathLike,
    output: PathLike | None = None,
    *,
    task: TaskLike | None = None,
    synth: str | None = None,
    board: PathLike | None = None,
    measure: bool = True,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> Reported:
    """Write the page to `output`, by default `build/NAME.html`. It shows what has been measured of this very design.

    With `measure`, it is first verified and synthesised if it has not been. `synth` and `board` add to that.
    """
    source, (found, name) = None if isinstance(design, Design) else Path(design), resolve(design)
    path = as_path(output) if output else BUILD / f"{name}.html"
    files = Outputs(origins_of(found, design), [design, task, board], overwrite)
    files.claim(path, Sort.REPORT)
    with progress.stage("Drawing"):
        sections = _own_sections(found, source, task)
    if board is not None:
        from hwgen.api.target import find_target

        find_target(found, board, None).build(progress)
    if synth or (measure and not evidence.recorded(found, "synth") + evidence.recorded(found, "build")):
        from hwgen.api.info import info

        info(found, synth=synth or getattr(found, "target", "ecp5"), progress=progress)
    if measure and not evidence.recorded(found, "verify"):
        from hwgen.api.verify import verify

        verify(found, task=task, progress=progress)
    files.write(path, Sort.REPORT, _page(found, name, sections).encode(errors="replace"))
    checks = evidence.recorded(found, "verify")
    return Reported(path, not any(check["mismatch"] for check in checks) if checks else None)
