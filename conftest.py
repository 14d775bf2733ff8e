import secrets
from collections import Counter

import pytest

from hwgen.flow import cache

SHARES = 8
USUAL_SECONDS = 8


def pytest_addoption(parser):
    parser.addoption("--turn", type=int, help=f"also run one in {SHARES} of the slow cases, chosen by this number")


def pytest_terminal_summary(terminalreporter, config):
    if (turn := config.getoption("turn")) is not None:
        terminalreporter.write_line(f"The slow cases of --turn {turn % SHARES} were included.")


def _slow_cases(items):
    """Each with its seconds."""
    seen = Counter()
    for item in items:
        if mark := item.get_closest_marker("slow"):
            seen[item.function] += 1
            if seen[item.function] > mark.kwargs.get("after", 0):
                yield item, mark.kwargs.get("seconds", USUAL_SECONDS)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Any `SHARES` turns in a row run every slow case. The longest are dealt first, each to the lightest share."""
    turn, loads = config.getoption("turn"), [0] * SHARES
    for item, seconds in sorted(_slow_cases(items), key=lambda case: (-case[1], case[0].nodeid)):
        share = loads.index(min(loads))
        loads[share] += seconds
        if turn is None or share != turn % SHARES:
            item.add_marker("resting")


@pytest.fixture
def sabotage(monkeypatch):
    """Like `monkeypatch.setattr`, for the code of a circuit. Verilog neither comes from the cache nor spoils it."""
    monkeypatch.setattr(cache, "design_key", lambda design: [secrets.token_hex(16)])
    return monkeypatch.setattr
