"""Number formats, ranges and error bounds, as users type them."""

import math
import re
from collections.abc import Sequence

from hwgen.core.errors import InputError
from hwgen.core.names import normalised
from hwgen.core.ports import Port


def port_of(name: str, text: str, shape: tuple[int, ...] = ()) -> Port:
    """From a format such as `s3.4` or `u0.8`."""
    match = re.fullmatch(r"([su])(-?\d{1,3})\.(-?\d{1,3})", text.strip().lower())
    width = match and (match[1] == "s") + int(match[2]) + int(match[3])
    if not match or not width or not 1 <= width <= 128 or abs(int(match[3])) > 256:
        remedy = "Write s or u, the integer bits, a point and the fractional bits, as in s3.4."
        raise InputError(f"{text!r} is not a format of 1 to 128 bits", remedy)
    return Port(name=name, width=width, signed=match[1] == "s", frac=int(match[3]), shape=shape)


def parse_ranges(texts: Sequence[str]) -> dict[str, tuple[float, float]]:
    """From such as `x=-2:2`."""
    ranges = {}
    for text in texts:
        try:
            name, ends = text.split("=")
            low, high = map(float, ends.split(":"))
        except ValueError:
            low = high = math.nan
        if not -1e18 < low < high < 1e18:
            raise InputError(f"{text!r} is not a range", "Write it as in x=-2:2, lower end first.")
        ranges[normalised(name)] = low, high
    return ranges


def parse_error(text: str | float, ulp: float, full_scale: float) -> float:
    """An absolute error, from `2ulp`, `1%` of the full scale, or a plain number."""
    match = re.fullmatch(r"(.*?) *(ulps?|lsbs?|%|)", str(text).strip().lower())
    try:
        assert match is not None
        value = float(match[1]) * {"%": full_scale / 100, "": 1.0}.get(match[2], ulp)
    except ValueError, AssertionError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise InputError(f"{text!r} is not an error bound", "Write it as in 1ulp, 0.5% or 0.01.")
    return value
