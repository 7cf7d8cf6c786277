"""Numbers that are written in words."""

from contextlib import suppress

from text_to_num import alpha2digit

from dialogue.languages.language import Language


def with_digits(text: str, language: Language) -> str:
    """Unchanged in a language that the library does not know."""
    with suppress(ValueError):
        return alpha2digit(text, language.base, 0)
    return text
