"""A network reached only through the two UART pins."""

import cocotb

from hwgen.aen.design import NetworkDesign
from hwgen.core.beats import Beat
from hwgen.gateware.bridge import TIMEOUT_BITS, Command, UartBridge
from rtl_tests.support import bench, code, sample_network

WIDTHS = (4, 12)
DIVISOR = 6
BREAKS = {"gateware.bridge.ResetInserter": lambda _: lambda core: core}


def make(bits):
    design = NetworkDesign.of(sample_network(bits))
    return UartBridge(design, design.architecture(), DIVISOR)


async def send(pins, message):
    for byte in message:
        for level in (0, *(byte >> k & 1 for k in range(8)), 1):
            pins.set(rx=level)
            await pins.tick(DIVISOR)


async def receive(pins, count):
    value = 0
    for byte in range(count):
        while pins.get("tx"):
            await pins.tick()
        await pins.tick(DIVISOR // 2)
        for bit in range(8):
            await pins.tick(DIVISOR)
            value |= pins.get("tx") << 8 * byte + bit
        await pins.tick(DIVISOR)
        assert pins.get("tx")
    return value


async def follow(pins, bits, rng, design):
    model, inputs, outputs = design.model(), design.input_format, design.output_format
    for _ in range(5):
        row = [code(rng, bits) for _ in design.inputs]
        answer = cocotb.start_soon(receive(pins, outputs.width // 8))
        await send(pins, bytes([Command.STEP]) + inputs.pack(row)[0].data.to_bytes(inputs.width // 8, "little"))
        assert outputs.unpack([Beat(await answer, True)]) == model.step(row)


@bench
async def steps_resets_loads_and_drops_a_stalled_command(pins, bits, rng):
    await follow(pins, bits, rng, NetworkDesign.of(sample_network(bits)))
    design = NetworkDesign.of(sample_network(bits, 3))
    image = design.image()
    for address, data in image.words():
        word = address.to_bytes(-(-image.address_width // 8), "little") + data.to_bytes(-(-bits // 8), "little")
        await send(pins, bytes([Command.WRITE]) + word)
    await send(pins, [Command.COMMIT])
    await follow(pins, bits, rng, design)
    await send(pins, [Command.STEP, 7])
    await pins.tick((TIMEOUT_BITS + 1) * DIVISOR)
    await send(pins, [Command.RESET])
    await follow(pins, bits, rng, design)
