"""The words of a domain, in the forms that bias each recogniser towards them."""

from dataclasses import dataclass
from typing import Literal

from pydantic import TypeAdapter


@dataclass(frozen=True)
class Vocabulary:
    # What callers might say, for a language model.
    sentences: tuple[str, ...]
    # Values and names, spelt as they should be written.
    terms: tuple[str, ...]
    format: Literal[1] = 1

    def to_bytes(self) -> bytes:
        return _JSON.dump_json(self)

    @staticmethod
    def from_bytes(content: bytes) -> "Vocabulary":
        return _JSON.validate_json(content)


_JSON = TypeAdapter(Vocabulary)
