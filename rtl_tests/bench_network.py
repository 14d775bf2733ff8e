from amaranth import Module

from hwgen.aen.design import NetworkDesign
from hwgen.aen.model import Model
from hwgen.aen.rtl.elements import ExpressionController
from hwgen.gateware.parameters import ParameterPort
from rtl_tests.support import bench, code, sample_network, strictly_within


class NeverHolds(ParameterPort):
    def elaborate(self, platform):
        m = super().elaborate(platform)
        m.d.comb += self.hold.eq(self.clear)
        return m


class NeverSuppresses(ExpressionController):
    def elaborate(self, platform):
        return Module()


BREAKS = {
    "aen.rtl.elements.Gene._stores": lambda self: 1,
    "aen.rtl.elements.within": strictly_within,
    "aen.rtl.elements.ExpressionController": NeverSuppresses,
    "aen.rtl.shell.ResetInserter": lambda _: lambda m: m,  # A commit keeps the run state.
    "aen.rtl.shell.ParameterPort": NeverHolds,
}


def make(bits):
    return NetworkDesign.of(sample_network(bits)).component()


async def send(pins, port, payload):
    pins.set(**{f"{port}__payload": payload, f"{port}__valid": 1})
    while not pins.get(f"{port}__ready"):
        await pins.tick()
    await pins.tick()
    pins.set(**{f"{port}__valid": 0})


async def start(pins, bits, rng):
    row = [code(rng, bits) for _ in pins.component.i.payload.shape()]
    await send(pins, "i", {f"x{k}": value for k, value in enumerate(row)})
    return row


async def finish(pins, rng):
    """The outputs after some back-pressure, and the latency."""
    latency = 1
    while not pins.get("o__valid"):
        await pins.tick()
        latency += 1
    await pins.tick(rng.choice((0, 0, 3)))
    outputs = pins.get("o__payload")
    pins.set(o__ready=1)
    await pins.tick()
    pins.set(o__ready=0)
    return [outputs[name] for name, _ in outputs.shape()], latency


async def load(pins, network, words=None):
    """All of a network and a commit, or only its first `words`."""
    for address, data in list(NetworkDesign.of(network).image().words())[:words]:
        await send(pins, "p", {"address": address, "data": data})
    if words is None:
        await send(pins, "p", {"commit": 1})


async def follow(pins, bits, rng, network, steps):
    """Compare with the model, and count the steps whose outputs would differ without molecules."""
    model, bare = Model(network), Model(network.model_copy(update={"molecules": ()}))
    changed = 0
    for _ in range(steps):
        await pins.tick(rng.choice((0, 0, 2)))
        row = await start(pins, bits, rng)
        outputs, latency = await finish(pins, rng)
        assert outputs == model.step(row)
        assert latency == pins.component.schedule.latency
        changed += outputs != bare.step(row)
    return changed


async def computes_its_design_with_no_loading(pins, bits, rng):
    await follow(pins, bits, rng, sample_network(bits), 30)


async def reset_in_any_cycle_of_a_step_clears_the_state(pins, bits, rng):
    network = sample_network(bits)
    for cycles in range(pins.component.schedule.latency + 2):
        await start(pins, bits, rng)
        await pins.tick(cycles)
        await pins.reset()
        await follow(pins, bits, rng, network, 2)


async def reloaded_parameters_take_effect_and_suppression_changes_results(pins, bits, rng):
    changed = 0
    for seed in range(1, 9):
        await load(pins, network := sample_network(bits, seed))
        changed += await follow(pins, bits, rng, network, 20)
        await pins.reset()
        await follow(pins, bits, rng, network, 3)
    assert changed > 20


async def a_load_waits_for_the_step_and_half_an_image_never_runs(pins, bits, rng):
    await load(pins, old := sample_network(bits, 20))
    row = await start(pins, bits, rng)
    pins.set(p__valid=1, p__payload={})
    assert (await finish(pins, rng))[0] == Model(old).step(row)
    assert not pins.get("i__ready")
    await load(pins, new := sample_network(bits, 21), words=30)
    await pins.reset()
    for _ in range(20):
        await pins.tick()
        assert not pins.get("i__ready")
    await load(pins, new)
    await follow(pins, bits, rng, new, 10)


CASES = (
    computes_its_design_with_no_loading,
    reset_in_any_cycle_of_a_step_clears_the_state,
    reloaded_parameters_take_effect_and_suppression_changes_results,
    a_load_waits_for_the_step_and_half_an_image_never_runs,
)
with_no_loading, with_resets, with_reloads, with_half_a_load = map(bench, CASES)
