"""The wording that ships: `glossary.toml` for well-known columns, and `replies.toml`."""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from dialogue.errors import InputError


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


@cache
def glossary() -> dict[str, Any]:
    return read_toml(Path(__file__).with_name("glossary.toml"))


def glossary_entry(column: str) -> dict[str, Any]:
    bare = "".join(filter(str.isalnum, column))
    return next((entry for entry in glossary()["slot"] if bare in entry["columns"]), {})


def usual_replies() -> dict[str, tuple[str, ...]]:
    replies = read_toml(Path(__file__).with_name("replies.toml"))
    return {key: tuple(texts) for key, texts in replies.items()}
