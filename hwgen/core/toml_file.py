"""Settings that users write in TOML."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from hwgen.core.errors import InputError
from hwgen.core.files import read_limited
from hwgen.core.record import Record, first_problem

MAX_BYTES = 1 << 20


def read_toml[R: Record](path: Path, model: type[R], page: str, **given: Any) -> R:
    """`page` is where the manual describes the file, and `given` are fields that do not come from it."""
    try:
        text = read_limited(path, MAX_BYTES).decode("utf-8-sig")
        return model.model_validate(tomllib.loads(text) | given)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text", "Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        cause = first_problem(error) if isinstance(error, ValidationError) else error
        raise InputError(f"{path} is wrong: {cause}", f"Correct it; docs/{page}.md describes its fields.") from None
