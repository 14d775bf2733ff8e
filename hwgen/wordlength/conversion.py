"""The paper's steps, from a function and its data to a fixed-point design."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from types import FunctionType
from typing import Any

import numpy as np

from hwgen.core.errors import InputError, RejectedError
from hwgen.core.names import identifiers
from hwgen.core.ports import Port
from hwgen.core.user_code import signature_of
from hwgen.datapath.design import TIMEOUT
from hwgen.search.seeds import Stream, random_stream
from hwgen.wordlength import paper_searches
from hwgen.wordlength.allocate import allocate
from hwgen.wordlength.area import Area
from hwgen.wordlength.data import Data
from hwgen.wordlength.design import OVERFLOW, QuantizedDesign
from hwgen.wordlength.intervals import prove
from hwgen.wordlength.judge import Bits, Cases, Goal, Judge, Spent
from hwgen.wordlength.program import MAX_WIDTH, Format
from hwgen.wordlength.reference import cross_check, run_reference
from hwgen.wordlength.routines import polynomial
from hwgen.wordlength.semantics import Modes
from hwgen.wordlength.simulator import Simulator
from hwgen.wordlength.timeouts import with_limits
from hwgen.wordlength.translate import translate
from hwgen.wordlength.walk import polynomial_keys, rules_of

LONGER, LONG_RUNS = 100, 4
_EXAMPLES, _EXAMPLE_VALUES = 100, 4000


def whole_bits(low: float, high: float) -> int:
    """The integer bits of a signed format that holds these."""
    return max(math.frexp(high)[1] if high > 0 else -99, -99 if low >= 0 else math.ceil(math.log2(-low)))


class Conversion:
    """Making one does the steps before the searches. `spans` are ranges that the user has given for inputs."""

    def __init__(
        self,
        function: FunctionType,
        data: Data,
        states: Mapping[str, Any],
        spans: Mapping[str, tuple[float, float]],
        pinned: Mapping[str, Format],
        modes: Modes,
        goal: Goal,
        jobs: int,
    ) -> None:
        self._function, self._data, self._modes = function, data, modes
        limits = {
            name: spans.get(name, ()) for name in data.shapes if name in spans or name not in (*data.whole, *pinned)
        }
        program, self.source, self._quotations = translate(function, data.shapes, states, limits, pinned, data.flags)
        ports = {program.variables[k].name: k for role in ("input", "output", "state") for k in program.having(role)}
        for name in pinned.keys() - ports.keys():
            raise InputError(f"{function.__name__} has no port {name}", f"Choose from: {', '.join(ports)}.")
        self._spans = {ports[name]: span for name, span in spans.items()}
        self._pinned = {ports[name]: form for name, form in pinned.items()}

        long = [np.resize(runs, (LONG_RUNS, LONGER * runs.shape[1], runs.shape[2])) for runs in data.sets[::2]] * bool(
            states
        )
        floating = Simulator(program, jobs)
        outcomes = [run_reference(function.__name__, floating, inputs) for inputs in (*data.sets, *long)]
        cross_check(function, data, states, outcomes[0].outputs)
        cases = [
            Cases(inputs, o.outputs[:, -10 * data.sets[0].shape[1] :])
            for inputs, o in zip((*data.sets, *long), outcomes, strict=True)
        ]
        self._seen, self.holdout, self.drift = [*cases[:2], *cases[3:4]], cases[2], cases[4] if long else None
        self.training, seen = cases[0], [*outcomes[:2], *outcomes[3:4]]
        self._ranges = _union([o.ranges for o in seen])
        for k, span in self._spans.items():
            self._ranges[k] = _union([self._ranges[k : k + 1], np.array([span])])[0]
        self.program = with_limits(program, np.max([o.iterations for o in seen], axis=0))
        self._integers = self.program.integers([ports[name] for name in data.whole])
        wholes = [max(whole, 0) for whole in self._wholes(self._ranges)]
        for variable, whole, ends in zip(program.variables, wholes, self._ranges, strict=True):
            if whole >= MAX_WIDTH:
                cause = f"{variable.file}, line {variable.line}: {variable.name} reaches {np.abs(ends).max():.3g}"
                raise RejectedError(f"{cause}, beyond {MAX_WIDTH} bits", "Scale it down.")
        fixed = {k: Format(1 + wholes[k], 0) for k in self._integers} | self._pinned
        goal = goal._replace(bound=goal.bound * float(np.abs(cases[0].wanted).max())) if goal.of_largest else goal
        self.judge = Judge(
            Simulator(self.program, jobs), wholes, fixed, modes, goal, cases[:2], cases[3] if long else None
        )
        self.generations = 0

    def _wholes(self, ranges: Any, proven: Any = None) -> list[int]:
        """What depends on the data gets a bit to spare, unless its range is proven."""
        exact = (set(range(len(ranges))) - self.program.varying) | (
            set() if proven is None else set(np.flatnonzero(proven))
        )
        written = {s.target for s in self.program.statements if s.op != "limit"}
        exact |= self._spans.keys() - written
        return [whole_bits(low, high) + (k not in exact) for k, (low, high) in enumerate(ranges.tolist())]

    def search(self, method: str, objective: str, settings: Any, seed: int) -> Bits:
        judge, rng = self.judge, random_stream(seed, Stream.GENERATION)
        judge.begin()
        wholes, area = np.array(self._wholes(self._ranges)), Area(self.program, self._modes.rounding != "floor")
        start = (
            paper_searches.uniform(judge, wholes[judge.free]) if method == "uniform" else paper_searches.coarse(judge)
        )
        if start is None:
            reached = judge.error(judge.most)
            other = "widen the --format, " * bool(self._pinned)
            cause = (
                f"Even with {MAX_WIDTH}-bit words the error is {reached:.3g}, above the bound of {judge.goal.bound:.3g}"
            )
            raise RejectedError(cause, f"Raise --max-error, {other}or lower --hit-rate.")

        def luts(bits: Bits) -> float:
            return area(
                [
                    f._replace(width=max(1 + whole + f.frac, 2))
                    for f, whole in zip(judge.formats(bits), wholes.tolist(), strict=True)
                ]
            )

        found, top = list[Bits](), int(start.max(initial=0))
        with suppress(Spent):
            if method in ("coarse", "uniform") or not top:
                found.append(start)
            elif method == "fo":
                found.append(paper_searches.fo(judge, start))
            elif method in ("eo", "mocga"):
                bits, self.generations = getattr(paper_searches, method)(judge, top, settings, rng)
                found.append(bits)
            else:
                allocate(
                    judge, start, luts if objective == "area" else lambda bits: float(bits.sum()), rng, found.append
                )
        return np.minimum(found[0] if found else np.asarray(judge.best), judge.most)

    def design(self, bits: Bits, embed_source: bool = False, embed_data: bool = False) -> QuantizedDesign:
        """The search gave every variable at least the range -1 to 1. Here the integer bits are fitted."""
        judge, variables = self.judge, self.program.variables
        searched = judge.formats(bits)
        ranges = _union(
            [self._ranges, *(judge.simulator.fixed(c.inputs, searched, self._modes, True).ranges for c in self._seen)]
        )
        # The second proof is of the algorithm in real numbers.
        proofs = [prove(self.program, own, self._modes, self._spans) for own in (searched, judge.formats(judge.most))]
        bounds = None if any(proof is None for proof in proofs) else _union(proofs)
        proven = (
            np.zeros(len(variables), bool)
            if bounds is None
            else (np.abs(bounds) < 2.0 ** (MAX_WIDTH - 2 - np.array([[f.frac] for f in searched]))).all(axis=1)
        )
        if bounds is not None:
            ranges[proven] = _union([bounds, self._ranges])[proven]
        formats = []
        for k, (old, whole) in enumerate(zip(searched, self._wholes(ranges, proven), strict=True)):
            # Without a proof it never gets more than it was tested with, so its results stay as they were.
            whole = whole if proven[k] else min(whole, old.whole)
            formats.append(self._pinned.get(k) or Format(max(1 + whole + old.frac, 2), old.frac))
        if (
            not judge.summary(np.concatenate([judge.errors(formats, cases) for cases in self._seen[:2]]))
            <= judge.goal.bound
        ):
            formats, proven = searched, np.zeros_like(proven)
        stated = [
            tuple(ends) if proven[k] or k not in self.program.varying else _rounded_outward(*ends)
            for k, ends in enumerate(ranges.tolist())
        ]
        keys = set(polynomial_keys(self.program, rules_of(self.program, formats, self._modes)).values())
        inputs, outputs = self._ports(formats)
        return QuantizedDesign(
            inputs=inputs,
            outputs=(*outputs, OVERFLOW, TIMEOUT),
            function=self._function.__name__,
            **self._modes._asdict(),
            program=self.program if embed_source else self.source.conceal(self.program, self._quotations),
            formats=tuple(map(str, formats)),
            ranges=tuple(stated),
            proven=bool(proven.all()),
            polynomials={key: polynomial(key.split()[0], int(key.split()[1])) for key in sorted(keys)},
            defaults=self._defaults(),
            source_files=self.source.files(),
            source=tuple(self.source.lines) if embed_source else (),
            examples=self._examples() if embed_data else (),
        )

    def _ports(self, formats: Sequence[Format]) -> tuple[tuple[Port, ...], tuple[Port, ...]]:
        """The inputs, and the outputs without the flags."""
        variables, inputs = self.program.variables, self.program.having("input")
        numbers = inputs + self.program.having("output")
        names = identifiers([variables[k].name for k in numbers], ["value"] * len(numbers))
        ports = [
            Port(name=name, **formats[k]._asdict(), shape=variables[k].shape).called(variables[k].name)
            for k, name in zip(numbers, names, strict=True)
        ]
        first = 0
        for place, k in enumerate(inputs):
            port = ports[place]
            values = np.concatenate([executions[:, :, first : first + port.size] for executions in self._data.sets])
            seen = np.clip(_rounded_outward(values.min(), values.max()), *port.span).tolist()
            facts = {"range": self._spans.get(k, tuple(seen)), "integer": variables[k].name in self._data.whole}
            ports[place] = port.model_copy(update=facts)
            first += port.size
        return tuple(ports[: len(inputs)]), tuple(ports[len(inputs) :])

    def _defaults(self) -> dict[str, float]:
        """The arguments that had no data, and became constants."""
        variables = self.program.variables
        live = {variables[k].name for role in ("input", "state") for k in self.program.having(role)}
        return {
            name: float(parameter.default)
            for name, parameter in signature_of(self._function).parameters.items()
            if name not in live and isinstance(parameter.default, int | float) and abs(parameter.default) < 2.0**62
        }

    def _examples(self) -> tuple[tuple[float, ...], ...]:
        rows = self._data.sets[0].reshape(-1, self._data.sets[0].shape[2])
        count = min(max(_EXAMPLE_VALUES // rows.shape[1], 1), _EXAMPLES)
        return tuple(tuple(float(f"{x:.9g}") for x in row) for row in rows[:count].tolist())


def _rounded_outward(low: float, high: float) -> tuple[float, float]:
    """By under a hundredth of the span, so that the ends of a range are not two of the user's samples."""
    if not 0 < high - low < math.inf:
        return low, high
    step = Decimal(10) ** (math.floor(math.log10(high - low)) - 2)
    return float(math.floor(Decimal(repr(float(low))) / step) * step), float(
        math.ceil(Decimal(repr(float(high))) / step) * step
    )


def _union(ranges: list[Any]) -> Any:
    """A variable that was never written gets the range of 0."""
    low, high = np.min([r[:, 0] for r in ranges], axis=0), np.max([r[:, 1] for r in ranges], axis=0)
    return np.where((low <= high)[:, None], np.c_[low, high], 0.0)
