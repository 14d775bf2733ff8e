from hwgen.aen.rtl.elements import Gene
from rtl_tests.bench_molecule import check_results, check_sums
from rtl_tests.support import bench, place

BREAKS = {"aen.rtl.elements.Gene._stores": lambda self: 1}


def make(bits):
    return Gene(place(bits, "gene"))


@bench
async def sums_connected_sources(pins, bits, rng):
    await check_sums(pins, bits, rng)


@bench
async def keeps_its_value_while_suppressed(pins, bits, rng):
    def express():
        pins.set(expressed=(expressed := rng.random() < 0.5))
        return expressed

    await check_results(pins, bits, rng, 1, express)
