"""Abbreviations, initials and symbols."""

import re
import unicodedata

from dialogue.speech.aloud.words import SMALL_WORDS, STOP, WORDS, any_of

_TRAILING = WORDS["trailing"] | WORDS["streets"]
_INITIALISMS = frozenset(WORDS["initialisms"].split())
# "John F. Kennedy", but not "Block B. It is".
_INITIAL = rf"(?<![\w'’])(?<![A-Z] )([A-Z])\.(?= (?!(?i:{any_of(SMALL_WORDS)})\b(?!\.))\w)"
# A word without a vowel, or capitals that no English word begins with.
_UNSAYABLE = (
    r"(?i:(?!hmm|.wm)[^aeiouy]+)|(?![BCFGP][LR]|[DTW]R|[CTW]H|TW|S[^DRS])[^AEIOUYa-z]{2}[A-Z]{1,2}"
)
_WORD = rf"(?<![\w'’])((?i:e\.g|i\.e|n/a|w/o)|[A-Za-z]{{2,6}})\b(?!['’]t)({STOP})(\.?)"


def read_abbreviations(text: str) -> str:
    text = re.sub(rf"(?:(?<=[&,] )co|(?<=\w )Co)\b(?!-)(?:\.(?= Ltd| Inc)|{STOP})", "Company", text)
    text = re.sub(_WORD, _word, re.sub(r"\bw/(?!o\b) ?", "with ", text))
    text = re.sub(rf"\b[A-Za-z](?:\.[A-Za-z]\b)+{STOP}", _initials, text)
    return re.sub(_INITIAL, r"\1", text)


def read_symbols(text: str) -> str:
    text = re.sub(r"\s*(?:[(\[{|•·\n—–]|[)\]}](?!\s*[,.?!;]|\s*$)| - )\s*", ", ", text)
    return re.sub(r"[^\w\s,.?!:;'’“”-]|[_²³¹]", _symbol, text)


def _word(found: re.Match[str]) -> str:
    word, stop, last_stop = found.groups()
    lower, after = word.lower(), found.string[found.end() :]
    is_dotted_or_usual = stop or last_stop or word.istitle() or lower not in ("apt", "ft", "ms")
    if lower in WORDS["leading"] and is_dotted_or_usual and after[:1] in (" ", ","):
        return str(WORDS["leading"][lower])
    if lower in _TRAILING and word not in ("HR", "SR"):
        return f"{_TRAILING[lower]}{last_stop}"
    if word in WORDS["roman"]:
        return f"{WORDS['roman'][word]}{stop}{last_stop}"
    if word in _INITIALISMS or re.fullmatch(_UNSAYABLE, word):
        return f"{' '.join(word.upper())}{stop}{last_stop}"
    return found[0]


def _initials(found: re.Match[str]) -> str:
    return " ".join(found[0].replace(".", "").upper())


def _symbol(found: re.Match[str]) -> str:
    if unicodedata.category(found[0]).startswith("M"):
        # An accent, or a vowel of a script that writes them as marks.
        return found[0]
    return f" {WORDS['symbols'].get(found[0], '')} "
