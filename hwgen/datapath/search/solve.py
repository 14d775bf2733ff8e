"""The default search's first half: restarts of the annealer, for one output after another."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from hwgen.core.jit import run_compiled
from hwgen.datapath.problem import Problem
from hwgen.datapath.search import genome as g
from hwgen.datapath.search.anneal import Chain, anneal
from hwgen.datapath.search.decode import make_decoded
from hwgen.datapath.search.edits import length_of
from hwgen.datapath.search.space import Space
from hwgen.search.seeds import Stream, random_stream

RESTART = 20_000
"""The evaluations of the shortest restart."""
_NUMERIC, _BITWISE, _BRANCHING = (
    ((0.12, 0.03), (0.08, 0.04), (0.1, 0.08)),
    ((0.03, 0.005),),
    ((0.15, 0.15), (0.1, 0.12)),
)
"""The temperature and the price of a row, for restarts in turn."""
_LEARNT_CASES = 16
_QUEUED = 8
"""Restarts for each thread, so that none waits while another runs a long one."""


class Attempt(NamedTuple):
    evaluations: int
    loss: float
    """-1 if it is a solution."""
    genome: Any


def _luby(k: int) -> int:
    """1, 1, 2, 1, 1, 2, 4, ...: within a small factor of the best length, whatever that is."""
    bits = (k + 1).bit_length()
    return 1 << bits - 1 if k + 2 == 1 << bits else _luby(k + 1 - (1 << bits - 1))


def output_groups(problem: Problem) -> list[list[int]]:
    """Without branches, programs for single outputs can simply follow one another."""
    columns = list(range(problem.train.outputs.shape[1]))
    return [columns] if problem.limits.branches else [[column] for column in columns]


class Solver:
    def __init__(self, problem: Problem, columns: list[int], seed: int) -> None:
        limits = problem.limits
        self.space = Space(problem, columns, limits.instructions * (limits.microinstructions or 3), 1, lean=True)
        self._problem, self._seed, self._part, s = problem, seed, columns[0], self.space.spec
        self._start, rows = self.space.blank(), iter(range(s.rows))

        def write(module: int, operands: tuple[int, ...], target: int) -> None:
            row = next(rows)
            self._start[row * g.row_size(s) + g.MASK], slot = 1 << module, g.slot_at(s, row, module)
            self._start[slot + g.OP], self._start[slot + g.TARGETS] = 0, target
            self._start[slot + g.OPERANDS :][: len(operands)] = operands

        # Outputs come from the first registers, and inputs go into the last.
        inputs = problem.train.inputs.shape[1]
        self._head = 0 if problem.bitwise else inputs if inputs < s.registers else 1
        self._offset = s.alu >= 0 and problem.tolerance > 0 and len(columns) == 1 and not limits.branches
        for k in range(self._head):
            write(s.input_module, (), s.registers - 1 - k)
        if self._offset:
            write(s.alu, (0, s.registers), 0)
        for k in range(len(columns)):
            write(s.output_module, (k % s.registers,), -1)
        self._tail = len(columns) + self._offset

    def attempt(self, number: int, most: int, stop: Any = None) -> Attempt:
        problem, space, learns = self._problem, self.space, self._problem.test is None and not self._problem.bitwise
        rng = random_stream(self._seed, Stream.RESTART, self._part, number).integers(1 << 62, size=1)
        climates = _BITWISE if problem.bitwise else _BRANCHING if problem.limits.branches else _NUMERIC
        genomes, climate = np.tile(self._start, (3, 1)), climates[number % len(climates)]
        stop = np.zeros(1, np.bool_) if stop is None else stop
        chain = Chain(self._head, self._tail, self._offset, problem.tolerance, *climate, learns, genomes, rng, stop)
        benches = space.bench(problem.train, _LEARNT_CASES * learns), space.bench(problem.check)
        arguments = space.spec, chain, make_decoded(space.spec), *benches, min(RESTART * _luby(number), most)
        evaluations, loss = run_compiled(anneal, *arguments)
        return Attempt(evaluations, loss, genomes[2])

    def solve(
        self, best: Attempt | None, number: int, budget: int, jobs: int, keep: Callable[[Attempt, int], None]
    ) -> Attempt:
        """From restart `number` on. `evaluations` adds up, and leaves out what other threads did past a solution."""
        if best is not None and (best.loss < 0 or best.evaluations >= budget):
            return best
        self.attempt(0, 1)  # Compiles.
        spent = planned = best.evaluations if best else 0
        running, stop = deque[Future[Attempt]](), np.zeros(1, np.bool_)
        with ThreadPoolExecutor(jobs) as threads:
            try:
                while best is None or (best.loss >= 0 and spent < budget):
                    while len(running) < _QUEUED * jobs and planned < budget:
                        length = min(RESTART * _luby(number + len(running)), budget - planned)
                        running.append(threads.submit(self.attempt, number + len(running), length, stop))
                        planned += length
                    new = running.popleft().result()
                    number += 1
                    spent += new.evaluations
                    best = (new if best is None or new.loss < best.loss else best)._replace(evaluations=spent)
                    keep(best, number)
            finally:
                stop[0] = True
                threads.shutdown(cancel_futures=True)
        return best


def joined(whole: Space, parts: list[tuple[Space, Any]]) -> Any:
    """One program after another. Each took its registers for zero, so `whole` has one more, which is never written."""
    s, genome, row = whole.spec, whole.blank(), 0
    rows, zero = genome[: g.widths_at(s)].reshape(s.rows, -1), s.registers - 1
    genome[g.widths_at(s) + zero] = 0
    for space, part in parts:
        length, written = length_of(space.spec, part), set[int]()
        for fields in part[: length * g.row_size(s)].reshape(length, -1):
            rows[row], slots = fields, rows[row, g.HEADER :].reshape(s.modules, g.SLOT)
            operands = slots[:, g.OPERANDS : g.CONSTANT]
            unwritten = (operands < zero) & ~np.isin(operands, list(written)) & (not s.jumps)
            operands[:] = np.where(unwritten, zero, operands + (operands >= zero))
            written |= {
                int(x)
                for module in range(s.modules)
                if fields[g.MASK] >> module & 1
                for x in slots[module, g.TARGETS :]
            }
            row += 1
    return genome
