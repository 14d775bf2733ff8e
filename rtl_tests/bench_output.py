from hwgen.aen.rtl.elements import OutputElement
from rtl_tests.bench_gene_wrapper import relocate
from rtl_tests.support import bench, broadcast, near_edge, place, strictly_within

BREAKS = {"aen.rtl.elements.within": strictly_within}


def make(bits):
    return OutputElement(place(bits, "output"))


@bench
async def takes_the_first_active_connected_gene_or_zero(pins, bits, rng):
    top, silent = pins.component.place.shape.top, 0
    for _ in range(80):
        pins.set(start=1)
        centre, proximity = await relocate(pins, rng)
        pins.set(start=0)
        slots = [
            (
                {"to_outputs": rng.random() < 0.8},
                near_edge(rng, centre, proximity, top),
                rng.randint(1, top),
                rng.random() < 0.4,
            )
            for _ in range(4)
        ]
        await broadcast(pins, slots)
        heard = [x for slot, at, x, off in slots if slot["to_outputs"] and abs(at - centre) <= proximity and not off]
        assert pins.get("value") == (heard[0] if heard else 0)
        silent += not heard
    assert 0 < silent < 80
