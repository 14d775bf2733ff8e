from amaranth import signed

from hwgen.aen.network import Shape
from hwgen.aen.rtl.sigmoid import LutSigmoid
from hwgen.aen.schedule import sigmoid_latency
from hwgen.gateware.logic import delayed
from rtl_tests.support import bench

WIDTHS = (4, 5, 6, 7, 8, 9, 16, 32)
BREAKS = {"aen.rtl.sigmoid.delayed": lambda m, value: delayed(m, value) | 1}


def make(bits):
    return LutSigmoid(Shape(bits, 1, 1, 0, 1), signed(3 * bits + 6))


@bench
async def every_entry_and_threshold_equals_the_model(pins, bits, rng):
    shape = Shape(bits, 1, 1, 0, 1)
    table, limit = shape.activation.table(bits), 1 << (3 * bits + 5)
    span, segment = table.reach << table.shift, 1 << (table.shift + table.fraction_bits)
    powers = list(range(-span - 2, span + 2)) if span < 5000 else []
    powers += [
        p for start in range(-span, span + 1, segment) for p in (start - 1, start, start + rng.randrange(segment))
    ]
    powers += [threshold - below for threshold in table.thresholds for below in (0, 1)]
    powers += [-limit, limit - 1, *(sign << bit for bit in range(3 * bits + 5) for sign in (1, -1))]
    seen, latency = [], sigmoid_latency(shape)
    for power in powers + [0] * (latency - 1):
        pins.set(power=power)
        await pins.tick()
        seen.append(pins.get("value"))
    assert seen[latency - 1 :] == [table(power) for power in powers]
