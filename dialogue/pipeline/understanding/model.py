"""All that understands a caller: a domain's decoder and tracker, and the reader that all share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from dialogue.acts import THIS, Act, ActHypothesis, Acts, TextHypothesis
from dialogue.arrays import nest, pack, part, unpack
from dialogue.domains.domain import Domain
from dialogue.pipeline.tracker import Tracker
from dialogue.pipeline.understanding.decoder import Decoder, usable
from dialogue.pipeline.understanding.features import shares
from dialogue.pipeline.understanding.hypotheses import Groups, mixed, n_best, singly, together
from dialogue.pipeline.understanding.weighing import sharpened, weighed, with_strange_word

if TYPE_CHECKING:
    from dialogue.encoder import Encoder
    from dialogue.pipeline.reading.network import ReaderNetwork
    from dialogue.pipeline.reading.reader import Reader

_FORMAT = ("understanding", 1)
# The hypotheses that the reader takes. Each costs a few milliseconds.
_READ = 4


@dataclass(frozen=True)
class Understanding:
    decoder: Decoder
    tracker: Tracker
    # Whether the decoder learned from real callers, and not from generated text alone.
    from_real_turns: bool = False
    # Stored apart, since it suits any domain. A study that began without one has none.
    reader: "Reader | None" = None

    def with_reader(
        self, domain: Domain, network: "ReaderNetwork", encoder: "Encoder | None"
    ) -> "Understanding":
        from dialogue.pipeline.reading.reader import Reader

        return replace(self, reader=Reader(domain, self.decoder.lexicon, network, encoder))

    def warm_up(self) -> None:
        if self.reader:
            self.reader.warm_up()

    def decode(self, heard: Sequence[TextHypothesis], system: Acts) -> tuple[ActHypothesis, ...]:
        if not (heard := usable(heard)):
            return (ActHypothesis((), 1.0),)
        chances = self.decoder.chances(heard, system)
        groups = singly(chances)
        if self.reader:
            top = heard[:_READ]
            readings = [self.reader.read(each.text, system, chances) for each in top]
            read = (together(sharpened(each) if len(heard) == 1 else each) for each in readings)
            groups = weighed(
                mixed(zip(shares(top), read, strict=True)), groups, heard, self.from_real_turns
            )
            groups = with_strange_word(groups, readings[0], heard)
        asked = [act.slot for act in system if act.kind == "request"]
        if len(asked) == 1 and asked[0] in self.decoder.lexicon.yes_no:
            groups = self._with_answer(groups, asked[0])
        return n_best(groups)

    def _with_answer(self, groups: Groups, slot: str) -> Groups:
        """After "should it allow dogs?", a bare yes or no gives the value."""
        given = sum(
            p for acts, p in groups.items() if acts[0].slot in (slot, THIS) and acts[0].value
        )
        answered = dict(groups)
        for kind, value in zip(
            ("affirm", "negate"), self.decoder.lexicon.yes_no[slot], strict=True
        ):
            answer, chance = (Act("inform", slot, value),), answered.pop((Act(kind),), 0.0)
            answered[answer] = answered.get(answer, 0.0) + max(0, 1 - given) * chance
        return answered

    def to_bytes(self) -> bytes:
        decoder = nest("decoder", self.decoder.to_arrays())
        tracker = nest("tracker", self.tracker.to_arrays())
        return pack(*_FORMAT, decoder | tracker | {"real": np.array(self.from_real_turns)})

    @staticmethod
    def from_bytes(content: bytes) -> "Understanding":
        arrays = unpack(*_FORMAT, content)
        decoder = Decoder.from_arrays(part("decoder", arrays))
        tracker = Tracker.from_arrays(part("tracker", arrays))
        return Understanding(decoder, tracker, bool(arrays.get("real", False)))
