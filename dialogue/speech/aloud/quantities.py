"""Sums of money, and numbers with a unit."""

import re
from functools import cache

from dialogue.speech.aloud.numerals import NUMBER, cardinal
from dialogue.speech.aloud.words import DASH, SMALL_WORDS, STOP, WORDS, any_of

_LOCALE = "en_GB"
_FAMILIAR: dict[str, list[str]] = WORDS["familiar_currencies"]
_CODES = {code: code for code in WORDS["currency_codes"].split()}
_SIGNS = WORDS["currency_signs"] | _CODES | {code.lower(): code for code in _FAMILIAR}
_NOUNS = {noun: code for code, nouns in _FAMILIAR.items() for noun in nouns[:2]}
_SUM = (
    r"(?:\d{1,3}(?:\.\d{3})*,\d\d(?!,?\d)|" + NUMBER + ")"
    r"(?:(?i:k|mn?|bn?)\b| (?:thousand|lakh|million|crore|billion)\b)?"
)
_SIGN = any_of(_SIGNS)
_SIGN_FIRST = (
    rf"(?<!\w)(?P<sign>{_SIGN}) ?(?P<low>{_SUM})(?:{DASH}(?:(?P=sign) ?)?(?P<high>{_SUM}))?"
    rf"(?: (?P<code>{any_of(_CODES)}|dollars|pounds|euros)\b)?"
)
_SIGN_LAST = (
    rf"(?<![\w.,])(?P<low>{_SUM})(?:{DASH}(?P<high>{_SUM}))? ?"
    rf"(?P<sign>{_SIGN}|(?i:{any_of(_NOUNS)}))(?:(?<![a-z])|(?!\w))(?![A-Z\d])"
)
_UNITS = {
    spelling: unit for unit, spellings in WORDS["units"].items() for spelling in spellings.split()
} | {spelling: spelling for spelling in WORDS["other_units"]}
_UNIT = (
    r"(?i:(?:sq|cu|fl)\.? ?(?:ft|km|mi|m|oz)|l/100 ?km|[°º] ?[cf])(?!\w)"
    r"|[^\W\d_]+[23]?(?![\w'’])|''|[%\"″”′°℃℉¢*★]"
)
_MEASURE = (
    rf"(?P<article>\b[Aa]n? )?(?<![\w.])(?P<low>{NUMBER})(?:{DASH}(?P<high>{NUMBER}))?"
    rf"(?P<gap>[ -]?)(?P<unit>{_UNIT})(?P<stop>{STOP})(?P<to>{DASH}(?=\d))?"
)
_PERIODS = "day|night|week|month|year|hour|minute|person|head|adult|child|room|seat|unit|item"


def read_money(text: str) -> str:
    text = re.sub(rf"(?<=\d) ?({_SIGN}){DASH}(?=[\d.,]+ ?\1)", "-", text)
    text = re.sub(_SIGN_LAST, _money, re.sub(_SIGN_FIRST, _money, text))
    return re.sub(
        r"(?<![\w.])([1-9]\d?)p\b", lambda found: _price(f"0.{found[1]:0>2}", "GBP"), text
    )


def read_measures(text: str) -> str:
    text = re.sub(r"\b(\d)['′] ?(\d\d?)(?:[\"″”]|'')", r"\1 ft \2in", text)
    text = re.sub(r"\b(\d+h)(\d\d?) ?m(?:in)?\b|\b(\d+h) (\d\d?)m\b", r"\1\3 \2\4 min", text)
    return re.sub(_MEASURE, _measure, text)


def read_rates(text: str) -> str:
    """The "/night" of "$80/night". It must be read while the number still shows what it is."""

    def rate(found: re.Match[str]) -> str:
        unit = unit_name(found[2], one=True)
        if not unit and not re.fullmatch(_PERIODS, found[2].lower()):
            return found[0]
        return f"{found[1]} per {unit or found[2]}"

    return re.sub(r"(\d ?[^\s\d/]{0,7}) ?/ ?([^\W\d_]+2?)\b", rate, text)


