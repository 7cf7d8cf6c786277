"""Which columns a number may be an amount of, and what speaks for each."""

from collections import Counter
from collections.abc import Iterator, Sequence

from dialogue.domains.domain import Domain
from dialogue.domains.measures import units
from dialogue.domains.wishes import number_text, whole
from dialogue.pipeline.understanding.roles import Candidate
from dialogue.words import Token, words

SIGNS = ("own unit", "other unit", "in range", "near range", "a cell", "a count")
# The kind of unit that a column of bare numbers is taken to be in.
_USUAL_UNIT = {"price": "money", "weight": "weight", "storage": "storage", "screen": "length"}
_NEAR = 4


class Amounts:
    def __init__(self, domain: Domain) -> None:
        self._measures = {s: each for s, each in domain.measures.items() if not each.is_scale}
        self._topics = domain.topics
        # Each column's kind of unit, and the size of the one that its cells are written in.
        self.units: dict[str, tuple[str, float]] = {}
        for slot, measure in self._measures.items():
            said = (word for text in list(measure.said.values())[:100] for word in words(text))
            sizes = Counter(units()[word][1] for word in said if word in units()) or Counter([1])
            kind = measure.unit or _USUAL_UNIT.get(domain.topics[slot], "")
            self.units[slot] = kind, sizes.most_common(1)[0][0]

    def candidates(self, tokens: Sequence[Token], at: int) -> Iterator[tuple[Candidate, list[str]]]:
        """For the number at this place, each with those of SIGNS that hold."""
        said, unit = tokens[at].number or 0, _unit_after(tokens, at)
        for slot, measure in self._measures.items():
            own_kind, own_size = self.units[slot]
            by_weight = own_kind == "weight" and unit in ("pound", "pounds")
            kind, size = units().get("lb" if by_weight else unit, (unit.removesuffix("s"), 1))
            fits = bool(kind) and kind == own_kind
            number = whole(said * (size if fits else own_size))
            low, high = measure.ranked[0], measure.ranked[-1]
            if self._topics[slot] == "year" and 10 <= number < 100 < low:
                # "From '98" is the latest such year that the table reaches.
                number = high - (high - number) % 100
            holds = (
                fits,
                unit in units() and not fits,
                low <= number <= high,
                low / _NEAR <= number <= high * _NEAR,
                number in measure.cells,
                said in range(11),
            )
            signs = [sign for sign, each in zip(SIGNS, holds, strict=True) if each]
            yield Candidate(slot, number_text(number), True), signs


def _unit_after(tokens: Sequence[Token], at: int) -> str:
    """The word after it, or after the other end of its range: "five to eight kilos"."""
    following = [token.word for token in tokens[at + 1 : at + 4]]
    if following[:1] == ["plus"] or (following[1:] and tokens[at + 1].number is not None):
        return "".join(following[1:2])
    is_range = following[2:] and following[0] in ("to", "and", "or") and tokens[at + 2].number
    return following[2] if is_range else "".join(following[:1])
