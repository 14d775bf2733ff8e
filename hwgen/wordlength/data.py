"""Training data, read or drawn from ranges, as three sets that share no execution."""

import inspect
import math
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hwgen.core.errors import InputError
from hwgen.core.user_code import signature_of
from hwgen.search.seeds import Stream, random_stream
from hwgen.wordlength.sources import Source, read_source, require_room, usual_executions
from hwgen.wordlength.whole_inputs import declared_whole, off_grid, whole_inputs

RUN_STEPS = 100
"""Of the runs that are made from ranges, or cut from one long recording."""


class Data(NamedTuple):
    shapes: dict[str, tuple[int, ...]]
    whole: list[str]
    """The inputs that are whole numbers."""
    sets: tuple[Any, ...]
    """For training, validation and the report. Each is by execution, call and value."""
    unused: tuple[str, ...] = ()
    """The source's columns or arrays that name no argument."""

    @property
    def flags(self) -> list[str]:
        """The whole inputs that are only ever 0 or 1."""
        names = np.repeat(list(self.shapes), [math.prod(shape) for shape in self.shapes.values()])
        return [
            name for name in self.whole if all(np.isin(rows[..., names == name], (0, 1)).all() for rows in self.sets)
        ]


def _sampled(
    rng: np.random.Generator, span: tuple[float, float], shape: tuple[int, ...], whole: bool, stateful: bool
) -> Any:
    """Uniform. A stateful function's runs hold each value for 1, 3, 10 or 30 steps, so that slow responses show too."""
    require_room(int(np.prod(shape)))
    values = (
        np.floor(rng.uniform(np.ceil(span[0]), np.floor(span[1]) + 1, shape)) if whole else rng.uniform(*span, shape)
    )
    holds = rng.choice([1, 3, 10, 30], (shape[0], 1)) if stateful else 1
    return values[np.arange(shape[0])[:, None], np.arange(shape[1]) // holds]


def _cut(recordings: Sequence[slice]) -> Any:
    """The rows of runs of one length, by run and step. None of them crosses from one recording into the next."""
    lengths = [recording.stop - recording.start for recording in recordings]
    steps = min(RUN_STEPS, max(sum(lengths) // 12, 1), int(np.median(lengths)))
    firsts = [first for recording in recordings for first in range(recording.start, recording.stop - steps + 1, steps)]
    return np.array(firsts)[:, None] + np.arange(steps)


def gather(
    function: Callable[..., Any],
    source: Any,
    ranges: Mapping[str, tuple[float, float]],
    states: Mapping[str, Any],
    executions: int | None,
    seed: int,
    pinned: Collection[str] = (),
) -> Data:
    """The name of a range may have a shape, as in `a[3,3]`. The user has chosen the formats of the `pinned` inputs."""
    parameters, spans = signature_of(function).parameters, {key.partition("[")[0]: key for key in ranges}
    for name in (*spans, *states):
        if name not in parameters or (name in spans and name in states):
            raise InputError(
                f"{name} is not an argument of {function.__name__}, or has a range and is a state",
                f"Its arguments are: {', '.join(parameters)}.",
            )
    order = [name for name in parameters if name not in states]
    names = [name for name in order if parameters[name].default is inspect.Parameter.empty and name not in spans]
    place, rng = (
        str(source) if isinstance(source, str | os.PathLike) else "the inputs",
        random_stream(seed, Stream.HOLDOUT),
    )
    if source is None and (names or not spans):
        raise InputError(
            f"There is no data for {', '.join(names) or function.__name__}",
            f"Give --inputs FILE, or --range {(names or ['NAME'])[0]}=LOW:HIGH.",
        )
    found = Source({}) if source is None else read_source(source, place, names, order, bool(states), executions, seed)
    columns = found.columns
    recorded = bool(states) and (found.runs is not None or any(values.ndim == 1 for values in columns.values()))
    lead = 1 + (bool(states) and not recorded)
    if len(counts := {values.shape[:lead] for values in columns.values()}) > 1:
        sizes = ", ".join(f"{name} {values.shape[:lead]}" for name, values in columns.items())
        raise InputError(
            f"In {place}, the arguments have different numbers of executions: {sizes}",
            "Put the executions on the first axis.",
        )
    if recorded:
        rows = _cut(found.runs or [slice(0, counts.pop()[0])])
        columns = {name: values[rows] for name, values in columns.items()}
    elif not states:
        columns = {name: values[:, None] for name, values in columns.items()}
    shapes = {
        name: tuple(int(size) for size in key.partition("[")[2].strip("]").split(",") if size.strip().isdecimal())
        for name, key in spans.items()
    }
    calls, size = RUN_STEPS if states else 1, sum(int(np.prod(shape)) for shape in shapes.values())
    count, calls = (
        next(iter(columns.values())).shape[:2]
        if columns
        else (3 * (executions or usual_executions(size * calls)), calls)
    )
    if count < 6:
        raise InputError(f"There are only {count} executions in {place}", "Give at least 6, and better some hundreds.")
    given = list(columns)
    for name in (name for name in spans if name not in given):
        counted = bool(declared_whole(parameters[name]))
        columns[name] = _sampled(rng, ranges[spans[name]], (count, calls, *shapes[name]), counted, bool(states))
    whole = whole_inputs(function, columns, states)
    for name in (name for name in given if name not in whole and name not in pinned):
        columns[name] = off_grid(columns[name], random_stream(seed, Stream.TRIALS, order.index(name)))
    for name, key in spans.items():
        if columns[name].min() < ranges[key][0] or columns[name].max() > ranges[key][1]:
            raise InputError(f"In {place}, {name} leaves its --range", "Widen the range.")
    columns = {name: columns[name] for name in order if name in columns}
    flat = np.concatenate([values.reshape(count, calls, -1) for values in columns.values()], axis=2, dtype=float)
    sets = np.array_split(flat[rng.permutation(count)][: 3 * (executions or count)], 3)
    return Data({name: values.shape[2:] for name, values in columns.items()}, whole, tuple(sets), found.unused)
