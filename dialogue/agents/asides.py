"""What a model writes that is not meant for the caller: its thinking, and calls of tools."""

import re
from typing import NamedTuple

HANG_UP = "[hang up]"
_THOUGHT = r"think|thought|reason|reflect|analysis|scratch"
_NAME = rf"[\w:]*(?:{_THOUGHT}|tool|function|invoke)\w*"
_OPENING = re.compile(
    rf"(?P<tag>(?i:<\|?(?P<name>{_NAME})(?:[ =][^<>\n]*)?\|?>)|\[(?P<capitals>THINK|TOOL_CALLS)\])"
    r"|(?P<marker>(?i:\[ ?hang[ _-]?up ?\]))"
    r"|(?P<json><\|python_tag\|>|(?:\[\s*)?\{)"
)
_IN_JSON = re.compile(r'"(?:[^"\\]|\\.)*+(?:"|$)|[{}\[\]]', re.DOTALL)
# The chat template may have written the opening tag.
END_OF_THOUGHT = re.compile(rf"(?i)</\w*(?:{_THOUGHT})\w*>")


class Sorted(NamedTuple):
    words: str
    # An aside that has not ended yet, with all that follows it.
    unfinished: str
    # Each but the thoughts.
    asides: list[str]
    hangs_up: bool


def sort_out(text: str) -> Sorted:
    words, asides, hangs_up, at = "", [], False, 0
    while found := _OPENING.search(text, at):
        words += text[at : found.start()]
        end = _end_of(found, text)
        if not re.search(_THOUGHT, (found["name"] or found["capitals"] or "").lower()):
            asides.append(text[found.start() : end])
        if end is None:
            return Sorted(words, text[found.start() :], asides, hangs_up)
        words, at, hangs_up = f"{words} ", end, hangs_up or bool(found["marker"])
    return Sorted(words + text[at:], "", asides, hangs_up)


def _end_of(opening: re.Match[str], text: str) -> int | None:
    if opening["marker"] or opening[0].endswith("/>"):
        return opening.end()
    if opening["tag"]:
        name = opening["name"] or opening["capitals"]
        closing = re.compile(rf"(?i)[<\[]\|?/{name}\|?[>\]]").search(text, opening.end())
        return closing.end() if closing else None
    depth = 0
    for token in _IN_JSON.finditer(text, opening.start()):
        depth += (token[0] in "{[") - (token[0] in "}]")
        if not depth:
            return token.end()
    return None
