"""The true facts about a call. They come from its task and its words, and never from its arm."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from dialogue.acts import NAME
from dialogue.domains.domain import Domain
from dialogue.words import loose, words
from trial_site.calls.models import Call
from trial_site.calls.scoring import goal_of
from trial_site.listening.speech import Line
from trial_site.privacy.fields import REDACTED
from trial_site.studies.models import Study
from trial_site.studies.pinned import Pinned

_MOST_NAMED, _MOST_FITTING, _MOST_FOUND = 50, 5, 20
# In words.
_LONGEST_NAME = 12


@dataclass(frozen=True)
class Rows:
    """The first few of some rows of the table."""

    count: int
    shown: list[dict[str, str]]

    @staticmethod
    def of(domain: Domain, numbers: Iterable[int], most: int) -> "Rows":
        numbers = list(numbers)
        rows = (domain.entities[each] for each in numbers[:most])
        shown = [{NAME: row[NAME]} | row for row in rows]
        return Rows(len(numbers), [{k.replace("_", " "): v for k, v in e.items()} for e in shown])


@dataclass(frozen=True)
class TableFacts:
    # Those that either side named.
    named: Rows
    # Those that fit the task: what it tries first, if it has a fallback, and in the end.
    first_choice: Rows | None = None
    fitting: Rows | None = None


@dataclass(frozen=True)
class ScenarioFacts:
    # Without one, the site knows nothing of an agent's tools.
    has_world: bool
    rules: str
    # What would meet the scenario: tools with their arguments, and the right answers.
    actions: list[tuple[str, str]]
    answers: dict[str, str]
    # Each tool that was used, with its arguments and what it gave.
    uses: list[tuple[str, str, str]]


def facts_about(call: Call, study: Study, lines: list[Line]) -> TableFacts | ScenarioFacts:
    """With a table, only agents use tools, so those are not shown."""
    if study.plan.has_scenarios:
        return _of_scenario(call, study)
    domain, index = Pinned(study).domain(), _rows_by_name(study, study.components["domain"])
    found = (row for line in lines for name in _phrases(line.text) for row in index.get(name, ()))
    named = dict.fromkeys(found)
    facts = TableFacts(Rows.of(domain, named, _MOST_NAMED))
    if not (goal := goal_of(call)):
        return facts

    def fitting(wishes: dict[str, str]) -> Rows:
        """Those that were named come first, so that no cut hides that one of them fits."""
        rows = sorted(domain.matching(wishes), key=lambda row: (row not in named, row))
        return Rows.of(domain, rows, _MOST_FITTING + len(named.keys() & set(rows)))

    first = fitting(goal.opening) if goal.first_choice else None
    return TableFacts(facts.named, first, fitting(goal.constraints))


def _of_scenario(call: Call, study: Study) -> ScenarioFacts:
    pinned = Pinned(study)
    scenario, world = pinned.scenarios()[call.task.scenario], pinned.world()
    uses = [
        (use.name, "", REDACTED)
        if use.is_erased
        else (use.name, _alike(json.loads(use.arguments)), use.answer)
        for use in call.tool_calls.all()
    ]
    actions = [(each.name, _alike(each.arguments)) for each in scenario.actions]
    return ScenarioFacts(
        bool(world), world.instructions if world else "", actions, scenario.answers, uses
    )


def _alike(arguments: object) -> str:
    """Each model has its own order and spacing."""
    return json.dumps(arguments, ensure_ascii=False, sort_keys=True)


def _phrases(text: str) -> Iterator[str]:
    """Each run of words, without its spaces."""
    own = words(text)
    for start in range(len(own)):
        for end in range(start + 1, min(len(own), start + _LONGEST_NAME) + 1):
            yield "".join(own[start:end])


@lru_cache(4)
def _rows_by_name(study: Study, digest: str) -> dict[str, list[int]]:
    index: dict[str, list[int]] = {}
    for number, row in enumerate(Pinned(study).domain().entities):
        index.setdefault(loose(row[NAME]), []).append(number)
    return index


def search(study: Study, query: str) -> Rows:
    """The rows that have all of its words."""
    domain, wanted = Pinned(study).domain(), query.casefold().split()
    texts = (" ".join(row.values()).casefold() for row in domain.entities)
    found = (row for row, text in enumerate(texts) if all(each in text for each in wanted))
    return Rows.of(domain, found, _MOST_FOUND)
