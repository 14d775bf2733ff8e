"""The network bench on the folded circuit, with one lane, with spare lanes, and with a lane for each gene."""

from hwgen.aen.design import NetworkDesign
from rtl_tests import bench_network
from rtl_tests.support import bench, sample_network, strictly_within

LANES = {4: 1, 8: 2, 16: 1, 32: 5}
BREAKS = {"aen.rtl.lane.within": strictly_within, "aen.rtl.folded.ExpressionController": bench_network.NeverSuppresses}


def make(bits):
    return NetworkDesign.of(sample_network(bits)).component("folded", LANES[bits])


@bench
async def passes_the_network_bench(pins, bits, rng):
    for case in bench_network.CASES:
        await pins.reset()
        await case(pins, bits, rng)
