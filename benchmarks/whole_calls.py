"""Model-written whole calls: does each end on the right rows, with nothing asked twice?

A turn is the caller's words, then `=>` and what they mean, parted by `;`:

    food=thai,greek   food!=thai   price<800   price=lowest   area=any    a column's wish, anew
    area=offer   price<offer   food=listed 2   asked=any                  by way of the last reply
    about NAME   earlier 2   another   offer                              the row to be spoken of
    ?phone   reset   bye                                                  what the reply must do

The caller answers a check truly. Where they wait for an offer, they don't mind about whatever else
they are asked. The right rows are worked out here from the table, apart from the system's search.
"""

import operator
import re
from collections.abc import Callable, Iterator, Sequence

from benchmarks.conversations import bare, cases, size
from dialogue.acts import DONTCARE, NAME, Act, TextHypothesis
from dialogue.pipeline.state import State
from dialogue.pipeline.system import Answer, DialogueSystem

_WISH = re.compile(r"(\w+)(!=|<=|>=|=|<|>)(.+)")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_AFTER_OFFER = re.compile(r"^\?|^(another|earlier|bye)|.offer$")
_MOST_QUESTIONS = 8


class Mistake(Exception):
    pass


def share_right(split: str, system_for: Callable[[str], DialogueSystem]) -> float:
    mistakes = [call.mistake for call in played(split, system_for)]
    return round(mistakes.count("") / len(mistakes), 3)


def played(split: str, system_for: Callable[[str], DialogueSystem]) -> Iterator["Call"]:
    for domain, calls in cases(f"calls_{split}").items():
        yield from (Call(system_for(domain), turns) for turns in calls)


class Call:
    def __init__(self, system: DialogueSystem, turns: Sequence[str]) -> None:
        self._system, self._rows, self._state = system, system.domain.entities, State()
        self._wishes: dict[str, list[tuple[str, list[str]]]] = {}
        self._picked: int | None = None
        self.answers: list[Answer] = []
        self.mistake = ""
        try:
            for turn in turns:
                words, _, meant = turn.partition(" => ")
                self._take_turn(words, meant.split("; ") if meant else [])
            self._check_ending()
        except Mistake as mistake:
            self.mistake = str(mistake)

    def _take_turn(self, words: str, meant: list[str]) -> None:
        if any(map(_AFTER_OFFER.search, meant)) and not meant[0].startswith("about "):
            self._await_offer()
        before = self._state.offered
        self._note(meant)
        self._say(words, "bye" in meant)
        while self._question("expl-conf", "select"):
            self._answer_check()
        reply, row = self.answers[-1].reply.text, self.answers[-1].exchange.system.row
        if meant and re.search("didn't get that|say (that|it) again", reply):
            raise Mistake("It did not understand.")
        if "another" in meant and row in before:
            raise Mistake("It offered no other.")
        if {"offer", "another"} & set(meant) or any(each[0] == "?" for each in meant):
            self._check_row(row)
        for column in (each[1:] for each in meant if each[0] == "?"):
            cell = self._rows[row or 0].get(column)
            if bare(self._system.domain.slots[column].say(cell) if cell else "don't") not in bare(
                reply
            ):
                raise Mistake(f"It did not give the {column}.")

    def _note(self, meant: list[str]) -> None:
        wishes: dict[str, list[tuple[str, list[str]]]] = {}
        for each in meant:
            kind, _, rest = each.partition(" ")
            if kind == "reset":
                self._wishes = {}
            elif kind == "about":
                self._picked = [row[NAME] for row in self._rows].index(rest)
            elif kind == "earlier":
                self._picked = [*self._state.in_order, -1, -1][int(rest) - 1]
            elif found := _WISH.fullmatch(each):
                column, test, value = found.groups()
                if column != "asked":
                    wishes.setdefault(column, []).append((test, self._values(column, value)))
                elif asked := self._question("request"):
                    wishes[asked.slot] = [("=", ["any"])]
        if wishes or "another" in meant:
            self._wishes, self._picked = self._wishes | wishes, None

    def _values(self, column: str, value: str) -> list[str]:
        if value == "offer":
            return [self._rows[self._state.offered[-1]][column]]
        if not value.startswith("listed "):
            return value.split(",")
        read = [a.value for a in self._state.system_acts if (a.kind, a.slot) == ("choices", column)]
        place = int(value.split()[1])
        if len(read) < abs(place):
            raise Mistake(f"It read no list of the {column}.")
        return [read[place - (place > 0)]]

    def _say(self, words: str, closing: bool = False) -> None:
        self.answers.append(self._system.answer(self._state, [TextHypothesis(words, 1.0)]))
        exchange = self.answers[-1].exchange
        self._state = exchange.state
        if exchange.ends_call != closing:
            raise Mistake("It did not end the call." if closing else "It ended the call.")
        if (asked := self._question("request")) and asked.slot in self._wishes:
            raise Mistake(f"It asked for the {asked.slot}, which it had been told.")

    def _question(self, *kinds: str) -> Act | None:
        return next((act for act in self._state.system_acts if act.kind in kinds), None)

    def _answer_check(self) -> None:
        check = self._state.system_acts[0]
        wish = self._wishes.get(check.slot)
        if check.value == DONTCARE:
            right = wish in (None, [("=", ["any"])])
        else:
            proposed = self._system.domain.matching({check.slot: check.value})
            right = bool(wish) and proposed == self._fitting([check.slot])
        if check.kind == "select" or (wish and not right):
            raise Mistake(f"The caller would have to say the {check.slot} again.")
        self._say("yes" if right else "no")

    def _await_offer(self) -> None:
        for _ in range(_MOST_QUESTIONS):
            if not (asked := self._question("request")):
                break
            self._wishes[asked.slot] = [("=", ["any"])]
            self._say("I don't mind")
        if not self._state.offered:
            raise Mistake("It made no offer.")

    def _check_row(self, row: int | None) -> None:
        if row not in (self._fitting(self._wishes) if self._picked is None else {self._picked}):
            raise Mistake("It spoke of no row, or of a wrong one.")

    def _check_ending(self) -> None:
        self._await_offer()
        self._check_row(self._state.offered[-1])
        believed = self.answers[-1].exchange.situation.matches
        if self._picked is None and believed != self._fitting(self._wishes):
            raise Mistake("It ended on the wrong rows.")

    def _fitting(self, columns: Sequence[str] | dict[str, list]) -> set[int]:
        kept = dict(enumerate(self._rows))
        tests = [(column, *each) for column in columns for each in self._wishes[column]]
        for column, test, values in sorted(tests, key=lambda t: t[2][0] in ("lowest", "highest")):
            cells = {row: entity[column] for row, entity in kept.items() if column in entity}
            if values == ["any"]:
                continue
            if values[0] in ("lowest", "highest"):
                end = (min if values == ["lowest"] else max)(map(size, cells.values()))
                fitting = [row for row, cell in cells.items() if size(cell) == end]
            elif test in _ORDERS:
                limit = size(values[0])
                fitting = [row for row, cell in cells.items() if _ORDERS[test](size(cell), limit)]
            else:
                fitting = [row for row, cell in cells.items() if (cell in values) == (test == "=")]
            kept = {row: kept[row] for row in fitting}
        return set(kept)
