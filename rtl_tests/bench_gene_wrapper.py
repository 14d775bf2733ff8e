from hwgen.aen.rtl.elements import GeneWrapper
from rtl_tests.support import bench, broadcast, code, near_edge, place, sample_network, strictly_within, take_sum

BREAKS = {"aen.rtl.elements.within": strictly_within}


def make(bits):
    return GeneWrapper(place(bits, "gene"))


async def relocate(pins, rng):
    """Load a new identifier and proximity."""
    where = pins.component.place
    centre, proximity = rng.randint(0, where.shape.top), rng.randint(0, where.shape.top // 2)
    await pins.write(where.image[f"{where.name}.identifier"], centre)
    await pins.write(where.image[f"{where.name}.proximity"], proximity)
    return centre, proximity


@bench
async def hears_near_unsuppressed_sources_and_obeys_its_own_suppression(pins, bits, rng):
    network = sample_network(bits)
    shape, gene, held = network.shape, network.genes[1], 0
    for _ in range(40):
        centre, proximity = await relocate(pins, rng)
        assert pins.get("identifier") == centre
        slots = [({"index": shape.sources, "offset": 1, "to_genes": 1}, 0, shape.top, 0)]
        expected = gene.offset * shape.top
        for k, weight in enumerate(gene.weights):
            identifier, value = near_edge(rng, centre, proximity, shape.top), code(rng, bits)
            suppressed = k >= shape.inputs and rng.random() < 0.3
            slot = {
                "index": k,
                "gene": k >= shape.inputs,
                "to_genes": 1,
                "last": k in (shape.inputs - 1, shape.sources - 1),
            }
            slots.append((slot, identifier, value, suppressed))
            expected += weight * value * (abs(identifier - centre) <= proximity and not suppressed)
        await broadcast(pins, slots)
        assert (await take_sum(pins)).total == expected

        value = rng.randint(0, shape.top)
        pins.set(result={"element": 1, "value": value, "valid": 1})
        await pins.tick()
        pins.set(result={})
        held = held if slots[1 + shape.inputs + 1][3] else value
        assert pins.get("value") == held
