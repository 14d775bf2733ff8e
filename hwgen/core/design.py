"""The design protocol: all that the back end knows of a design."""

import hashlib
import json
import pkgutil
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import Field, JsonValue, PositiveFloat, model_validator

from hwgen.core import design_file
from hwgen.core.beats import BeatFormat
from hwgen.core.errors import InputError
from hwgen.core.files import PathLike, write_atomically
from hwgen.core.parameters import Image
from hwgen.core.ports import Port, flatten
from hwgen.core.record import Record
from hwgen.core.runner import Policy, Runner, SpacePolicy
from hwgen.core.spaces import Spaces

if TYPE_CHECKING:
    from amaranth.lib.wiring import Component

    from hwgen.core.planes import Codes

Rows = list[list[int]]


@dataclass(frozen=True)
class Architecture:
    """One circuit for a design. Both figures are worst cases, in clock cycles, with no stalls."""

    name: str
    latency: int
    """From taking a step's last input beat to offering its last output beat."""
    interval: int
    """From taking a step's first input beat to taking the next step's."""
    programmable: bool = False
    """Whether it loads the design's parameter image at run time."""
    lanes: int | None = None
    """For an architecture that comes in sizes."""
    multipliers: tuple[tuple[int, int], ...] = field(default=(), repr=False)
    """The operand widths of multipliers that it surely has. They rule out small boards without synthesis."""

    def __str__(self) -> str:
        return self.name + (f" with {self.lanes} lane{'s' * (self.lanes > 1)}" if self.lanes else "")


class Provenance(Record):
    """How a design was made. Nothing that a design computes depends on this."""

    command: str = ""
    seed: int | None = None
    task: str | None = None
    sources: tuple[str, ...] = ()
    """The task, the function or the files that it was made from, as the user named them."""
    scores: dict[str, int | float] = Field(default_factory=dict)
    history: Annotated[tuple[tuple[int, float], ...], Field(max_length=1000)] = ()
    """Evaluations, each with the search's best score by then."""

    def __eq__(self, other: object) -> bool:
        """The same text under another file name gives the same design."""
        return isinstance(other, Provenance) and self._facts() == other._facts()

    def __hash__(self) -> int:
        return hash(self.command)

    def _facts(self) -> dict[str, Any]:
        return self.model_dump(exclude={"sources"})


