"""What a person wrote, as plain words and digits."""

import re
import unicodedata

from text_to_num import alpha2digit

from dialogue.languages.scripts import MARKS

# Around an answer, these neither add to it nor take it back.
FILLERS = frozenset(
    re.findall(
        r"\w+",
        """the a an and it its is was are of in on at near by to for with they said says called
        named number about around approx approximately roughly maybe probably just only very quite
        so ok okay um er""",
    )
)
NEGATIONS = frozenset(
    re.findall(r"\w+", "not no nope nah non none never without isnt doesnt dont didnt cant wont")
)
_HEDGE = re.compile(
    r"\bi (think|guess|believe)\b|\b(or )?something( like( that)?| similar)?\b|\bor so\b"
    r"|\bsound(s|ed)? like\b|\b(not sure|unsure) (of|about|on|how)( \w+){0,3} spel\w+|\(sp\??\)"
)
_UNKNOWN = re.compile(
    r"\b(unknown|unsure|unclear|unavailable|dunno|idk|n ?/ ?a|no (idea|answer|info\w*|details?)"
    r"|(\w*n[o]?t|never) (\w+ ){0,2}(know\w*|sure|say|said|t[eo]l[ld]|hear\w*|catch|given|ask\w*"
    r"|listed|mention\w*|stated|provided|answer\w*|remember))\b"
)
_REPEATS = re.compile(r"\b(double|triple|treble)[ -](\w+)")
_THOUSANDS = re.compile(r"(?<![\d.,])\d{1,3}(,\d{3})+(?![\d,])")
_SIGNS = str.maketrans({"&": " and ", "/": " or ", "+": " plus ", "@": " at "})
_WORD = re.compile(rf"\d+(?:\.\d+)?|[^\W\d_](?:[^\W\d_]|[{MARKS}])*")


def folded(text: str) -> str:
    """Without case, accents on Latin letters, apostrophes or hedges."""
    plain = unicodedata.normalize("NFKD", re.sub(r"['’‘`´]", "", text)).casefold()
    plain = unicodedata.normalize("NFC", re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", plain))
    return _HEDGE.sub(" ", re.sub(r"\d", lambda digit: str(int(digit[0])), plain)).strip()


def in_digits(text: str) -> str:
    """Folded, with numbers that were written in words as digits."""
    plain = _REPEATS.sub(
        lambda found: (
            " ".join([found[2]] * (2 if found[1] == "double" else 3))
            if alpha2digit(found[2], "en", 0).isdigit() or found[2] in ("o", "oh")
            else found[0]
        ),
        folded(text),
    )
    plain = re.sub(r"(?<=\d) and a half|(?<=\d) ?1⁄2", ".5", alpha2digit(plain, "en", 0))
    plain = re.sub(r"\bhalf an?\b", "0.5", plain)
    return _THOUSANDS.sub(lambda found: found[0].replace(",", ""), plain)


def words_of(text: str) -> tuple[str, ...]:
    plain = re.sub(r"(?<=\d)(st|nd|rd|th)\b|\bno\.? ?(?=\d)", "", in_digits(text))
    return tuple(_WORD.findall(plain.translate(_SIGNS)))


def says_nothing(text: str) -> bool:
    """It is blank, or says that the writer was not told."""
    plain = folded(text)
    return not _WORD.search(plain) or bool(_UNKNOWN.search(plain))


def is_number(word: str) -> bool:
    return word[0].isdigit()
