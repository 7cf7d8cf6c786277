"""A decoder and the tracker that was fitted to it, stored as one file."""

from collections.abc import Iterator
from dataclasses import dataclass

from dialogue.acts import QUESTION_KINDS, ActHypothesis, Acts
from dialogue.arrays import nest, pack, part, unpack
from dialogue.corpora.dstc2 import LoggedCall
from dialogue.tracker import Belief, Tracker
from dialogue.understanding.decoder import Decoder

_FORMAT = ("understanding", 1)


def decode_call(
    decoder: Decoder, call: LoggedCall
) -> Iterator[tuple[Acts, tuple[ActHypothesis, ...]]]:
    """Each turn's system acts, less questions about what cannot be searched, and caller acts."""
    searchable = {act.slot for act in decoder.turn_acts if act.kind == "inform"}
    for turn in call.turns:
        system_acts = tuple(
            act
            for act in turn.system_acts
            if act.kind not in QUESTION_KINDS or act.slot in searchable
        )
        yield system_acts, decoder.decode(turn.heard, turn.system_acts)


@dataclass(frozen=True)
class Understanding:
    decoder: Decoder
    tracker: Tracker

    def follow(self, call: LoggedCall) -> Iterator[tuple[tuple[ActHypothesis, ...], Belief]]:
        """The acts and the belief after each turn of a logged call."""
        belief = Belief()
        for system_acts, caller in decode_call(self.decoder, call):
            belief = self.tracker.update(belief, system_acts, caller)
            yield caller, belief

    def to_bytes(self) -> bytes:
        decoder = nest("decoder", self.decoder.to_arrays())
        return pack(*_FORMAT, decoder | nest("tracker", self.tracker.to_arrays()))

    @staticmethod
    def from_bytes(content: bytes) -> "Understanding":
        arrays = unpack(*_FORMAT, content)
        decoder = Decoder.from_arrays(part("decoder", arrays))
        return Understanding(decoder, Tracker.from_arrays(part("tracker", arrays)))
