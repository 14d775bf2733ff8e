"""The envelope of a design file: readable JSON with a format version and a kind."""

import json
import shlex
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from hwgen.core.errors import InputError
from hwgen.core.files import read_limited
from hwgen.core.names import name_from
from hwgen.core.seal import MARK, read_seal, sealed

FORMAT = "hwgen-design"
VERSION = 3
MAX_BYTES = 32 << 20
RESTORE = "Restore the file, or make it again with the command that wrote it."


def to_bytes(kind: str, fields: dict[str, Any]) -> bytes:
    document = {"format": FORMAT, "version": VERSION, "seal": MARK, "kind": kind, **fields}
    return sealed(_text(document), "design")


def is_unedited(content: bytes) -> bool:
    """Of a file that `read` accepts. Before version 3 there was no seal, so only the layout can tell."""
    if seal := read_seal(content):
        return seal.intact
    document = json.loads(content)
    return document["version"] < 3 and _text(document) == content


def kind_and_sources(path: Path) -> tuple[str, list[str]]:
    """A design's kind, and the task or the files that it was made from, without the cost of validating it."""
    kind, fields = read(path)
    match fields:
        case {"provenance": {"sources": [*sources]}}:
            return kind, [source for source in sources if isinstance(source, str) and source.isprintable()]
    return kind, []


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
    document.pop("seal", None)
    if version == 1:
        document = _from_version_1(document)
    return kind, _from_version_2(document) if version <= 2 else document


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


def _from_version_2(fields: dict[str, Any]) -> dict[str, Any]:
    """Version 3 adds the sources and the columns' own names, which version 2 has only in its command."""
    with suppress(KeyError, IndexError, TypeError, ValueError, AttributeError):  # Validation will say what is wrong.
        _, verb, subject, *options = shlex.split(fields["provenance"]["command"], comments=True)
        fields["provenance"].setdefault("sources", [subject])
        if verb in ("evolve", "codesign"):
            columns = [options[options.index(option) + 1].split(",") for option in ("--inputs", "--outputs")]
            ports = [*fields["inputs"], *fields["outputs"]]
            for k, (port, column) in enumerate(zip(ports, map(str.strip, columns[0] + columns[1]), strict=False)):
                if port["name"] == name_from(column, f"column{k}") != column:
                    port.setdefault("title", column)
    return fields


def _text(document: dict[str, Any]) -> bytes:
    """From version 3 on, names in any script can be read in the file."""
    dumps = partial(json.dumps, ensure_ascii=document["version"] < 3)
    return (_render(document, "", dumps) + "\n").encode(errors="backslashreplace")


def _render(value: Any, indent: str, dumps: Callable[[Any], str]) -> str:
    """JSON with one line for each port, gene or other entry of a list, so that files read and diff well."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        lines = [f"{inner}{dumps(key)}: {_render(item, inner, dumps)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict | list):
        return "[\n" + ",\n".join(inner + dumps(item) for item in value) + f"\n{indent}]"
    return dumps(value)
