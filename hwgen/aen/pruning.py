"""The part of a population that can matter. Running only that gives the same results sooner."""

from dataclasses import replace

import numpy as np

from hwgen.aen.network import Shape
from hwgen.aen.population import Population


def _molecules_are_idle(shape: Shape, p: Population) -> bool:
    """Whether each has a constant output, from which it reaches no gene."""
    if p.weights[:, shape.genes :].any():
        return False
    products = p.slopes[:, shape.genes :].astype(np.int64) * p.offsets[:, shape.genes :]
    table, centres = shape.activation.table(shape.bits), np.zeros_like(products)
    for product in set(products.ravel().tolist()):
        centres[products == product] = table(product * shape.top)
    distances = p.identifiers[:, None, shape.inputs : shape.sources] - centres[..., None]
    return bool((np.abs(distances) > p.output_proximities[..., None]).all())


def prune(shape: Shape, p: Population) -> tuple[Shape, Population]:
    """If no gene is ever suppressed, only those that an output takes, and those that they weigh, are kept."""
    if p.weights.dtype.kind == "f" or not _molecules_are_idle(shape, p):
        return shape, p
    genes, first_output = p.identifiers[:, None, shape.inputs : shape.sources], shape.inputs + shape.processors
    taps = np.abs(genes - p.identifiers[:, first_output:, None]) <= p.proximities[:, shape.processors :, None]
    needed = np.zeros(shape.genes, np.bool_)
    needed[taps.argmax(axis=2)] = True
    weighs = np.asarray(p.weights[:, : shape.genes, shape.inputs :].any(axis=0))
    while (more := needed | weighs[needed].any(axis=0)).sum() > needed.sum():
        needed = more
    kept = np.flatnonzero(needed)
    sources, outputs = np.concatenate([np.arange(shape.inputs), shape.inputs + kept]), np.arange(shape.outputs)
    arrays = (
        p.identifiers[:, np.concatenate([sources, first_output + outputs])],
        p.proximities[:, np.concatenate([kept, shape.processors + outputs])],
        p.output_proximities[:, :0],
        p.slopes[:, kept],
        p.offsets[:, kept],
        p.weights.take(kept, axis=1).take(sources, axis=2),
    )
    return replace(shape, genes=len(kept), molecules=0), Population(*map(np.ascontiguousarray, arrays))
