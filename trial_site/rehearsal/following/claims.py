"""A reply's text as the acts that a simulated caller takes from it. No score rests on this."""

import re
from collections.abc import Iterator
from itertools import pairwise

from dialogue.acts import NAME, Act
from dialogue.domains.domain import Domain
from dialogue.pipeline.full_acts import SystemTurn
from trial_site.rehearsal.following.facts import facts_in, values_in
from trial_site.rehearsal.following.names import Name, find_names
from trial_site.rehearsal.following.wordings import Wordings, Words, wordings_of, words_of

# For a reply in which nothing else can be read.
OTHER = Act("other")
_SENTENCE_END = re.compile(r"(?<!\bSt)(?<!\bRd)(?<!\b[A-Z])[.?!]+[”\"]?(?= [^a-z]|$)")
_CLAUSE_END = re.compile(
    r",? (?=(?:but|however|though|although|if you|in case)\b)"
    r"|, (?=so |let me|just |please |would )|; "
)
_CONDITION = re.compile(r"\s*(?:(?:but|so|and) )?(?:[Ii]f|[Ss]ince|[Aa]s) you[^,]*,")
_BETWEEN_NAMES = re.compile(r",? (?:and|or|while|whereas) |, ")
# These go over plain words, with "n't" as "not".
_NOT_KNOWN = re.compile(
    r"\b(i|we|listings?|table|records?|data\w*|list|results?)( \w+){0,3} (not|unable to)"
    r"( \w+){0,2} (have|know|see|find|say|provide|tell|list|mention|show|confirm|include|specify)\b"
    r"|\bnot (sure|certain|listed|known|specified|provided|on file)\b|\b(unknown|unclear)\b"
    r"|\bno (information|details?|data|record)\b|\bno \w+( \w+)? (is )?(listed|on file)\b"
)
_NO_MATCH = re.compile(
    r"\bthere (is|are|s|were|was|do|does|did) (currently |unfortunately )?(no|not|none|nothing)\b"
    r"|\b(i|we)( \w+){0,2} (not|unable to)( \w+){0,3} (find|finding|have|see|seeing|locate)\b"
    r"|\b(i|we) (found|have) no\w*\b"
    r"|\b(search|it|that)( \w+)? (not (turn|return|find)|(turned up|returned|found) no)"
    r"|^(\w+ ){0,3}(no|none|nothing)( \w+){0,8} "
    r"(match\w*|fits?|meets?|found|available|came|serves?)\b"
    r"|^(\w+ ){0,3}none of\b"
)
_ANY_ROW = {
    "any",
    "anything",
    "none",
    "nothing",
    "place",
    "places",
    "options",
    "option",
    "results",
    "ones",
    "match",
    "matches",
}
_NO_OTHER = re.compile(
    r"\b(no|any) (other|more)\b|\b(nothing|anything) else\b|\banother\b|\bthe only\b"
)
_OF_WISHES = re.compile(
    r"\b(looked|looking|search\w*|look|switch\w*) (for|in|to|at)\b|\bfor example\b"
    r"|\byou can (ask|have)\b"
    r"|^(\w+ )?(if|since|as) you\b|\b(let me|i hope)\b|\bi can (also )?(help|search|only)\b"
    r"|^(\w+ ){0,2}you (want|asked|said|would like|d like|prefer)\b"
)
_CHECKING = re.compile(
    r"\bis that (right|correct)\b|\bjust to (check|confirm)\b|\bdid you (want|say|mean)\b"
)
_PARDON = re.compile(r"\bsay (that|it) again\b|\brepeat\b")


def read_reply(domain: Domain, text: str, row: int | None = None) -> SystemTurn:
    """The first row that it speaks of, or else its first move. `row` was under discussion."""
    return _ReplyReader(wordings_of(domain), text, row).read()


