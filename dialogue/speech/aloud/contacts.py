"""Phone numbers, postcodes, links and e-mail addresses."""

import re

from dialogue.speech.aloud.numerals import digit_by_digit
from dialogue.speech.aloud.spelling import spell_out
from dialogue.speech.aloud.words import WORDS

_EXTENSION = r",? ?(?i:extension|extn?\.?|x|#) ?(?=\d)"
_PHONE = (
    r"(?<![\w.,])(?:\+\d(?:[ ().-]{0,2}\d){6,14}|\(?0\d(?:[ )-]{0,2}\d){7,10}"
    r"|(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4})"
    rf"(?:{_EXTENSION}\d+)?(?![\d:])"
)
_LINK = (
    r"(?<![\w.@-])(?:(?i:https?://|www\.)[^\s“”\"<>]*[\w/]|(?:mailto:)?[\w.+-]+@[\w-]+(?:\.[\w-]+)+"
    r"|(?:[\w-]+\.)+(?:com|org|net|edu|gov|info|io|uk|example)\b(?:/[^\s“”\"<>]*[\w/])?)"
)
# Nobody could take down a longer path.
_LONGEST_PATH = 24


def read_code(code: str) -> str:
    return digit_by_digit(spell_out(code))


def read_phone(cell: str) -> str:
    """Words beside the number, such as "(bookings)", stay words."""
    text = re.sub(rf"(?<=\d){_EXTENSION}", ", extension ", cell.replace("(0)", " "))
    text = re.sub(r"(?<=\d)\.0$", "", text).replace("+", "plus ")
    # A British number that is written in one run.
    text = re.sub(r"\b(0\d{4})(\d{6})\b", r"\1 \2", text)
    text = re.sub(r"(?<=\d)[,;] ?(?=plus|\(?\d{3})", " or ", text)
    return re.sub(
        r"\(?\d(?:[ ().–-]*\d)*", lambda found: read_code(found[0].replace(".", " ")), text
    )


def read_phones(text: str) -> str:
    return re.sub(_PHONE, lambda found: read_phone(found[0]), text)


def read_link(link: str) -> str:
    bare = re.sub(r"(?i)^(?:\w+://|mailto:)?(?:www\d?\.)?|[?#].*", "", link).lower()
    site, _, path = bare.partition("/")
    path = re.sub(r"(?:index)?\.(?:html?|php|aspx?)$", "", path).strip("/")
    if len(path) <= _LONGEST_PATH and re.fullmatch(r"[a-z/_-]+", path):
        site = f"{site}/{path}"
    # Two letters at the end are a country's.
    site = re.sub(
        r"(?<=\.)(?!co\b)[a-z]{2}(?![\w@-])", lambda found: " ".join(found[0].upper()), site
    )
    site = re.sub(r"[./@_+-]", lambda found: f" {WORDS['link_symbols'][found[0]]} ", site)
    return re.sub(r"\d+", lambda found: f" {digit_by_digit(found[0])} ", site).strip()


def read_links(text: str) -> str:
    return re.sub(_LINK, lambda found: read_link(found[0]), text)
