"""What the reader is told about each word, and what it says of each word and of the turn."""

import numpy as np

from dialogue.acts import (
    ABOUT_SYSTEM_KINDS,
    BOUND_KINDS,
    POSITIONS,
    SLOTLESS_KINDS,
    Acts,
    slots_asked_about,
)
from dialogue.domains.domain import Domain
from dialogue.pipeline.reading.spotting import Sentence, Spot
from dialogue.pipeline.understanding.lexicon import SURE

DEGREE_ROLES = ("more", "less", "most", "least")
ROLES = (
    *("none", "want", "reject", "waive", "also", "ask", "choices", "refer", "about"),
    *BOUND_KINDS,
    *DEGREE_ROLES,
)
# Each of these is an act of the same name.
PLAIN_LABELS = (
    *SLOTLESS_KINDS,
    *ABOUT_SYSTEM_KINDS,
    *("count", "list", "compare", "spell", "slower", "wait", "frustrated", "book", "errand"),
)
_ASKED = (
    "name phone address postcode price area food hours weight storage battery screen rating "
    "website other"
)
_IMPLIED = (
    "cheap not_expensive moderate expensive centre vegetarian seafood breakfast lunch dinner "
    "internet parking pets children cards business light long_battery large_drive"
)
LABELS = (
    *PLAIN_LABELS,
    *POSITIONS,
    "elsewhere",
    *(f"ask:{topic}" for topic in _ASKED.split()),
    *(f"any:{topic}" for topic in ("this", "price", "area", "food", "weight")),
    *(f"choices:{topic}" for topic in ("food", "area", "price", "landmark", "meal", "brand")),
    *(f"unlisted:{topic}" for topic in ("food", "area", "landmark")),
    *(f"implies:{concept}" for concept in _IMPLIED.split()),
)
_PROMPTS = ("welcomemsg", "request", "expl-conf", "select", "offer", "canthelp", "reqmore")
TAGS = (
    *("value", "name", "column", "feature", "number", "unit", "degree", "noun", "begins"),
    *("sure", "implied", "homophone", "sound", "spelling", "part", "common"),
    *("price", "area", "food", "measured", "asked", "proposed", "rivalled", ",", ".", "?"),
    *_PROMPTS,
)
_TAG = {tag: place for place, tag in enumerate(TAGS)}


def tags_of(domain: Domain, sentence: Sentence, system: Acts) -> np.ndarray:
    """A row for each word. They say what kind of thing it may be, and never which."""
    tags = np.zeros((len(sentence.tokens), len(TAGS)), dtype=np.float32)
    tags[:, [_TAG[act.kind] for act in system if act.kind in _PROMPTS]] = 1
    for row, token in zip(tags, sentence.tokens, strict=True):
        if token.pause:
            row[_TAG[token.pause]] = 1
    for spot in sentence.spots:
        kind = "value" if spot.kind == "quality" else spot.kind
        own = [kind, *(_about_slot(domain, sentence, spot, system) if spot.slot else ())]
        tags[spot.start : spot.end, [_TAG[tag] for tag in own if tag in _TAG]] = 1
        tags[spot.start, _TAG["begins"]] = 1
    return tags


def _about_slot(domain: Domain, sentence: Sentence, spot: Spot, system: Acts) -> list[str]:
    topic = domain.topics[spot.slot]
    rivals = (each for each in sentence.spots if each.slot == spot.slot and each.match in SURE)
    facts = {
        "sure" if spot.match in SURE and spot.match != "implied" else spot.match: True,
        topic: topic != "name",
        "measured": spot.slot in domain.measures,
        "asked": spot.slot in slots_asked_about(system),
        "proposed": any(act.value and act.value == spot.value for act in system),
        "rivalled": bool(spot.value) and any(e.value not in ("", spot.value) for e in rivals),
    }
    return [tag for tag, holds in facts.items() if holds]