def _spans(pattern: re.Pattern[str], text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    ends = (each.end() for each in pattern.finditer(text, start, end))
    return pairwise(dict.fromkeys([start, *ends, end]))


class _ReplyReader:
    def __init__(self, wordings: Wordings, text: str, row: int | None) -> None:
        self._wordings, self._domain, self._subject = wordings, wordings.domain, row
        self._names, self._text = find_names(text, wordings)
        self._told: dict[int, dict[str, Act]] = {}
        self._moves: list[SystemTurn] = []

    def read(self) -> SystemTurn:
        for start, end in _spans(_SENTENCE_END, self._text, 0, len(self._text)):
            condition = _CONDITION.match(self._text, start, end)
            clauses = list(
                _spans(_CLAUSE_END, self._text, condition.end() if condition else start, end)
            )
            asks = self._text[start:end].rstrip('”" ').endswith("?")
            for clause in clauses:
                self._read_clause(*clause, asks and clause == clauses[-1])
        offers = [
            SystemTurn((Act("offer", NAME, self._domain.entities[row][NAME]), *told.values()), row)
            for row, told in self._told.items()
        ]
        return (offers or self._moves or [SystemTurn((OTHER,))])[0]

    def _read_clause(self, start: int, end: int, asks: bool) -> None:
        text = self._text[start:end]
        words = words_of(text)
        plain, names = " ".join(words), [each for each in self._names if start <= each.start < end]
        of_rows = not {*_ANY_ROW, *self._domain.nouns, self._domain.plural}.isdisjoint(words)
        is_search = of_rows or any(values_in(words, self._wordings))
        if _NOT_KNOWN.search(plain) and (names or not is_search):
            self._take_unknown(words, names)
            self._take(text, details_only=True)
        elif _NO_MATCH.search(plain) and is_search and not asks:
            self._take_refusal(words)
        elif names:
            self._take_named(start, end, names, after_name_only=bool(_OF_WISHES.search(plain)))
        elif asks or _OF_WISHES.search(plain):
            # A phone number is given wherever it stands. A kind of food here is only a wish.
            self._take(text, details_only=True)
            if asks:
                self._take_question(plain, words)
        else:
            self._take(text)

    def _take_named(self, start: int, end: int, names: list[Name], after_name_only: bool) -> None:
        cuts = [names[0].start if after_name_only else start]
        for before, name in pairwise(names):
            joints = list(_BETWEEN_NAMES.finditer(self._text, before.end, name.start))
            cuts.append(joints[-1].end() if joints else name.start)
        for name, (first, last) in zip(names, pairwise([*cuts, end]), strict=True):
            self._told.setdefault(self._choose(name), {})
            self._take(self._text[first:last])

    def _choose(self, name: Name) -> int:
        """Among namesakes, the one of which most is true."""

        def fit(row: int) -> tuple[int, bool]:
            said = facts_in(self._text[name.end :], row, self._wordings)
            return len(said.items() & self._domain.entities[row].items()), row == self._subject

        self._subject = max(name.rows, key=fit) if name.rows[1:] else name.rows[0]
        return self._subject

    def _take(self, text: str, details_only: bool = False) -> None:
        if (row := self._subject) is None:
            return
        for slot, value in facts_in(text, row, self._wordings).items():
            if not (details_only and slot in self._domain.wishable):
                self._told.setdefault(row, {})[slot] = Act("inform", slot, value)

    def _take_unknown(self, words: Words, names: list[Name]) -> None:
        if (row := self._choose(names[0]) if names else self._subject) is None:
            return
        for slot in self._wordings.slots:
            if slot not in self._domain.entities[row] and self._wordings.names_column(slot, words):
                self._told.setdefault(row, {})[slot] = Act("unknown", slot)

    def _take_refusal(self, words: Words) -> None:
        refused = [
            Act("canthelp", slot, value) for slot, value, _ in values_in(words, self._wordings)
        ]
        excepted = [Act("canthelp.exception", NAME)] * bool(_NO_OTHER.search(" ".join(words)))
        self._moves.append(SystemTurn((*(refused or [Act("canthelp")]), *excepted)))

    def _take_question(self, plain: str, words: Words) -> None:
        values = [Act("select", slot, value) for slot, value, _ in values_in(words, self._wordings)]
        asked = [
            slot
            for slot in self._domain.informable
            if self._wordings.names_column(slot, words)
            or words == words_of(self._domain.slots[slot].question)
        ]
        if _CHECKING.search(plain) and values:
            either = len(values) == 2 and values[0].slot == values[1].slot
            acts = tuple(values) if either else (Act("expl-conf", values[0].slot, values[0].value),)
        elif _PARDON.search(plain):
            acts = (Act("repeat"),)
        elif asked:
            acts = (Act("request", asked[0]),)
        elif "anything else" in plain:
            acts = (Act("reqmore"),)
        else:
            return
        self._moves.append(SystemTurn(acts))
