"""What goes onto a board: a clock, and the core behind the UART bridge."""

from itertools import product
from typing import Any, NamedTuple

from amaranth import ClockDomain, Elaboratable, Instance, Module, Signal
from amaranth.lib import cdc, io

from hwgen.core.design import Architecture, Design
from hwgen.gateware.bridge import UartBridge

_SETTLE_SECONDS = 15e-6
"""An iCE40's block RAM reads zeros for some microseconds after configuration."""


class Ice40Pll(NamedTuple):
    mhz: float
    dividers: dict[str, int]


def ice40_pll(input_mhz: float, wanted_mhz: float) -> Ice40Pll:
    """The closest setting within the limits of the phase detector and the oscillator."""
    settings = []
    for r, f, q in product(range(16), range(128), range(1, 7)):
        detector = input_mhz / (r + 1)
        if 10 <= detector <= 133 and 533 <= detector * (f + 1) <= 1066:
            filter_range = 1 + sum(detector >= edge for edge in (17, 26, 44, 66, 101))
            dividers = {"DIVR": r, "DIVF": f, "DIVQ": q, "FILTER_RANGE": filter_range}
            settings.append(Ice40Pll(detector * (f + 1) / (1 << q), dividers))
    return min(settings, key=lambda setting: abs(setting.mhz - wanted_mhz))


class BoardTop(Elaboratable):
    def __init__(self, design: Design, architecture: Architecture, baud: int, pll: Ice40Pll | None) -> None:
        self._design, self._architecture, self._baud, self._pll = design, architecture, baud, pll

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        hertz = self._pll.mhz * 1e6 if self._pll else platform.default_clk_frequency
        if self._pll:
            m.domains.sync = sync = ClockDomain()
            m.domains.start = start = ClockDomain(local=True)
            locked, timer = Signal(), Signal(int(_SETTLE_SECONDS * hertz).bit_length() + 1)
            m.submodules.pll = Instance(
                "SB_PLL40_PAD",
                p_FEEDBACK_PATH="SIMPLE",
                **{f"p_{name}": value for name, value in self._pll.dividers.items()},
                i_PACKAGEPIN=platform.request(platform.default_clk, dir="-").io,
                i_RESETB=1,
                i_BYPASS=0,
                o_PLLOUTGLOBAL=sync.clk,
                o_LOCK=locked,
            )
            m.submodules.lock = cdc.ResetSynchronizer(~locked, domain="start")
            m.d.start += timer.eq(timer + ~timer[-1])
            m.d.comb += [start.clk.eq(sync.clk), sync.rst.eq(~timer[-1])]

        pins = platform.request("uart", 0, dir="-")
        m.submodules.bridge = bridge = UartBridge(self._design, self._architecture, round(hertz / self._baud))
        m.submodules.rx = rx = io.Buffer("i", pins.rx)
        m.submodules.tx = tx = io.Buffer("o", pins.tx)
        m.d.comb += [bridge.rx.eq(rx.i), tx.o.eq(bridge.tx)]
        return m
