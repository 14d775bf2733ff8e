"""Tasks by name."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from hwgen.api.options import TaskLike
from hwgen.core.columns import column_names
from hwgen.core.design import Design
from hwgen.core.errors import HwgenError, InputError, require_choice, require_range
from hwgen.core.ports import aliases, own_labels
from hwgen.core.recording import Markers, read_recording
from hwgen.core.table import Sheet, is_table
from hwgen.core.user_code import import_named, is_python
from hwgen.tasks.carts import carts
from hwgen.tasks.log import Log
from hwgen.tasks.pendulum import PENDULUM
from hwgen.tasks.plant import Plant
from hwgen.tasks.task import Task

_BUILT_IN = {plant.name: plant for plant in (PENDULUM, carts(3), carts(5))}
Columns = str | Sequence[str] | None


class LogOptions(NamedTuple):
    """How the CSV files of a task are to be read."""

    inputs: Columns = None
    outputs: Columns = None
    classify: bool = False
    time_column: str | None = None
    episode_column: str | None = None
    period: float | None = None


_PLAIN = LogOptions()


def task_names(task: TaskLike | None) -> list[str]:
    """As they would be typed: one name, or a log's files."""
    if task is None:
        return []
    if isinstance(task, Task):
        return [task.name]
    return [os.fspath(task)] if isinstance(task, str | os.PathLike) else [os.fspath(file) for file in task]


def _read_log(files: Sequence[str], options: LogOptions, design: Design | None = None) -> Log:
    """With a design, the columns are by default those that it was made from."""
    inputs, outputs = column_names(options.inputs), column_names(options.outputs)
    like = [port for port in design.outputs if not port.flag] if design else []
    known: dict[str, str] = {}
    if design:
        known = aliases([*design.inputs, *like])
        inputs, outputs = inputs or own_labels(design.inputs), outputs or own_labels(like)
        if (len(inputs), len(outputs)) != (len(own_labels(design.inputs)), len(like)):
            raise InputError(f"The design's ports do not suit the task {files[0]}", "Name one column for each port.")
    if not inputs or not outputs:
        raise InputError(f"Which columns of {files[0]} are to be used?", "Name them, as in --inputs a,b --outputs y.")
    if len({Path(file).resolve() for file in files}) < len(files):
        raise InputError("A file is named twice, so rows that are held out would also be learnt", "Name each one once.")
    sheets = (Sheet(Path(file), inputs + outputs, known) for file in files)
    log = read_recording(sheets, inputs + outputs, Markers(options.time_column, options.episode_column))
    if options.period is not None:
        require_range("period", options.period, 1e-12, 1e9)
        log = replace(log, period=options.period)
    return Log(log, inputs, outputs, options.classify, like)


def _is_log(task: TaskLike) -> bool:
    names = task_names(task)
    return not isinstance(task, Task) and bool(names) and all(map(is_table, names))


def find_task(task: TaskLike, options: LogOptions = _PLAIN) -> Task:
    if isinstance(task, Task):
        return task
    names = task_names(task)
    if _is_log(task):
        return _read_log(names, options)
    if len(names) != 1:
        raise InputError(f"{len(names)} tasks are given", "Give one, or several CSV files of one log.")
    if stray := [option for option, value in options._asdict().items() if value]:
        raise InputError(f"--{stray[0].replace('_', '-')} is for a CSV file", "Leave it out.")
    (name,) = names
    if name.startswith("gym:"):
        from hwgen.tasks.gym import Gym

        return Gym(name.removeprefix("gym:"))
    if is_python(name):
        return import_named(name, Plant)
    require_choice("task", name, [*_BUILT_IN, "gym:ENV_ID", "FILE.py:NAME", "FILE.csv"])
    return _BUILT_IN[name]


def drives(design: Design, task: Task) -> bool:
    """Whether the design has a value for each of the task's sensors and actuators."""
    sizes = (sum(port.size for port in ports if not port.flag) for ports in (design.inputs, design.outputs))
    return tuple(sizes) == (len(task.observations), len(task.actions))


def task_for(design: Design, task: TaskLike | None, options: LogOptions = _PLAIN) -> Task | None:
    """The task that the user names, or else the one that the design was made for."""
    if task is None:
        return task_of(design)
    found = _read_log(task_names(task), options, design) if _is_log(task) else find_task(task, options)
    if not drives(design, found):
        raise InputError(f"The design's ports do not suit the task {found.name}", "Give the task it was made for.")
    return found


def task_of(design: Design) -> Task | None:
    """Only one of ours, or of Gymnasium's own. A design file can never bring in a user's code."""
    name, task = design.provenance.task or "", None
    if name in _BUILT_IN or (re.fullmatch(r"gym:[\w-]+", name) and _comes_with_gymnasium(name[4:])):
        with suppress(HwgenError):
            task = find_task(name)
    return task if task and drives(design, task) else None


def _comes_with_gymnasium(identifier: str) -> bool:
    import gymnasium

    entry = getattr(gymnasium.registry.get(identifier), "entry_point", None)
    return isinstance(entry, str) and entry.startswith("gymnasium.envs.")
