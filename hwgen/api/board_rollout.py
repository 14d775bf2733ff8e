"""Hardware in the loop: candidates scored on a board."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from hwgen.aen.interface import Interface
from hwgen.aen.network import Network, Shape
from hwgen.aen.population import Encoding, Population
from hwgen.aen.rollout import Outcome
from hwgen.core.design import Design
from hwgen.core.errors import RejectedError
from hwgen.core.progress import Progress, Stage
from hwgen.core.runner import Policy
from hwgen.flow.lockstep import Lockstep, MismatchFound
from hwgen.tasks.episode import Player
from hwgen.tasks.task import Floats, Task


class BoardRollout:
    """Gives what the kernel gives. A board that differs from the golden model ends the search."""

    def __init__(self, board: Lockstep, interface: Interface, shape: Shape, task: Task) -> None:
        self._board, self._interface, self._shape, self._play = board, interface, shape, Player(task)

    def load(self, network: Network) -> Design:
        self._board.load(design := self._interface.design(network))
        return design

    def __call__(self, population: Population, starts: Floats, length: int | None) -> Outcome:
        grid = len(population.weights), len(starts)
        outcome = Outcome(np.zeros(grid), np.zeros(grid, np.int64))
        for k in range(grid[0]):
            design = self.load(population.network(self._shape, k))
            for j, start in enumerate(starts):
                try:
                    with self._board.run("latest"):
                        team = self._play.controller(design, Policy(design, self._board))
                        episode = self._play(team, start, length)
                except MismatchFound as found:
                    raise RejectedError(str(found), "Check the board with `hwgen flash --force`.") from None
                outcome.fitness[k, j], outcome.steps[k, j] = episode.fitness, len(episode.actions)
        return outcome


@contextmanager
def board_rollout(
    port: str, interface: Interface, shape: Shape, task: Task, progress: Progress
) -> Iterator[BoardRollout]:
    """The board must hold a programmable core of this shape."""
    from hwgen.api.connect import open_target
    from hwgen.api.target import Target

    encoding = Encoding(shape)
    blank = interface.design(encoding.decode(np.full((1, encoding.size), 0.5)).network(shape, 0))
    with open_target(Target(blank, None, None), port, None, progress) as board:
        yield BoardRollout(Lockstep(board, blank, "on the board", Stage()), interface, shape, task)
