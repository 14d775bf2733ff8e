"""Where each of a network's parameters is loaded."""

from hwgen.aen.network import Network, Shape
from hwgen.core.parameters import Image, Register

FIELDS = ("identifier", "proximity", "slope", "output_proximity")


def row_bits(shape: Shape) -> int:
    """Address bits within one element's weights, which its offset follows."""
    return shape.sources.bit_length()


def image(network: Network) -> Image:
    """First a row of weights for each gene and molecule, then `FIELDS` for each element.

    Elements are in the order inputs, genes, molecules, outputs. Names are such as `gene_3.slope`.
    """
    shape = network.shape
    groups = {
        "input": network.inputs,
        "gene": network.genes,
        "molecule": network.molecules,
        "output": network.outputs,
    }
    elements = [(f"{group}_{k}", dict(element)) for group in groups for k, element in enumerate(groups[group])]
    registers = []
    for row, (name, values) in enumerate(elements[shape.inputs : shape.inputs + shape.processors]):
        address = row << row_bits(shape)
        registers.append(Register(f"{name}.weights", address, shape.bits, True, values["weights"]))
        registers.append(Register(f"{name}.offset", address + shape.sources, shape.bits, True, (values["offset"],)))
    for k, (name, values) in enumerate(elements):
        for address, field in enumerate(FIELDS, (shape.processors << row_bits(shape)) + len(FIELDS) * k):
            if field in values:
                signed = field == "slope"
                registers.append(
                    Register(f"{name}.{field}", address, shape.bits - 1 + signed, signed, (values[field],))
                )
    return Image(registers[-1].address.bit_length(), shape.bits, tuple(registers))
