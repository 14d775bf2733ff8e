from hwgen.aen.rtl.elements import EpigeneticMolecule
from rtl_tests.support import bench, code, place, take_sum

BREAKS = {"aen.rtl.elements.EpigeneticMolecule._stores": lambda self: 0}


def make(bits):
    return EpigeneticMolecule(place(bits, "molecule"))


async def check_sums(pins, bits, rng):
    """With the design's parameters, then with new ones loaded one by one."""
    image, name = pins.component.place.image, pins.component.place.name
    weights, slope = (
        [*image[f"{name}.weights"].values, *image[f"{name}.offset"].values],
        image[f"{name}.slope"].values[0],
    )
    for _ in range(20):
        terms = [(code(rng, bits), rng.random() < 0.7) for _ in weights]
        for k, (value, connected) in enumerate([(0, False), *terms]):
            pins.set(
                bus={"early": {"index": k % len(weights)}, "value": value}, connected=connected, last=k == len(terms)
            )
            await pins.tick()
        pins.set(connected=0, last=0)
        result = await take_sum(pins)
        assert result.total == sum(w * x for w, (x, connected) in zip(weights, terms, strict=True) if connected)
        assert result.slope == slope
        k = rng.randrange(len(weights))
        weights[k], slope = code(rng, bits), code(rng, bits)
        await pins.write(image[f"{name}.weights"], weights[k], k)
        await pins.write(image[f"{name}.slope"], slope)
        await pins.write(image["gene_0.weights"], code(rng, bits), k)


async def check_results(pins, bits, rng, own, allow):
    """`allow()` says whether the element should store its result now."""
    held = 0
    for _ in range(60):
        result = {
            "element": rng.choice((own, own, own - 1)),
            "value": rng.getrandbits(bits - 1),
            "valid": rng.random() < 0.7,
        }
        pins.set(result=result)
        held = result["value"] if allow() and result["valid"] and result["element"] == own else held
        await pins.tick()
        assert pins.get("value") == held
    await pins.reset()
    assert pins.get("value") == 0


@bench
async def sums_connected_sources(pins, bits, rng):
    await check_sums(pins, bits, rng)


@bench
async def stores_its_own_results(pins, bits, rng):
    await check_results(pins, bits, rng, pins.component.place.shape.genes + 1, lambda: True)
