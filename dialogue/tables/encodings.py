"""From a file's bytes to its text."""

import re

from charset_normalizer import from_bytes

from dialogue.errors import InputError

_UNICODE = ("utf_8", "utf_16", "utf_32")
_WESTERN, _CENTRAL = "cp1252", "cp1250"
_WORD_BYTES = bytes(each if each > 127 or chr(each).isalpha() else 32 for each in range(256))
# What Western text turns into in Windows-1250, and no Central European language spells: Ł5 for £5,
# Seńor, Săo, Cittŕ, Bjřrn, Genčve. Detectors cannot tell: they take Toruń for Toruñ, and £ for Ł.
_MISSPELT = re.compile(
    r"^(ł+[km]?|[ąľ]|mł)$|[˝˛ˇ˘]|ń[aeiou]|ăo|rř|řr|^cr[čę]|[aeiou]čr|[bdfgmnptv]č[bdfgmrsv]"
    r"|(^|[aeiou])[ŕĺ]|[ŕĺ]($|[aeiou])",
    re.IGNORECASE,
)
# Cyrillic or Greek, read as Western.
_OTHER_SCRIPT = re.compile(r"[À-ÿ]{4}|^[À-ÿ]{3}$")


def decoded(source: str, content: bytes, encoding: str) -> str:
    try:
        return content.decode(encoding or _encoding(source, content)).removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        named = f"as '{encoding}'" if encoding else "without --encoding"
        raise InputError(f"{source} cannot be read {named}: {error}.") from error


def _encoding(source: str, content: bytes) -> str:
    # Tables are too full of signs for the library's measure of mess, so it rules nothing out.
    matches = from_bytes(content, threshold=100, cp_isolation=[*_UNICODE, _WESTERN, _CENTRAL])
    fitting = [name for match in matches for name in match.could_be_from_charset]
    for name in _UNICODE:
        if name in fitting:
            return name
    if not fitting:
        raise InputError(f"{source} is not text in a usual encoding. Name it with --encoding.")
    if word := _word_in_doubt(content, fitting):
        readings = " and ".join(
            f"'{word.decode(name)[:40]}' in windows-{name[2:]}" for name in sorted(fitting)
        )
        raise InputError(
            f"{source} does not say how its letters are encoded: a word reads {readings}. "
            "Name the right encoding with --encoding, or save the file as UTF-8."
        )
    return _WESTERN


def _word_in_doubt(content: bytes, fitting: list[str]) -> bytes:
    """A word that may well be other than Windows-1252 has it, unless the file is plainly that."""
    words = dict.fromkeys(content.translate(_WORD_BYTES).split())
    readings = {
        word: (word.decode(_WESTERN, "replace"), word.decode(_CENTRAL, "replace"))
        for word in words
        if not word.isascii()
    }
    differing = {word: pair for word, pair in readings.items() if pair[0] != pair[1]}
    for word, (western, _) in differing.items():
        if _WESTERN not in fitting or _OTHER_SCRIPT.search(western):
            return word
    doubted = [word for word, (_, central) in differing.items() if not _MISSPELT.search(central)]
    # One such word may be an initial, as in Ł. Nowak, so it does not outweigh many others.
    signs = len(differing) - len(doubted)
    if b"\xa3" in differing and not re.search(rb"\xa3(?!\.? ?[A-Z])", content):
        return b"\xa3"
    return doubted[0] if len(doubted) > 3 * signs else b""
