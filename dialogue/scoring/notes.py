"""Scoring a caller's note against the task and the table. No word of the system's is read."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from dialogue.acts import NAME
from dialogue.domains.domain import Domain
from dialogue.domains.goals import Goal
from dialogue.scoring import figures
from dialogue.scoring.naming import Values
from dialogue.scoring.written import FILLERS, NEGATIONS, folded, says_nothing, words_of

MAX_ENTRY_CHARACTERS = 200
_BY_KIND = {
    "phone": figures.is_phone,
    "postcode": figures.is_code,
    "website": figures.is_link,
    "hours": figures.is_hours,
    "date": figures.is_date,
}
_YES = frozenset(("yes", "y", "yeah", "yea", "yep", "yup", "true", "ok", "okay", "fine", "sure"))
_YES |= {"does", "is", "has", "allowed", "accepted", "welcome", "available", "included", "friendly"}


@dataclass(frozen=True)
class NoteFinding:
    success: bool
    # The row that the note names, if it names one.
    row: int | None
    fits_task: bool
    # For each detail that the task asks for.
    right: dict[str, bool]


class NoteScorer:
    """Keep one for many notes: it indexes each column when that is first needed."""

    def __init__(self, domain: Domain) -> None:
        self._domain, self._values = domain, cache(self._index)

    def judge(self, goal: Goal, note: Mapping[str, str]) -> NoteFinding:
        """Where rows share a name, the note is held against the one that it suits best."""
        domain, name = self._domain, note.get(NAME, "")
        fitting = domain.matching(goal.constraints)
        near = self._values(NAME).nearest(name)
        rows = sorted(row for each in near for row in domain.matching({NAME: each}))
        findings = [NoteFinding(False, None, False, dict.fromkeys(goal.requests, False))]
        for row in (row for row in rows if self.is_right(name, row, NAME)):
            right = {slot: self.is_right(note.get(slot, ""), row, slot) for slot in goal.requests}
            fits = row in fitting
            findings.append(NoteFinding(fits and all(right.values()), row, fits, right))
        return max(findings, key=lambda e: (e.fits_task, e.row is not None, sum(e.right.values())))

    def is_right(self, written: str, row: int, slot: str) -> bool:
        domain = self._domain
        entity, wording, topic = domain.entities[row], domain.slots[slot], domain.topics[slot]
        if (cell := entity.get(slot)) is None:
            # The system could only have said that it does not know.
            return says_nothing(written) or words_of(written) in (("none",), ("not", "available"))
        if written.strip() and folded(written) in (folded(cell), folded(wording.say(cell))):
            return True
        if says_nothing(written):
            return False
        if wording.yes_no:
            return yes_or_no(written, wording.yes_no.holds, *wording.names) == (
                cell == wording.yes_no.yes
            )
        measure = domain.measures.get(slot)
        is_amount = wording.kind == "amount" or (measure and not measure.is_scale)
        if is_amount and figures.has_one_number(wording.say(cell)):
            return figures.is_amount(written, wording.say(cell))
        if topic in _BY_KIND and (topic == "website" or any(map(str.isdigit, cell))):
            return _BY_KIND[topic](written, cell)
        others = (each for column, each in entity.items() if column != slot)
        aside = (wording.label, *wording.names, *domain.nouns, *others)
        values, items = self._values(slot), wording.items(cell)
        if wording.separator:
            # The system reads out only the start of a long list.
            spoken = folded(wording.say(cell))
            items = [e for e in items if folded(e) in spoken or values.is_mentioned(written, e)]
        return values.names_only(written, items or wording.items(cell), aside)

    def _index(self, slot: str) -> Values:
        domain, wording = self._domain, self._domain.slots[slot]
        cells = (entity[slot] for entity in domain.entities if slot in entity)
        values = [item for cell in dict.fromkeys(cells) for item in wording.items(cell)]
        values += domain.other_names if slot == NAME else domain.informable.get(slot, ())
        return Values({each: wording.synonyms.get(each, ()) for each in values})


def is_blank(note: Mapping[str, str]) -> bool:
    return not "".join(note.values()).strip()


def yes_or_no(written: str, *topics: str) -> bool | None:
    """None if it says both or neither. To name the thing, as in "takes cards", is a yes."""
    words = words_of(written)
    if "or" in words or "maybe" in words:
        return None
    if words[:1] == ("yes",):
        return None if words[1:] == ("no",) else True
    if NEGATIONS.union(("n", "false", "banned", "forbidden")).intersection(words):
        return None if "yes" in words else False
    affirming = _YES | (set(words_of(" ".join(topics))) - FILLERS)
    return True if affirming.intersection(words) and "?" not in written else None
