"""A user's TOML or JSON, as values that can be stored and shown. The site reads it `apart`."""

import json
import re
import tomllib
from collections.abc import Callable
from typing import Any

from dialogue.errors import InputError

MAX_DEPTH = 32
# `tomllib` takes time and memory by the square of a key's parts.
_LONG_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"[^"\n]*+"|'[^'\n]*+')[ \t]*+){100}""")


def read_toml(source: str, text: str) -> dict[str, Any]:
    if found := _LONG_KEY.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise _too_deep(f"{source}, line {line},")
    return _parsed(source, text, tomllib.loads, "TOML")


def read_json(source: str, text: str) -> Any:
    return _parsed(source, text, json.loads, "JSON")


def _parsed(source: str, text: str, parse: Callable[[str], Any], language: str) -> Any:
    try:
        found = parse(text)
        # Half of a surrogate pair, or a number of thousands of digits, could not be written again.
        json.dumps(found, default=str, ensure_ascii=False).encode()
        if _depth(found) > MAX_DEPTH:
            raise _too_deep(source)
    except ValueError as error:
        raise InputError(f"{source} is not {language}: {str(error)[:300]}") from error
    except RecursionError as error:
        raise _too_deep(source) from error
    return found


def _depth(value: object) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def _too_deep(source: str) -> InputError:
    return InputError(f"{source} is nested more than {MAX_DEPTH} deep.")
