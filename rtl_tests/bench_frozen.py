"""The cases of the network bench that need no loading, on the frozen circuit."""

from hwgen.aen.design import NetworkDesign
from rtl_tests import bench_network
from rtl_tests.support import bench, sample_network

BREAKS = {"graph.circuit.saturate_to_width": lambda value, width: value[:width].as_signed()}


def make(bits):
    return NetworkDesign.of(sample_network(bits)).component("frozen")


@bench
async def passes_the_network_bench(pins, bits, rng):
    for case in bench_network.CASES[:2]:
        await pins.reset()
        await case(pins, bits, rng)
