"""The cells in a reply that are read out by their column's kind."""

import re

from dialogue.acts import DONTCARE, NAME, Act, Acts
from dialogue.domains.domain import Domain
from dialogue.domains.wishes import read_wish
from dialogue.speech.aloud import CELL_KINDS, cell_aloud
from dialogue.speech.aloud.numerals import digit_by_digit
from dialogue.speech.aloud.spelling import letter_by_letter, read_out


def spoken_cells(domain: Domain, acts: Acts) -> dict[str, str]:
    """From each as the reply may write it, to its words."""
    said = {}
    for act in acts:
        if act.kind == "spell":
            said[letter_by_letter(act.value)] = digit_by_digit(read_out(act.value))
        if (kind := _kind(domain, act)) not in CELL_KINDS or act.value in ("", DONTCARE):
            continue
        wish = read_wish(act.value)
        years = re.findall(r"\b\d{4}\b", act.value) if kind == "year" else []
        for cell in dict.fromkeys((*wish.any_of, *wish.none_of, *years)):
            for written in _as_written(domain, act.slot, cell):
                said[written] = cell_aloud(written, kind)
                # It may open a sentence.
                said.setdefault(_capitalised(written), _capitalised(said[written]))
    return said


def _kind(domain: Domain, act: Act) -> str:
    if act.slot == NAME or act.kind in ("list", "only"):
        return "name"
    if act.slot not in domain.slots:
        return ""
    wording, topic = domain.slots[act.slot], domain.topics[act.slot]
    if wording.spell:
        return "phone" if "phone" in (wording.kind, topic) else "postcode"
    # A domain that was stored without kinds has only its labels to go by.
    by_label = "link" if topic == "website" else topic
    return "year" if topic == "year" else wording.kind or by_label


def _as_written(domain: Domain, slot: str, cell: str) -> list[str]:
    """Without the words that a phrase puts around it."""
    phrase = domain.slots[slot].say(cell) if slot in domain.slots else cell
    return [each for each in dict.fromkeys((cell, cell.title())) if each in phrase] or [phrase]


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
