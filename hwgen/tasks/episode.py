"""One episode of a task under any controller, on the same compiled code that the search uses."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from hwgen.core.design import Design
from hwgen.core.errors import HwgenError
from hwgen.core.runner import Policy
from hwgen.tasks.compiled import compile_task, open_session
from hwgen.tasks.task import RESTART, Floats, Task

Controller = Callable[[Sequence[float]], Sequence[float]]


@dataclass(frozen=True)
class Episode:
    """One row a step: the observation, the action, and the state that it led to."""

    fitness: float
    states: Floats
    actions: Floats
    observations: Floats


class Team:
    """One controller for each agent of a task."""

    def __init__(self, controllers: Sequence[Controller]) -> None:
        self._controllers = controllers

    def __call__(self, observation: Sequence[float]) -> list[float]:
        size = len(observation) // len(self._controllers)
        return [x for k, agent in enumerate(self._controllers) for x in agent(observation[k * size : (k + 1) * size])]

    def reset(self) -> None:
        for agent in self._controllers:
            if isinstance(agent, Policy):
                agent.reset()


class Player:
    """Compiles once, for any number of episodes."""

    def __init__(self, task: Task) -> None:
        self._task, self._advance = task, compile_task(task)

    def controller(self, design: Design, first: Controller) -> Team:
        """A core has the state of one agent, so any others run on the golden model."""
        return Team([first, *(Policy(design, design.model()) for _ in range(self._task.agents - 1))])

    def __call__(self, policy: Controller, start: Floats, length: int | None = None) -> Episode:
        task, rows, history = self._task, self._task.rows, list[Floats]()
        with closing(open_session(task)) as session:
            lane = session.frame[:, 0]
            lane[: len(start)] = start

            def explained(error: Exception | None) -> HwgenError:
                taken = iter(
                    [row[rows.action : rows.observation] for row in history] + [lane[rows.action : rows.observation]]
                )
                return task.explain(error, np.array(start), lambda _: next(taken))

            def advance(lanes: int, fresh: int) -> None:
                try:
                    self._advance(session.frame, lanes, fresh)
                except Exception as error:
                    raise explained(error) from None
                if lane[rows.finished]:
                    session.check()

            advance(0, 0)
            while len(history) < (length or task.steps) and not lane[rows.finished]:
                if not np.isfinite((observation := lane[rows.observation : rows.reward].copy()).sum()):
                    raise explained(None)
                lane[rows.action : rows.observation] = policy(observation.tolist())
                advance(1, -1)
                if lane[rows.finished] == RESTART:
                    lane[rows.finished] = 0.0
                    if isinstance(policy, Team | Policy):
                        policy.reset()
                history.append(np.concatenate([lane[: rows.observation], observation]))
            if not np.isfinite(lane[rows.reward]) or np.isnan(lane[: rows.action]).any():
                raise explained(None)
        table, fitness = np.array(history), float(task.fitness(lane[rows.reward], np.array(start)))
        parts = table[:, : len(task.states)], table[:, rows.action : rows.observation], table[:, rows.observation :]
        return Episode(fitness, *parts)


def run_episode(task: Task, policy: Controller, start: Floats) -> Episode:
    return Player(task)(policy, start)
