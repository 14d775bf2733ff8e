from amaranth import Signal

from hwgen.aen.rtl.elements import InputElement
from rtl_tests.support import bench, code, place

BREAKS = {"aen.rtl.elements.parameter": lambda m, write, register: Signal(register.width, init=register.values[0])}


def make(bits):
    return InputElement(place(bits, "input"))


@bench
async def holds_its_sample(pins, bits, rng):
    held = 0
    for _ in range(50):
        sample, start = code(rng, bits), rng.random() < 0.5
        pins.set(sample=sample, start=start)
        await pins.tick()
        held = sample if start else held
        assert pins.get("value") == held


@bench
async def identifier_loads_at_its_own_address_and_survives_reset(pins, bits, rng):
    image = place(bits, "input").image
    own = image["input_1.identifier"]
    assert pins.get("identifier") == own.values[0]
    await pins.write(own, own.values[0] ^ 5)
    await pins.write(image["input_2.identifier"], own.values[0])
    await pins.reset()
    assert pins.get("identifier") == own.values[0] ^ 5
