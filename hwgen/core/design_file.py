"""The envelope of a design file: readable JSON with a format version and a kind."""

import json
from pathlib import Path
from typing import Any

from hwgen.core.errors import InputError
from hwgen.core.files import read_limited, write_atomically

FORMAT = "hwgen-design"
VERSION = 2
MAX_BYTES = 32 << 20
RESTORE = "Restore the file, or make it again with the command that wrote it."


def write(path: Path, kind: str, fields: dict[str, Any]) -> None:
    document = {"format": FORMAT, "version": VERSION, "kind": kind, **fields}
    write_atomically(path, (_render(document, "") + "\n").encode())


def read(path: Path) -> tuple[str, dict[str, Any]]:
    """The kind and the fields that belong to it."""
    try:
        document = json.loads(read_limited(path, MAX_BYTES))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is cut short or is not JSON ({error})", RESTORE) from None
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise InputError(f"{path} is not a hwgen design file", "Pass a .json file that hwgen wrote.")
    version, kind = document.pop("version", None), document.pop("kind", None)
    if type(version) is int and version > VERSION:
        raise InputError(
            f"{path} has format version {version}, newer than version {VERSION} that this hwgen reads",
            "Upgrade hwgen.",
        )
    if version not in range(1, VERSION + 1) or not isinstance(kind, str):
        raise InputError(f"{path} lacks a valid version or kind", RESTORE)
    return kind, _from_version_1(document) if version == 1 else document


def _from_version_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Version 2 only adds fields. For the one task that version 1 had built in, their values are known."""
    try:
        ports = [*fields["inputs"], *fields["outputs"]]
        names = [f"s{k}" for k in range(10)] + ["a0", "a1"]
        if fields["provenance"]["task"] == "pendulum" and [port["name"] for port in ports] == names:
            fields["period"] = 0.01
            for port in ports:
                port["range"] = 0, 127
    except KeyError, TypeError:  # Validation will say what is wrong, if anything is.
        pass
    return fields


def _render(value: Any, indent: str) -> str:
    """JSON with one line for each port, gene or other entry of a list, so that files read and diff well."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        lines = [f"{inner}{json.dumps(key)}: {_render(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict | list):
        return "[\n" + ",\n".join(inner + json.dumps(item) for item in value) + f"\n{indent}]"
    return json.dumps(value)