def read_currency_signs(text: str) -> str:
    """Those that stand with no sum: a price of "££", or "in USD"."""

    def signs(found: re.Match[str]) -> str:
        code, count = _SIGNS[found[1]], len(found[0])
        if count == 1:
            return f" {_currency_name(code, one=False)} "
        return f" {cardinal(str(count))} {_currency_name(code, one=True)} signs "

    text = re.sub(r"\b(?:USD|GBP|EUR|INR|JPY)\b", lambda found: _FAMILIAR[found[0]][1], text)
    return re.sub(rf"([{''.join(each for each in _SIGNS if len(each) == 1)}])\1*", signs, text)


def unit_name(written: str, one: bool) -> str:
    """Empty if no unit is written so."""
    unit = _unit(written)
    return _unit_name(unit, one) if unit else ""


def _money(found: re.Match[str]) -> str:
    sign, low, high = found["sign"], found["low"], found["high"]
    code = _CODES.get(found.groupdict().get("code")) or _SIGNS.get(sign) or _NOUNS[sign.lower()]
    if sign.lower().startswith("pound") and re.search(r"\.\d$", high or low):
        # A weight: a price has two decimals.
        return found[0]
    if not high:
        return _price(low, code)
    first = _price(low, code).removesuffix(f" {_currency_name(code, one=False)}")
    return f"{first} to {_price(high, code)}"


def _price(written: str, code: str) -> str:
    if re.search(r",\d\d$", written):
        written = written.replace(".", "").replace(",", ".")
    figure = written.rstrip("abcdefghijklmnopqrstuvwxyzKMBN ")
    many = _currency_name(code, one=False)
    if multiplier := written.removeprefix(figure).strip().lower():
        return f"{cardinal(figure)} {WORDS['multipliers'].get(multiplier, multiplier)} {many}"
    whole, _, decimals = figure.partition(".")
    if len(decimals := decimals.rstrip("0")) > 2:
        return f"{cardinal(figure)} {many}"
    said = f"{cardinal(whole)} {_currency_name(code, one=whole == '1')}"
    if not (hundredths := int(decimals.ljust(2, "0"))):
        return said
    if whole.strip("0") and hundredths >= 10:
        return f"{said} {cardinal(str(hundredths))}"
    if code not in _FAMILIAR:
        return f"{cardinal(figure)} {many}"
    change = f"{cardinal(str(hundredths))} {_FAMILIAR[code][2 if hundredths == 1 else 3]}"
    return f"{said} and {change}" if whole.strip("0") else change


@cache
def _currency_name(code: str, one: bool) -> str:
    if code in _FAMILIAR:
        return _FAMILIAR[code][0 if one else 1]
    from babel.numbers import get_currency_name

    return get_currency_name(code, 1 if one else 2, _LOCALE)


def _measure(found: re.Match[str]) -> str:
    written, rest = found["unit"], found.string[found.end() :]
    next_word = re.match(r" ([^\W\d_]+)", rest)
    unit = _unit(written)
    if written.lower() == "in" and found["gap"] and not found["stop"]:
        unit = unit if re.match(r"[,.;)]|$| [x×] ", rest) else ""
    is_decade = written == "s" and not found["gap"] and "." not in found["low"]
    is_quote = written in '"”' and re.search(
        r'(?:“|(?<!\S)")[^"”]*$', found.string[: found.start()]
    )
    if not unit or is_decade or is_quote:
        return found[0]
    said = " to ".join(cardinal(each) for each in (found["low"], found["high"]) if each)
    # "A two-kilogram laptop" has no plural.
    before_noun = found["article"] and next_word and next_word[1] not in SMALL_WORDS
    one = said == "one" or found["gap"] == "-" or bool(before_noun)
    return f"{found['article'] or ''}{said} {_unit_name(unit, one)}{' to ' if found['to'] else ''}"


def _unit(written: str) -> str:
    bare = re.sub(r"[. ]", "", written)
    return _UNITS.get(bare) or (_UNITS.get(bare.lower(), "") if len(bare) > 1 else "")


@cache
def _unit_name(unit: str, one: bool) -> str:
    if unit in WORDS["other_units"]:
        return str(WORDS["other_units"][unit][0 if one else 1])
    # Its data takes a moment to load, so it waits for the first unit.
    from babel.units import format_unit

    return format_unit(1 if one else 2, unit, "long", locale=_LOCALE)[1:].strip()
