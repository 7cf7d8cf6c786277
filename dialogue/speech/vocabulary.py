"""The words of a domain, in the forms that bias each recogniser towards them."""

import re
import unicodedata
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


def spoken_words(text: str) -> list[str]:
    """Lower-case words as a pronouncing dictionary has them: without accents, but in any script."""
    plain = unicodedata.normalize("NFKD", text.casefold().replace("&", " and ").replace("’", "'"))
    return re.findall(r"[^\W_]+(?:'[a-z]+)?", re.sub(r"[\u0300-\u036f]", "", plain))
