"""The streams that every design's component has."""

from collections.abc import Sequence
from typing import Any

from amaranth import Shape
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hwgen.core.beats import BeatFormat
from hwgen.core.design import Design
from hwgen.core.parameters import Image
from hwgen.core.ports import Port


def payload_layout(ports: Sequence[Port], framed: bool) -> data.StructLayout:
    """One field for each port, by name. A framed stream has `data`, one padded value, and `last`."""
    if framed:
        return data.StructLayout({"data": BeatFormat(ports, framed).width, "last": 1})

    def field(port: Port) -> Any:
        value = Shape(port.width, port.signed)
        return data.ArrayLayout(value, port.size) if port.shape else value

    return data.StructLayout({port.name: field(port) for port in ports})


def load_layout(image: Image) -> data.StructLayout:
    """A word to write or, with `commit` set, the end of a load."""
    return data.StructLayout({"address": image.address_width, "data": image.data_width, "commit": 1})


def core_signature(design: Design, image: Image | None) -> wiring.Signature:
    """`i` takes a step's inputs and `o` gives its outputs. `p` loads parameters, if there is an `image`."""
    members = {
        "i": In(stream.Signature(payload_layout(design.inputs, design.framed))),
        "o": Out(stream.Signature(payload_layout(design.outputs, design.framed))),
    }
    if image is not None:
        members["p"] = In(stream.Signature(load_layout(image)))
    return wiring.Signature(members)
