"""Numbers that are no date, sum or measure: fractions, ordinals, sizes and the names of models."""

import re
import unicodedata

from dialogue.speech.aloud.numerals import NUMBER, cardinal, fraction, in_pairs, ordinal
from dialogue.speech.aloud.quantities import unit_name
from dialogue.speech.aloud.words import DASH, WORDS

_PARTS = (2, 3, 4, 8, 16)
_FRACTION = (
    r"(?<![\w./])(?:(\d{1,6}) )?(\d{1,3}(?:\.\d+)?)/(\d{1,3})(?![\d/]|\.\d)"
    r"( ?(?:[a-z]+\b|[\"″]))?"
)
_MIXED = r"\b(?=[^\W_]*\d)(?=[^\W_]*[^\W\d_])[^\W_]+(?:(?<=\d)\.\d[^\W_]*)?"


def read_signs(text: str) -> str:
    """The signs around a number. The number stays, for whichever reader it belongs to."""
    text = re.sub(
        r"(?<![^\s(])(?<!\d )[-−](?=[$£€]?\.?\d)|(?<=[$£€])(?<!\d.)(?<!\d .)-(?=\d)", "−", text
    )
    text = re.sub(r"([$£€]?)−", r"minus \1", text)
    text = re.sub(r"(?:#|\b[Nn]o\. ?|№ ?)(?=\d)", " number ", text)
    return re.sub(r"\b(\d{3,4}) ?[x×] ?(\d{3,4})\b(?![.,]\d| ?[cm]m)", _resolution, text)


def read_sizes(text: str) -> str:
    text = re.sub(r"(?:(?<=[\d\"”])|(?<=\d[cm]m)|(?<=\d [cm]m)) ?[x×] ?(?=\d)", " by ", text)
    return re.sub(r"(?<![\w.])(\d+) ?[x×](?!\w)", r"\1 times", text)


def read_fraction_signs(text: str) -> str:
    """As digits: "1½" becomes "1 1/2"."""
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", text)
    return re.sub("[¼-¾⅐-⅞]", lambda f: unicodedata.normalize("NFKC", f[0]).replace("⁄", "/"), text)


def read_fractions(text: str) -> str:
    return re.sub(_FRACTION, _over, text)


def read_part_numbers(text: str) -> str:
    """The "11h" of "Z50-A-11h" is no length of time."""
    return re.sub(r"(?<![\w-])(?:[A-Za-z]+-)*[A-Za-z]{1,4}\d\w*(?:-\w+)+(?![:.]\d)", _model, text)


def read_figures(text: str, are_labels: bool) -> str:
    """Every number that is left. In a name, "250" is a label: "two fifty"."""
    text = re.sub(r"(?i)\b(\d{1,9})(?:st|nd|rd|th)\b", lambda found: ordinal(found[1]), text)
    text = re.sub(rf"(?<![\w.-])({NUMBER})([^\W\d]*){DASH}(?=\d+(?!\d*-\d))", r"\1\2 to ", text)
    text = re.sub(
        rf"(?<![\w.])({NUMBER})(k|bn|(?<=\.\d)[KM])\b",
        lambda found: f"{cardinal(found[1])} {WORDS['multipliers'][found[2].lower()]}",
        text,
    )
    text = re.sub(r"\d+(?:\.\d+){2,}", lambda found: found[0].replace(".", " point "), text)
    text = re.sub(r"(?<=\d) ?: ?(?=\d)", " to ", re.sub(r"(?<=\d)/(?=\d)", " slash ", text))
    text = re.sub(r"(?<=\d)-(?=\w)|(?<=\w)-(?=[^\W\d]*\d)", " ", text)
    text = re.sub(r"(?<![\w.])(\d+\.\d+)(?=[^\W\d])", r"\1 ", text)
    text = re.sub(r"\b\d{3,4}(?= [A-Z]+\d)", lambda found: in_pairs(found[0]), text)
    text = re.sub(_MIXED, _model, text)
    return re.sub(NUMBER, lambda f: _label(f[0]) if are_labels else cardinal(f[0]), text)


def _resolution(found: re.Match[str]) -> str:
    return f"{in_pairs(found[1])} by {in_pairs(found[2])}"


def _over(found: re.Match[str]) -> str:
    whole, above, below = found[1], found[2], int(found[3])
    lead, after = f"{whole} " if whole else "", found[4] or ""
    if below not in _PARTS or "." in above or not 0 < int(above) < below:
        is_score = below in (5, 10, 20, 100) and float(above) <= below
        return f"{lead}{above} out of {below}{after}" if is_score else found[0]
    said = fraction(int(above), below)
    unit = unit_name(after, one=not whole) if after != " in" else ""
    if whole:
        return f"{cardinal(whole)} and {said}{f' {unit}' if unit else after}"
    if not unit:
        return said + after
    return f"{'half' if below == 2 else f'{said} of'} {'an' if unit[0] in 'aeiouh' else 'a'} {unit}"


def _label(written: str) -> str:
    if written.isdecimal():
        return in_pairs(written)
    return cardinal(written) + (" point oh" if written.endswith(".0") else "")


def _model(found: re.Match[str]) -> str:
    """Short runs of letters are letters: "i5" is "I five", but "Core2" is "Core two"."""
    parts = re.findall(r"\d+(?:\.\d+)?|[^\W\d]+", found[0])
    return " ".join(
        _label(part) if part[0].isdecimal() else " ".join(part.upper()) if len(part) < 3 else part
        for part in parts
    )
