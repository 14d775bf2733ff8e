from itertools import product

from hwgen.aen.rtl.elements import ExpressionController
from rtl_tests.support import bench, near_edge

# A distance that wraps around.
BREAKS = {"aen.rtl.elements.within": lambda a, b, proximity: abs((a - b)[: len(a)].as_signed()) <= proximity}
make = ExpressionController


@bench
async def measures_distance_without_wrapping(pins, bits, rng):
    top = (1 << (bits - 1)) - 1
    cases = list(product({0, 1, 2, 3, top - 3, top - 2, top - 1, top}, repeat=3))
    for _ in range(300):
        value, proximity = rng.randint(0, top), rng.randint(0, top)
        cases.append((near_edge(rng, value, proximity, top), value, proximity))
    for identifier, value, proximity in cases:
        pins.set(identifier=identifier, value=value, proximity=proximity)
        await pins.tick()
        assert pins.get("suppresses") == (abs(identifier - value) <= proximity)
