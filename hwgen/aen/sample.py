"""Random networks for checking circuits with."""

from math import isqrt
from random import Random

from hwgen.aen.network import Gene, Input, Molecule, Network, Output, Shape


def lively_network(shape: Shape, rng: Random) -> Network:
    """A network that would expose a fault, which one with uniform parameters rarely does.

    Slopes are gentle enough that outputs leave saturation, and molecules suppress only some of the genes.
    """
    top = shape.top

    def code() -> int:
        return rng.randint(-top - 1, top)

    def place() -> dict[str, int]:
        return {"identifier": rng.randint(0, top), "proximity": rng.randint(top // 4, top)}

    def processor() -> dict[str, object]:
        slope = rng.choice((-1, 1)) * rng.randint(1, max(1, top // (2 + isqrt(shape.sources))))
        weights = tuple(code() for _ in range(shape.sources))
        return {
            **place(),
            "slope": slope if rng.random() < 0.9 else code(),
            "offset": code(),
            "weights": weights,
        }

    def molecule() -> Molecule:
        reach = rng.randint(0, top // (2 * shape.molecules + 1))
        return Molecule.model_validate({**processor(), "output_proximity": reach})

    return Network(
        bits=shape.bits,
        activation=shape.activation,
        inputs=tuple(Input(identifier=rng.randint(0, top)) for _ in range(shape.inputs)),
        genes=tuple(Gene.model_validate(processor()) for _ in range(shape.genes)),
        molecules=tuple(molecule() for _ in range(shape.molecules)),
        outputs=tuple(Output(**place()) for _ in range(shape.outputs)),
    )
