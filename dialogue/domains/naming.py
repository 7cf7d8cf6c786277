"""A first guess at how each column is spoken of. It is written into `domain.toml`."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

from dialogue.domains.cells import yes_and_no
from dialogue.domains.columns import Column
from dialogue.domains.glossary import entry_for_label, glossary, glossary_entry, headings_lore
from dialogue.domains.measures import topic_in
from dialogue.domains.places import place_synonyms
from dialogue.domains.wording import is_plural, with_article
from dialogue.pronunciation import dictionary_words, english

# Keys of `SlotWording`.
Wording = dict[str, Any]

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
    (r"((?:.+ )?(?:free|active|public|private|open|electric|automatic|indoor|outdoor))", "is {}"),
    (r"(.*(?:[^s]ic|ary|ous))", "is {}"),
    (r"(delivers)", "{}"),
    *((f"{verb} (.+)", f"{verb} {{}}") for verb in _VERBS.split("|")),
    (r"(.+)", "has {}"),
)
_BY_KIND = {"phone": "phone", "postcode": "postcode", "address": "address"}
_LINKING = frozenset(["of", "per", "for", "in", "to", "from", "and", "or", "the", "a", "by", "at"])
# A word that more columns share than this names none of them.
_MOST_SHARING = 3


def propose_wordings(columns: Mapping[str, Column]) -> dict[str, Wording]:
    wordings = {key: _wording(column) for key, column in columns.items()}
    _tell_apart(columns, wordings)
    labels = {key: label_of(key, wording) for key, wording in wordings.items()}
    has_price = any(
        each.kind == "amount" and topic_in(labels[k]) == "price" for k, each in columns.items()
    )
    is_priced = any(topic_in(label) == "price" for label in labels.values())
    taken = {
        value.casefold()
        for each in columns.values()
        if len(each.values) < 500
        for value in each.values
    }
    for key, wording in wordings.items():
        entry = glossary_entry(key, wording.get("like", ""))
        if more := [w for w in _short_names(key, labels, columns[key]) if w not in taken]:
            wording["names"] = list(dict.fromkeys([*(entry | wording).get("names", ()), *more]))
        if has_price and labels[key] == "price range":
            # "How much is it?" asks for the price, in a table that has one.
            wording["said_asking"] = []
        if entry.get("label") == "star rating" and not is_priced and len(columns[key].values) > 1:
            low, *_, high = sorted(columns[key].values)
            wording["synonyms"] = dict(zip((low, high), glossary()["ends_of_stars"], strict=True))
    return wordings


def label_of(key: str, wording: Wording) -> str:
    return (glossary_entry(key, wording.get("like", "")) | wording).get("label", key)


def with_callers_words(key: str, wording: Wording, more: Wording) -> Wording:
    """More `names` and `synonyms`, after those that it has of its own or from the glossary."""
    entry = glossary_entry(key, wording.get("like", ""))
    names = list(dict.fromkeys([*(entry | wording).get("names", ()), *more["names"]]))
    synonyms = dict(wording.get("synonyms", {}))
    for value, others in more["synonyms"].items():
        known = synonyms.get(value) or entry.get("synonyms", {}).get(value.casefold(), ())
        synonyms[value] = list(dict.fromkeys([*known, *others]))
    return wording | {
        name: each for name, each in (("names", names), ("synonyms", synonyms)) if each
    }


def _wording(column: Column) -> Wording:
    label, wording = column.heading.label, {"kind": column.kind}
    if column.kind == "yes_no":
        return wording | _yes_no(column)
    own = glossary_entry(column.key)
    like = column.like or _BY_KIND.get(column.kind, "")
    if not like and column.kind in own.get("kinds", ()):
        entry = own
    else:
        entry = glossary_entry("", like) if like else entry_for_label(label, column.kind)
        like = entry["name"] if entry else "plain"
    result: Wording = wording | ({"like": like} if entry != own else {})
    if not entry or entry.get("keeps_label") or "fax" in label:
        result["label"] = (
            "coordinates" if (column.kind, label) == ("internal", "location") else label
        )
        if names := _other_names(label):
            result["names"] = list(dict.fromkeys([*names, *entry.get("names", ())]))
    if entry.get("name") == "food":
        dishes = (
            v
            for v in column.values
            if v.split()[-1].lower() in glossary()["dishes"] or is_plural(v)
        )
        if phrases := {
            dish: dish if dish.split()[1:] else dish.lower()
            for dish in dishes
            if dish.lower() not in entry["phrases"]
        }:
            result["phrases"] = phrases
    if column.kind == "hours" and any(
        re.match(r"(?i)(it|they|we|the|opens) ", v) for v in column.values
    ):
        result["fact"] = "{its} {label} is given as: {phrase}"
    names_places = column.heading.has("place") or column.heading.has("journey")
    if column.kind == "words" and names_places and (synonyms := place_synonyms(column.values)):
        result["synonyms"] = synonyms
    if column.separator:
        result["separator"] = column.separator
    if column.kind == "amount" and column.has_bare_numbers:
        result |= _bare_numbers(column, label, bool(entry))
    return result


def _bare_numbers(column: Column, label: str, is_known: bool) -> Wording:
    if column.heading.unit:
        as_written = {cell: cell for cell in column.worded_cells}
        return {"phrase": column.heading.unit} | ({"phrases": as_written} if as_written else {})
    found = re.fullmatch(
        r"(average |minimum |maximum )?(?:total )?(?:number (?:of )?)?(.+?)(?: count)?", label
    )
    assert found
    which, counted = found[1] or "", found[2]
    if (
        is_known
        or topic_in(label) == "price"
        or not (is_plural(counted) and len(counted.split()) < 3)
    ):
        return {}
    if which:
        return {"label": f"{which}number of {counted}", "names": [label, counted]}
    one = english().singular_noun(counted) or counted
    return {
        "like": "count",
        "label": f"number of {counted}",
        "names": list(dict.fromkeys([counted, one, label])),
        "phrase": f"{{value}} {counted}",
        "phrases": {"1": f"1 {one}"},
        "question": f"How many {counted} should it have?",
    }


def _yes_no(column: Column) -> Wording:
    if not (answers := yes_and_no(column.filled)):
        seen = ", ".join(list(column.values)[:4])
        raise ValueError(f"'{column.key}' cannot be yes or no, as it holds {seen}")
    found, form = next(
        (found, form)
        for pattern, form in _YES_NO_HEADINGS
        if (found := re.fullmatch(pattern, column.heading.label))
    )
    topic = re.sub(r"^an? ", "", next(filter(None, found.groups())))
    countable = form == "has {}" and topic.split()[-1] in headings_lore()["countable"].split()
    holds = form.format(with_article(topic) if countable else topic)
    yes_no = {"yes": answers[0], "no": answers[1], "holds": holds}
    return {"label": topic, "names": _other_names(topic), "yes_no": yes_no}


def _tell_apart(columns: Mapping[str, Column], wordings: dict[str, Wording]) -> None:
    """Columns that would be called the same keep their headings' own words, or more of them."""
    for words_of in (
        lambda key: columns[key].heading.label,
        lambda key: " ".join(re.findall(r"[^\W_]+|[$£€]", key)) or key,
    ):
        counts = Counter(label_of(key, wording) for key, wording in wordings.items())
        for key, wording in wordings.items():
            if counts[label_of(key, wording)] > 1 and "yes_no" not in wording:
                wording["label"] = words_of(key)


