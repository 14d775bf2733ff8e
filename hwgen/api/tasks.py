"""The built-in tasks."""

from hwgen.core.design import Design
from hwgen.core.errors import require_choice
from hwgen.tasks.pendulum import PENDULUM
from hwgen.tasks.plant import Plant

_TASKS = {plant.name: plant for plant in (PENDULUM,)}


def find_task(task: str | Plant) -> Plant:
    if isinstance(task, Plant):
        return task
    require_choice("task", task, _TASKS)
    return _TASKS[task]


def drives(design: Design, plant: Plant) -> bool:
    """Whether the design has a value for each of the plant's sensors and actuators."""
    sizes = (sum(port.size for port in ports if not port.flag) for ports in (design.inputs, design.outputs))
    return tuple(sizes) == (len(plant.observations), len(plant.actions))


def task_of(design: Design) -> Plant | None:
    """The built-in plant that the design was made for. A design file can never bring in a user's code."""
    plant = _TASKS.get(design.provenance.task or "")
    return plant if plant and drives(design, plant) else None
