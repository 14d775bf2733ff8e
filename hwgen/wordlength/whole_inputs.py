"""Which inputs are integers. Samples that happen to be whole do not make one so."""

import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from inspect import Parameter
from typing import Any

import numpy as np

from hwgen.core.user_code import signature_of

FINE_STEPS = 100
"""Samples that span so many steps of their grid are taken for a converter's, which has nothing in between."""
_PROBES = 8
_FINEST_GRID = 2.0**-8
_CLEARANCE = 1 / 16
"""Of a step. A new value keeps so far from the grid, so that a test such as `mode == 1` needs only a few bits."""


def declared_whole(parameter: Parameter) -> bool | None:
    """What the function's own signature says, if it says anything."""
    annotation = "" if parameter.annotation is parameter.empty else str(parameter.annotation)
    if "float" in annotation:
        return False
    if annotation.strip("'\"") in ("int", "bool"):
        return True
    if isinstance(parameter.default, float):
        return False
    return None


def whole_inputs(function: Callable[..., Any], columns: Mapping[str, Any], states: Mapping[str, Any]) -> list[str]:
    """Among those whose samples are whole: the declared ones, those of an integer type, and those that must be whole.

    Each column is by execution and call.
    """
    parameters = signature_of(function).parameters
    candidates = [name for name, values in columns.items() if not (values % 1).any()]

    def runs(execution: int, fractional: str | None) -> bool:
        arguments = {name: np.array(start, float) if np.ndim(start) else float(start) for name, start in states.items()}
        for name, values in columns.items():
            value = values[execution, 0].astype(int if name in candidates else float)
            if name == fractional:
                value = value + np.where(value < values.max(), 0.25, -0.25)
            arguments[name] = value if np.ndim(value) else value.item()
        try:
            with redirect_stdout(sys.stderr), np.errstate(all="ignore"):
                return function(**arguments) is not None
        except Exception:
            return False

    def is_whole(name: str) -> bool:
        declared = declared_whole(parameters[name])
        if declared or (declared is None and columns[name].dtype.kind != "f"):
            return True
        probes = np.linspace(0, len(columns[name]) - 1, _PROBES).astype(int)
        return any(not runs(execution, name) and runs(execution, None) for execution in probes)

    return list(filter(is_whole, candidates))


def off_grid(values: Any, rng: np.random.Generator) -> Any:
    """A real input's samples, with half of the executions moved between the steps if they all lie on a coarse grid.

    Trained only on 1.0, 2.0 and 3.0, a design would have no bits for 1.4. Each element keeps to the range that it had.
    """
    step = 1.0
    while (values % step).any():
        step /= 2
        if step < _FINEST_GRID:
            return values
    if step < 1 and np.ptp(values) >= FINE_STEPS * step:
        return values
    moves = step * rng.uniform(_CLEARANCE, 0.5, values.shape) * rng.choice([-1, 1], values.shape)
    moves[::2] = 0
    low, high = values.min(axis=(0, 1)), values.max(axis=(0, 1))
    inside = (low <= values + moves) & (values + moves <= high)
    return np.clip(np.where(inside, values + moves, values - moves), low, high)
