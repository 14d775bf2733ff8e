from hwgen.aen.rtl.elements import MoleculeWrapper
from rtl_tests.bench_gene_wrapper import relocate
from rtl_tests.support import bench, broadcast, code, near_edge, place, sample_network, strictly_within, take_sum

BREAKS = {"aen.rtl.elements.within": strictly_within}


def make(bits):
    return MoleculeWrapper(place(bits, "molecule"))


@bench
async def hears_near_sources_even_if_suppressed(pins, bits, rng):
    network = sample_network(bits)
    shape, weights = network.shape, network.molecules[1].weights
    for _ in range(30):
        centre, proximity = await relocate(pins, rng)
        slots, expected = [({"index": 0, "gene": 1, "to_genes": 1, "last": 1}, centre, 1, 0)], 0
        for k in (*range(shape.inputs, shape.sources), *range(shape.inputs)):
            identifier, value = near_edge(rng, centre, proximity, shape.top), code(rng, bits)
            slot = {
                "index": k,
                "gene": k >= shape.inputs,
                "to_molecules": 1,
                "last": k in (shape.inputs - 1, shape.sources - 1),
            }
            slots.append((slot, identifier, value, k >= shape.inputs and rng.random() < 0.5))
            expected += weights[k] * value * (abs(identifier - centre) <= proximity)
        await broadcast(pins, slots)
        assert (await take_sum(pins)).total == expected


@bench
async def suppresses_genes_near_its_output(pins, bits, rng):
    where = pins.component.place
    for _ in range(60):
        value, reach = rng.randint(0, where.shape.top), rng.randint(0, where.shape.top // 2)
        pins.set(result={"element": where.shape.genes + 1, "value": value, "valid": 1})
        await pins.write(where.image["molecule_1.output_proximity"], reach)
        pins.set(bus={"identifier": (identifier := near_edge(rng, value, reach, where.shape.top))})
        await pins.tick()
        assert pins.get("suppresses") == (abs(identifier - value) <= reach)
