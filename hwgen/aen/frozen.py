"""A network as a dataflow graph, with its parameters as constants.

Nothing is pruned here. The graph's ranges show which molecules can suppress nothing, and which genes can reach
no output, and the compiler drops them.
"""

from functools import lru_cache

from hwgen.aen.activation import Table, staircase
from hwgen.aen.network import Gene, Network
from hwgen.graph.builder import Builder
from hwgen.graph.graph import Graph
from hwgen.graph.pipeline import Pipeline, compile_graph


@lru_cache(maxsize=2)
def frozen_pipeline(network: Network) -> Pipeline:
    return compile_graph(network_graph(network))


def network_graph(network: Network) -> Graph:
    b, top = Builder(), network.shape.top
    table, zero = network.activation.table(network.bits), b.const(0)
    inputs, states, centres, expressed, heard, fresh = (list[int]() for _ in range(6))

    def express(element: Gene, sources: list[int]) -> int:
        links, sign = network.connections(element), -1 if element.slope < 0 else 1
        factors = [*(sign * element.weights[k] for k in links), sign * element.offset]
        total = b.node("dot", *(sources[k] for k in links), b.const(top), constants=factors)
        return _activate(b, table, total, abs(element.slope))

    for k in range(len(network.inputs)):
        b.label = f"input_{k}"
        inputs.append(b.input(-top - 1, top))
    for k in range(len(network.genes)):
        b.label = f"gene_{k}"
        states.append(b.state(0, top))
    for k, molecule in enumerate(network.molecules):
        b.label = f"molecule_{k}"
        centres.append(express(molecule, inputs + states))
    for k, gene in enumerate(network.genes):
        b.label = f"gene_{k}"
        sides = []
        for molecule, centre in zip(network.molecules, centres, strict=True):
            below = b.node("less", centre, b.const(gene.identifier - molecule.output_proximity))
            above = b.node("less", b.const(gene.identifier + molecule.output_proximity), centre)
            sides += [(below, above)]
        expressed.append(_clear_of_all(b, sides))
        heard.append(b.node("select", expressed[k], states[k], zero))
    for k, gene in enumerate(network.genes):
        b.label = f"gene_{k}"
        fresh.append(express(gene, inputs + heard))
        b.update(states[k], fresh[k], expressed[k])

    outputs = []
    for k, output in enumerate(network.outputs):
        b.label = f"output_{k}"
        genes = [source - len(inputs) for source in network.connections(output) if source >= len(inputs)]
        outputs.append(_first(b, [*((expressed[g], fresh[g]) for g in genes), (b.const(1), zero)])[1])
    return b.finish(outputs)


def _clear_of_all(b: Builder, sides: list[tuple[int, int]]) -> int:
    """Whether each molecule's output lies below or above a gene's reach."""
    clear = [b.logic(lambda below, above: below or above, *pair) for pair in sides]
    clear = [bit for bit in clear if b.ranges[bit] != (1, 1)] or [b.const(1)]
    while len(clear) > 1:
        clear = [b.logic(lambda *bits: all(bits), *clear[k : k + 4]) for k in range(0, len(clear), 4)]
    return clear[0]


def _first(b: Builder, choices: list[tuple[int, int]]) -> tuple[int, int]:
    """Whether any `(condition, value)` holds, and the first such value, as a balanced tree."""
    if len(choices) == 1:
        return choices[0]
    (early, value), (late, other) = _first(b, choices[: len(choices) // 2]), _first(b, choices[len(choices) // 2 :])
    return b.logic(lambda x, y: x or y, early, late), b.node("select", early, value, other)


def _activate(b: Builder, table: Table, total: int, slope: int) -> int:
    if table.thresholds and slope:
        # Moving the thresholds from the power to the sum removes the multiplication by the slope.
        table, slope = staircase(tuple(-(-threshold // slope) for threshold in table.thresholds)), 1
    shifted = b.node("shr", b.node("dot", total, constants=(slope,)), constants=(table.shift,))
    position = b.node("saturate", shifted, constants=(-table.reach, table.reach - 1))
    segment, first = b.node("shr", position, constants=(table.fraction_bits,)), -len(table.bases) // 2
    value = b.node("table", segment, constants=(first, *table.bases))
    if table.fraction_bits:
        fraction = b.node("wrap", position, constants=(table.fraction_bits, 0))
        gradient = b.node("table", segment, constants=(first, *table.gradients))
        value = b.node("add", value, b.node("mul", gradient, fraction))
    value = b.node("shr", value, constants=(table.fraction_bits + table.guard_bits,))
    # Range analysis adds the largest base to the largest rise, which never meet.
    return (
        b.node("wrap", value, constants=(table(table.reach << table.shift).bit_length(), 0))
        if table.fraction_bits
        else value
    )
