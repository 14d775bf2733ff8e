"""Amaranth expressions that both the gateware and the graph's circuits need."""

from amaranth import Cat, Mux, Value
from amaranth.lib import data


def payload_values(payload: data.View) -> list[Value]:
    """A step's flat list of values, from a payload with one field for each port."""
    fields = [payload[name] for name, _ in payload.shape()]
    return [value for field in fields for value in (field if isinstance(field, data.View) else [field])]


def saturate_to_width(value: Value, width: int) -> Value:
    """Clamp a signed value to a signed word, with no comparator."""
    excess, negative = value[width - 1 :], value[-1]
    inside = excess.all() | ~excess.any()
    return Cat(Mux(inside, value[: width - 1], (~negative).replicate(width - 1)), negative).as_signed()