def _other_names(label: str) -> list[str]:
    groups = (group for group in glossary()["alike"] if label in group)
    others = [*next(groups, ()), english().singular_noun(label) if is_plural(label) else ""]
    return [name for name in dict.fromkeys(others) if name and name != label]


def _short_names(key: str, labels: Mapping[str, str], column: Column) -> list[str]:
    """Its head word, and among columns of one topic the word that sets it apart: "double"."""
    words, topic = labels[key].split(), topic_in(labels[key])
    if len(words) < 2 or column.kind in ("internal", "yes_no") or glossary_entry(labels[key]):
        return []
    others = [label for each, label in labels.items() if each != key]
    uses = Counter(word for label in others for word in set(label.split()))
    head = re.split(rf" (?:{'|'.join(_LINKING)}) ", labels[key])[0].split()[-1]
    names = [head] if uses[head] < _MOST_SHARING else []
    if uses[head] or (topic and topic in map(topic_in, others)):
        names += [word for word in words if not uses[word] and word not in _LINKING]
    taken = (*others, "number", "name")
    return [name for name in names if len(name) > 2 and name.isalpha() and name not in taken]


def propose_noun(hints: Iterable[str]) -> str:
    """What the table lists, from names such as "SFHotels" or "laptop_name"; or ""."""
    lore, found = glossary(), []
    for hint in hints:
        parted = re.sub(r"(?<=[a-zA-Z])(?=[A-Z][a-z])", " ", hint).lower()
        # In "starbucks_drinks", the last word says what it lists.
        for before, word in reversed([*pairwise(["", *re.findall(r"[a-z]{3,}", parted)])]):
            noun = (is_plural(word) and english().singular_noun(word)) or word
            listed = word != noun or noun in (*lore["nouns_by_kind"], *lore["listed"])
            if (
                listed
                and (word in dictionary_words() or noun in dictionary_words())
                and noun not in lore["not_nouns"]
            ):
                found.append(f"{before} {noun}" if before in lore["compounds"] else noun)
    return min(found, key=lambda noun: noun in lore["vague_nouns"], default="")
