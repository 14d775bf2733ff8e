"""Scores populations of networks on a plant, on several threads."""

from concurrent.futures import ThreadPoolExecutor, wait
from typing import NamedTuple, Self

import numba
import numpy as np
from numpy.typing import NDArray

from hwgen.aen.activation import EXACT_BITS
from hwgen.aen.kernel import Constants, Episodes, Lanes, compile_kernel
from hwgen.aen.network import Shape
from hwgen.aen.population import Codes, Population
from hwgen.core.ports import Port
from hwgen.core.simd import WIDTH
from hwgen.tasks.compiled import LANES, aligned_zeros, compile_plant
from hwgen.tasks.plant import Channel, Floats, Plant


def plant_ports(plant: Plant, shape: Shape) -> tuple[tuple[Port, ...], tuple[Port, ...]]:
    """Inputs and outputs whose codes span each channel's range.

    Outputs and one-sided sensors use 0..P. A sensor that can be negative uses -P..P.
    """

    def port(channel: Channel, two_sided: bool) -> Port:
        zero = (channel.low + channel.high) / 2 if two_sided else channel.low
        scale = (channel.high - zero) / shape.top
        return Port(name=channel.name, width=shape.bits, signed=True, scale=scale, offset=zero, integer=channel.integer)

    return tuple(port(c, c.low < 0) for c in plant.observations), tuple(port(c, False) for c in plant.actions)


class Outcome(NamedTuple):
    """By network and start."""

    fitness: Floats
    steps: NDArray[np.int64]


class Rollout:
    """Every episode is computed on its own, so the outcome is the same for any number of threads."""

    def __init__(self, shape: Shape, plant: Plant, jobs: int = 1) -> None:
        self._shape = shape
        self._plant = compile_plant(plant)
        table = shape.activation.table(shape.bits)
        inputs, outputs = plant_ports(plant, shape)
        narrow = shape.bits <= EXACT_BITS
        self._constants = Constants(
            shape.inputs,
            shape.genes,
            shape.molecules,
            shape.outputs,
            shape.top,
            narrow,
            table.shift,
            table.fraction_bits,
            table.guard_bits,
            table.reach,
            narrow_bases=np.array(table.bases if narrow else (), np.int32),
            bases=np.array(table.bases, np.int64),
            gradients=np.array(table.gradients, np.int64),
            input_offsets=np.array([port.offset for port in inputs]),
            input_gains=np.array([1.0 / port.unit for port in inputs]),
            output_offsets=np.array([port.offset for port in outputs]),
            output_units=np.array([port.unit for port in outputs]),
            output_rounds=np.array([port.integer for port in outputs]),
            rows=self._plant.rows,
            steps=plant.steps,
        )
        self._lanes = [self._allocate(narrow) for _ in range(jobs)]
        self._threads = ThreadPoolExecutor(jobs)

    def _allocate(self, narrow: bool) -> Lanes:
        shape, pairs = self._shape, -(-self._shape.sources // 2)

        def per_block(items: int) -> Codes:
            return aligned_zeros((LANES // WIDTH, items, WIDTH), np.int32)

        def scratch(items: int) -> Codes:
            return aligned_zeros((items, WIDTH), np.int32)

        return Lanes(
            weights=per_block(shape.processors * (pairs if narrow else shape.sources)),
            offsets=per_block(shape.processors),
            slopes=per_block(shape.processors),
            identifiers=per_block(shape.genes),
            output_proximities=per_block(shape.molecules),
            taps=per_block(shape.outputs * shape.genes),
            state=per_block(shape.genes),
            sources=scratch(2 * pairs),
            pairs=scratch(pairs),
            results=scratch(shape.processors),
            suppressed=scratch(shape.genes),
            frame=self._plant.frame(),
            episode=aligned_zeros((LANES,), np.int64),
            began=aligned_zeros((LANES,), np.int64),
            score=aligned_zeros((LANES,), np.float64),
        )

    def __call__(self, population: Population, starts: Floats) -> Outcome:
        """Run every network from every start."""
        grid = len(population.weights), len(starts)
        count = grid[0] * grid[1]
        episodes = Episodes(starts, np.zeros(count), np.zeros(count, np.int64), np.zeros(1, np.bool_))
        kernel = compile_kernel(*map(numba.typeof, (self._constants, self._lanes[0], population, episodes)))
        # A thread with less than a vector of episodes would finish no sooner.
        threads = min(len(self._lanes), -(-count // WIDTH))
        runs = []
        try:
            for k in range(threads):
                arguments = self._constants, self._lanes[k], population, episodes, k, threads, self._plant.advance
                runs.append(self._threads.submit(kernel, *arguments))
            for run in runs:
                run.result()
        finally:
            episodes.stop[0] = True
            wait(runs)
        return Outcome(episodes.fitness.reshape(grid), episodes.steps.reshape(grid))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown()
