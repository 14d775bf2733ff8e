"""Options that several verbs take."""

from hwgen.core.errors import InputError


def wants_bus(bus: str) -> bool:
    if bus not in ("none", "axi-lite"):
        raise InputError(f"There is no bus {bus!r}", "Choose from: none, axi-lite.")
    return bus == "axi-lite"
