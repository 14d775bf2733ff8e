from amaranth import signed

from hwgen.aen.rtl.mac import Mac
from rtl_tests.support import bench, code

TERMS = 257
BREAKS = {"aen.rtl.mac.sum_shape": lambda bits, terms: signed(3 * bits)}  # The paper's width.


def make(bits):
    return Mac(bits, TERMS)


@bench
async def sums_are_exact_and_held(pins, bits, rng):
    low, high = -1 << (bits - 1), (1 << (bits - 1)) - 1
    sums = [[(low, low, 1)] * TERMS, [(low, high, 1)] * TERMS]
    sums += [
        [(code(rng, bits), code(rng, bits), rng.random() < 0.7) for _ in range(rng.randint(1, 20))] for _ in range(30)
    ]
    for terms in sums:
        for k, (weight, value, enable) in enumerate(terms, 1):
            pins.set(term={"weight": weight, "value": value, "enable": enable, "last": k == len(terms)})
            await pins.tick()
            assert not pins.get("sum__valid")
        pins.set(term={"weight": high, "value": high})
        for _ in range(rng.randint(1, 3)):
            await pins.tick()
            assert pins.get("sum__valid")
            assert pins.get("sum__payload") == sum(w * x for w, x, enable in terms if enable)
        pins.set(sum__ready=1)
        await pins.tick()
        pins.set(sum__ready=0)
