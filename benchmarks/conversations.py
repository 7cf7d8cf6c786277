"""Model-written conversations in `cases/`: is each wish understood, and each question answered?

A case is judged by the rows that the system believes match, and by the words of its last reply.
The expected rows are worked out here from the table, apart from the system's own search.
"""

import operator
import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dialogue.acts import NAME, TextHypothesis
from dialogue.pipeline.state import State
from dialogue.pipeline.system import Answer, DialogueSystem

Case = dict[str, Any]
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_RANKS = (
    ("cheap", "budget", "light weight", "small", "standard"),
    ("moderate", "mid weight", "medium", "good"),
    ("expensive", "heavy", "large", "exceptional"),
)


@dataclass(frozen=True)
class CaseResult:
    case: Case
    replies: list[Answer]
    right: bool


def cases(split: str) -> dict[str, list[Any]]:
    path = Path(__file__).with_name("cases") / f"{split}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))


def outcomes(
    listed: list[Case], system_for: Callable[[str], DialogueSystem]
) -> Iterator[CaseResult]:
    for case in listed:
        system, state, replies = system_for(case["domain"]), State(), []
        for line in case["say"]:
            replies.append(system.answer(state, [TextHypothesis(line, 1.0)]))
            state = replies[-1].exchange.state
        yield CaseResult(case, replies, _Judge(system, case, replies).passes())


def shares_right(split: str, system_for: Callable[[str], DialogueSystem]) -> dict[str, float]:
    return {
        part: round(sum(each.right for each in outcomes(listed, system_for)) / len(listed), 3)
        for part, listed in cases(split).items()
    }


def size(cell: str) -> float:
    if digits := re.search(r"[\d.]+", cell):
        return float(digits[0]) * (1000 if cell.endswith("TB") else 1)
    return next(rank for rank, cells in enumerate(_RANKS) if cell in cells)


def bare(text: str) -> str:
    return re.sub(r"\W", "", text.casefold())


class _Judge:
    def __init__(self, system: DialogueSystem, case: Case, replies: list[Answer]) -> None:
        self._domain, self._rows, self._case = system.domain, system.domain.entities, case
        self._replies, self._last, self._text = replies, replies[-1], replies[-1].reply.text
        spoken_of = (each.exchange.system.row for each in replies[:-1])
        self._offers = [row for row in spoken_of if row is not None]

    def passes(self) -> bool:
        believed = self._last.exchange.situation.matches
        if "rows" in self._case:
            expected = self._expected()
        elif len(self._replies) > 1:
            expected = set(self._replies[-2].exchange.situation.matches)
        else:
            expected = set(range(len(self._rows)))
        return believed == expected and ("answer" not in self._case or self._answers(expected))

    def _expected(self) -> set[int]:
        kept = dict(enumerate(self._rows))
        for column, test, *given in sorted(self._case["rows"], key=len, reverse=True):
            cells = {row: entity[column] for row, entity in kept.items() if column in entity}
            if test in ("in", "not_in"):
                fitting = [r for r, cell in cells.items() if (cell in given[0]) == (test == "in")]
            elif given:
                if given[0] == "offer" and not self._offers:
                    return {-1}
                limit = (
                    size(self._rows[self._offers[-1]][column]) if given[0] == "offer" else given[0]
                )
                fitting = [r for r, cell in cells.items() if _COMPARISONS[test](size(cell), limit)]
            else:
                end = (min if test == "min" else max)(map(size, cells.values()))
                fitting = [row for row, cell in cells.items() if size(cell) == end]
            kept = {row: kept[row] for row in fitting}
        return set(kept)

    def _gives(self, row: int, column: str) -> bool:
        wording, cell = self._domain.slots[column], self._rows[row].get(column)
        if cell is None:
            return "don't" in self._text
        return bare(wording.say(cell)) in bare(self._text)

    def _answers(self, matching: set[int]) -> bool:
        case, text, column = self._case, self._text, self._case.get("column", NAME)
        offers, subject = list(dict.fromkeys(self._offers)), self._last.exchange.system.row
        if "didn't get that" in text and case["answer"] != "different":
            return False
        match case["answer"]:
            case "choices":
                cells = {self._rows[row].get(column) for row in matching} - {None}
                named = [
                    each
                    for each in self._domain.informable.get(column, cells)
                    if bare(str(each)) in bare(text)
                ]
                return (
                    len(named) >= min(2, len(cells))
                    and subject is None
                    and "For example" not in text
                )
            case "count":
                return bool(re.search(rf"There (is|are) {len(matching) or 'no'} ", text))
            case "about" if len(offers) >= case["offer"]:
                row = offers[case["offer"] - 1]
                return subject == row and self._gives(row, column)
            case "compare" if len(offers) > 1:
                pair = offers[-2:]
                if "best" not in case:
                    return all(self._gives(row, NAME) for row in pair)
                best = (min if case["best"] == "min" else max)(
                    pair, key=lambda row: size(self._rows[row][column])
                )
                return (
                    subject == best
                    and text.startswith(self._rows[best][NAME])
                    and self._gives(best, column)
                )
            case "spell" if offers:
                letters = "".join(re.findall(r"\b[A-Z\d]\b", text)).casefold()
                return bare(self._rows[self._offers[-1]][column]) in letters
            case "slower" if offers:
                slowed = getattr(self._last.exchange.state, "slow", False)
                return slowed and self._gives(self._offers[-1], column)
            case "wait":
                return bool(re.search("your time|I'll wait", text))
            case "system":
                return bool(re.search("automated|All that I know|^You can ", text))
            case "cannot":
                return "I can't" in text
            case "different":
                said = [each.reply.text for each in self._replies]
                return all(map(operator.ne, said, said[1:]))
        return False
