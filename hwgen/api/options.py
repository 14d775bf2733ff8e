"""Options that several verbs take."""

from hwgen.core.errors import require_choice


def wants_bus(bus: str) -> bool:
    require_choice("bus", bus, ("none", "axi-lite"))
    return bus == "axi-lite"
