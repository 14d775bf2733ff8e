"""What a module of the datapath is. One subclass gives its behaviour, its circuit and its cost."""

from abc import abstractmethod
from collections.abc import MutableSequence, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from hwgen.core.record import Record

if TYPE_CHECKING:
    from hwgen.datapath.rtl.unit import Unit

MAX_OPERANDS, MAX_RESULTS = 4, 2
KINDS: dict[str, type[Module]] = {}
Operands = tuple[int, int, int, int]
State = MutableSequence[int]


class Context(NamedTuple):
    """What a module can see of its machine."""

    word: int
    frac: int
    parameter: int
    """The module's own."""
    inputs: Sequence[int]
    outputs: MutableSequence[int]


class Operation(NamedTuple):
    name: str
    operands: int
    formula: str = ""
    """For `hwgen info`, with `{0}` for the first operand. By default it reads like a call."""


class Cost(NamedTuple):
    area: float
    """In four-input LUTs."""
    power: float
    """Relative: about the LUTs that switch in one use."""


class Module(Record):
    """Defining a subclass makes its `kind` known. Its fields are stored in a design, and its code never is.

    The search compiles `behave` and `delay` with Numba, so they keep to integers and tuples.
    """

    kind: ClassVar[str]
    operations: ClassVar[tuple[Operation, ...]]
    results: ClassVar[int] = 1
    cycles: ClassVar[int] = 1
    """From its operands to its results."""
    varies: ClassVar[bool] = False
    """If so, `delay` gives the cycles of each use, and `longest` the most."""

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        if "kind" in vars(cls):
            KINDS[cls.kind] = cls

    @property
    def state_words(self) -> int:
        """They are zero at the start of every run."""
        return 0

    @property
    def parameter(self) -> int:
        return 0

    @staticmethod
    @abstractmethod
    def behave(op: int, x: Operands, state: State, context: Context) -> tuple[int, int]:
        """The first and the second result of operation number `op`. The machine wraps them to its word."""

    @staticmethod
    def delay(op: int, x: Operands, context: Context) -> int:
        return 1

    def longest(self, word: int, frac: int) -> int:
        return self.cycles

    @abstractmethod
    def circuit(self, m: Any, unit: Unit) -> None:
        """Add its logic to the Amaranth module `m`. Without state, that is one call of `unit.compute`."""

    @abstractmethod
    def cost(self, op: int, constant: bool, word: int) -> Cost:
        """If it is built for this operation alone, with or without a constant as its last operand."""

    def describe(self) -> dict[str, Any]:
        return {"kind": self.kind, **self.model_dump(mode="json")}
