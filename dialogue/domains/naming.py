"""A first guess at how a table's headings are spoken. It is written into `domain.toml`."""

import re
from collections.abc import Iterable
from typing import Any

import wordninja

from dialogue.domains.columns import cells, yes_and_no
from dialogue.domains.glossary import glossary, glossary_entry
from dialogue.domains.table import Table
from dialogue.pronunciation import dictionary, english

_VERBS = "has|allows|accepts|serves|takes|offers|includes|supports|provides|needs|requires|comes"
# From a heading to what is true of a row that says yes, and the words that name its topic.
_YES_NO_HEADINGS = (
    (r"allowed for (.+)|(.+) (?:allowed|permitted|welcome|ok)", "allows {}"),
    (r"(.+) accepted", "accepts {}"),
    (r"(.+) (?:available|included|provided)", "has {}"),
    (r"(?:is )?(?:good|suitable) for (.+)", "is good for {}"),
    (r"(?:is )?for (.+)", "is for {}"),
    (r"(?:is )?(.+) friendly", "is {} friendly"),
    (r"is (.+)", "is {}"),
    (r"((?:in|on|open|near) .+|.*(?:[ai]ble|ed|proof|less|arian|vegan|halal|organic))", "is {}"),
    (r"(delivers)", "{}"),
    *((f"{verb} (.+)", f"{verb} {{}}") for verb in _VERBS.split("|")),
    (r"(.+)", "has {}"),
)


def spoken_heading(heading: str) -> str:
    """Words apart, without units or a question mark: "battery_life (h)" is "battery life"."""
    plain = re.sub(r"\(.*?\)|\[.*?\]", " ", heading.lower()).strip() or heading
    short = glossary()["abbreviations"]
    parts = (part for word in re.findall(r"[^\W_]+", plain) for part in _apart(word))
    return " ".join(short.get(part, part) for part in parts) or heading


def _apart(word: str) -> list[str]:
    if not (word.isascii() and word.isalpha()) or len(word) < 6 or word in dictionary():
        return [word]
    for short in glossary()["abbreviations"]:
        if word.startswith(short) and word.removeprefix(short) in dictionary():
            return [short, word.removeprefix(short)]
    parts = wordninja.split(word)
    return parts if all(len(part) > 1 for part in parts) else [word]


def propose_wording(table: Table, column: str) -> dict[str, Any]:
    """Keys of `SlotWording`. The glossary's columns need few."""
    label = spoken_heading(column)
    if answers := yes_and_no(cells(table, column)):
        found, form = next(
            (found, form)
            for pattern, form in _YES_NO_HEADINGS
            if (found := re.fullmatch(pattern, label))
        )
        topic = next(filter(None, found.groups()))
        yes_no = {"yes": answers[0], "no": answers[1], "holds": form.format(topic)}
        return {"label": topic, "names": _other_names(topic), "yes_no": yes_no}
    wording: dict[str, Any] = {}
    if sum(spoken_heading(each) == label for each in table.columns) > 1:
        wording["label"] = " ".join(re.findall(r"[^\W_]+|[$£€]", column))
    elif entry := glossary_entry(column):
        # "How much is it?" asks for the price, in a table that has one.
        labels = {glossary_entry(each).get("label") for each in table.columns}
        if entry["label"] == "price range" and "price" in labels:
            wording["said_asking"] = []
    else:
        wording["label"] = label
        if names := _other_names(label):
            wording["names"] = names
    unit = re.search(r"[(\[] *([^(){}\[\]]{1,12}?) *[)\]]$", column)
    if unit and all(cell[-1].isdigit() and cell[0].isdigit() for cell in cells(table, column)):
        wording["phrase"] = f"{unit[1]}{{value}}" if unit[1] in "$£€" else f"{{value}} {unit[1]}"
    return wording


def _other_names(label: str) -> list[str]:
    groups = (group for group in glossary()["alike"] if label in group)
    others = [*next(groups, ()), english().singular_noun(label) if label.endswith("s") else ""]
    return [name for name in dict.fromkeys(others) if name and name != label]


def propose_noun(hints: Iterable[str]) -> str:
    """What the table lists, from names such as "SFHotels" or "laptop_name"; or ""."""
    for hint in hints:
        parted = re.sub(r"(?<=[a-zA-Z])(?=[A-Z][a-z])", " ", hint).lower()
        for word in re.findall(r"[a-z]{3,}", parted):
            noun = english().singular_noun(word) or word
            listed = word != noun or noun in glossary()["nouns_by_kind"]
            if listed and noun in dictionary() and noun not in glossary()["not_nouns"]:
                return noun
    return ""