def thinned(history: Sequence[tuple[int, float]], most: int = 100) -> tuple[tuple[int, float], ...]:
    places = {k * (len(history) - 1) // (most - 1) for k in range(most)} if history else set()
    return tuple((int(history[k][0]), float(history[k][1])) for k in sorted(places))


class Design(Record):
    """Each kind of design subclasses this with its own fields, which are what its file stores."""

    kind: ClassVar[str]
    architecture_names: ClassVar[tuple[str, ...]]
    """The default first."""

    provenance: Provenance = Field(default_factory=Provenance)
    inputs: Annotated[tuple[Port, ...], Field(min_length=1)]
    outputs: Annotated[tuple[Port, ...], Field(min_length=1)]
    period: PositiveFloat | None = None
    """The seconds between steps that the design was made for."""
    spaces: Spaces | None = None
    """For a design whose policy takes and returns what a Gymnasium environment does."""

    @model_validator(mode="after")
    def _check_ports(self) -> Self:
        for ports in (self.inputs, self.outputs):
            if len({port.name for port in ports}) < len(ports):
                raise ValueError("two ports have the same name")
        flags = [port.flag for port in self.outputs]
        if flags != sorted(flags) or any(port.flag for port in self.inputs):
            raise ValueError("only the last outputs can be status flags")
        sizes = tuple(sum(port.size for port in ports if not port.flag) for ports in (self.inputs, self.outputs))
        if self.spaces and (self.spaces.observation.ports(True), self.spaces.action.ports(False)) != sizes:
            raise ValueError("the spaces do not have the sizes of the ports")
        return self

    @abstractmethod
    def model(self) -> Runner:
        """The golden model, freshly reset."""

    @abstractmethod
    def architectures(self, name: str | None = None) -> tuple[Architecture, ...]:
        """The sizes of one architecture, smallest first.

        With no name, every circuit that `build` may choose by itself. That must be quick to answer.
        """

    @abstractmethod
    def make_component(self, architecture: Architecture) -> Component:
        """The circuit, with the signature of `hwgen.gateware.interface.core_signature`."""

    @abstractmethod
    def structure(self) -> dict[str, JsonValue]:
        """Everything besides the ports that fixes the circuit and that loading cannot change."""

    @abstractmethod
    def describe(self) -> dict[str, JsonValue]:
        """A few facts for `hwgen info`."""

    @property
    def framed(self) -> bool:
        """Whether the streams move one value a beat."""
        return False

    @property
    def remembers(self) -> bool:
        """Whether a step can depend on the steps before it."""
        return True

    @property
    def fixed_arguments(self) -> dict[str, float]:
        """Values that the user's function takes, and that are constants in this design."""
        return {}

    def without_data(self) -> Self:
        """The same circuit, whose stimuli hold none of the user's data."""
        return self

    @property
    def default_architecture(self) -> str:
        return self.architecture_names[0]

    def parts(self) -> tuple[object, ...]:
        """The objects whose code makes the circuit."""
        return (self,)

    def usual_steps(self, architecture: Architecture) -> int:
        """For each run of a verification. A kind with long steps asks for fewer."""
        return 500

    def image(self) -> Image | None:
        """The run-time parameters, if this kind has any."""
        return None

    def combinational(self) -> Component:
        """The circuit with only the ports `x` and `y`, if this kind has one."""
        raise self._needs_clock()

    def truth_table(self) -> Codes:
        """Of a design that has a combinational form: the golden model's output for each input, from the lowest."""
        raise self._needs_clock()

    def _needs_clock(self) -> InputError:
        return InputError(f"A design of kind {self.kind} needs a clock", "Leave out --combinational.")

    def sibling(self, rng: Random) -> Self:
        """A design of the same shape with other parameters, to test loading with."""
        return self

    def stimuli(self, rng: Random, steps: int) -> dict[str, Rows]:
        """Named runs of about `steps` input rows each. Every run starts from reset."""
        ports = flatten(self.inputs)

        def anywhere(port: Port) -> int:
            # Uniform codes are nearly all large, so shrink half of them towards zero.
            return rng.randint(port.lowest, port.highest) >> rng.choice((0, rng.randrange(port.width)))

        def corner(port: Port) -> int:
            return rng.choice((port.lowest, port.lowest + 1, -port.signed, 0, 1, port.highest))

        extreme = [[port.lowest for port in ports], [port.highest for port in ports], [0] * len(ports)] * 2
        extreme += [[corner(port) for port in ports] for _ in range(steps - len(extreme))]
        # Held and slowly changing inputs lead a design's state to where noise never does.
        slow = [[rng.randint(port.lowest, port.highest) for port in ports]]
        while len(slow) < steps:
            row, k = list(slow[-1]), rng.randrange(len(ports))
            row[k] = rng.choice((row[k], rng.randint(ports[k].lowest, ports[k].highest), anywhere(ports[k])))
            slow.append(row)
        return {"random": [[anywhere(port) for port in ports] for _ in range(steps)], "extreme": extreme, "slow": slow}

    def policy(self, runner: Runner | None = None) -> Policy:
        """The golden model, or another runner, in the user's units."""
        return (SpacePolicy if self.spaces else Policy)(self, runner or self.model())

    def architecture(self, name: str | None = None, lanes: int | None = None) -> Architecture:
        name = self.default_architecture if name is None else name
        if name not in self.architecture_names:
            remedy = f"Choose from: {', '.join(self.architecture_names)}."
            raise InputError(f"This design has no architecture {name!r}", remedy)
        sizes = self.architectures(name)
        if match := next((size for size in sizes if lanes in (None, size.lanes)), None):
            return match
        if sizes[0].lanes is None:
            raise InputError(f"The {name} architecture has no lanes", "Leave them out, or choose another with --arch.")
        raise InputError(f"This design cannot use {lanes} lanes", f"Use from {sizes[0].lanes} to {sizes[-1].lanes}.")

    def component(self, arch: str | None = None, lanes: int | None = None) -> Component:
        """An Amaranth component with streams `i` and `o`, and `p` if it is programmable."""
        return self.make_component(self.architecture(arch, lanes))

    @property
    def input_format(self) -> BeatFormat:
        return BeatFormat(self.inputs, self.framed)

    @property
    def output_format(self) -> BeatFormat:
        return BeatFormat(self.outputs, self.framed)

    @property
    def shape_id(self) -> str:
        """Equal for designs that can be loaded into each other's circuits."""
        formats = [[[p.width, p.signed, p.shape] for p in ports] for ports in (self.inputs, self.outputs)]
        return _identity([self.kind, formats, self.structure()])

    @property
    def parameter_id(self) -> str:
        """Equal for designs of one shape with the same parameters."""
        image = self.image()
        return _identity([self.shape_id, list(image.words()) if image else []])

    def require_same_shape(self, other: Design) -> None:
        if other.shape_id != self.shape_id:
            raise InputError(
                f"A design of shape {other.shape_id} cannot be loaded into one of shape {self.shape_id}",
                "Load a design with the same sizes and formats.",
            )

    def _repr_html_(self) -> str:
        """Its report, in a notebook."""
        return str(pkgutil.resolve_name("hwgen.api.report:notebook_view")(self))

    def to_bytes(self) -> bytes:
        """The content of its design file."""
        return design_file.to_bytes(self.kind, self.model_dump(mode="json"))

    def save(self, path: PathLike) -> None:
        """Write the design file atomically. Unlike a verb, this replaces whatever is there."""
        write_atomically(Path(path), self.to_bytes())


def _identity(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
