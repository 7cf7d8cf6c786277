"""A spot's roles: the network's, with what only this table and this sentence can tell."""

import re

from dialogue.acts import BOUND_KINDS, Act
from dialogue.pipeline.reading.network import Reading
from dialogue.pipeline.reading.spotting import Sentence, Spot
from dialogue.pipeline.understanding.lexicon import SURE

_SECOND_CHOICE = 0.2
_FAILING_THAT = re.compile(r"(?<!\bor )\bif( \w+){0,3} (not|no|none|nothing|\w+nt)\b")


def roles_of(
    spot: Spot, sentence: Sentence, reading: Reading, decoded: dict[Act, float]
) -> dict[str, float]:
    roles = reading.of_span(spot.start, spot.end, spot.match in SURE)
    before = sentence.words(max(0, spot.start - 2), spot.start).split()
    if before[-1:] == ["least"] and before[0] != "at" and spot.kind != "number":
        roles |= {"least": roles["least"] + roles["at_least"], "at_least": 0.0}
    if spot.kind == "column" and spot.end - spot.start > 1 and not sentence.has_amount:
        # The reader has never met this table's longer headings, but its decoder has.
        roles["ask"] += roles["none"] * decoded.get(Act("request", spot.slot), 0.0)
    if spot.match == "homophone" and _is_beside_its_column(spot, sentence):
        # "Tie food" is no talk about something else.
        meant = roles["none"] * decoded.get(Act("inform", spot.slot, spot.value), 0.0)
        roles |= {"want": roles["want"] + meant, "none": roles["none"] - meant}
    if spot.kind == "number" and _follows_extreme_label(spot, sentence):
        bounded = sum(roles[kind] for kind in BOUND_KINDS)
        roles |= dict.fromkeys(BOUND_KINDS, 0.0) | {"want": roles["want"] + bounded}
    if spot.kind == "value" and _is_second_choice(spot, sentence):
        return {role: _SECOND_CHOICE * chance for role, chance in roles.items()}
    return roles


def _is_beside_its_column(value: Spot, sentence: Sentence) -> bool:
    return sentence.words(value.end, value.end + 1) == value.slot


def _follows_extreme_label(number: Spot, sentence: Sentence) -> bool:
    """In "whose minimum age is 8", the word "minimum" is the column's own and sets no bound."""
    return sentence.words(number.start - 1, number.start) == "is" and any(
        each.end == number.start - 1
        and sentence.words(each.start, each.start + 1) in ("minimum", "maximum")
        for each in sentence.of_kind("column")
    )


def _is_second_choice(value: Spot, sentence: Sentence) -> bool:
    """Whoever says "Thai. If there is none, Indian" would rather not have Indian."""
    return any(
        each.slot == value.slot
        and each.value != value.value
        and _FAILING_THAT.search(sentence.words(each.end, value.start))
        for each in sentence.of_kind("value")
    )
