"""All that understands a domain's callers: the shared network, and what is its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter

from dialogue.acts import ActHypothesis, Acts, TextHypothesis
from dialogue.arrays import nest, pack, part, unpack_any
from dialogue.domains.domain import Domain
from dialogue.pipeline.tracker import Tracker
from dialogue.pipeline.understanding.decoder import Decoder
from dialogue.pipeline.understanding.encoder import encoder_in
from dialogue.pipeline.understanding.evidence import Examiner
from dialogue.pipeline.understanding.network import Network
from dialogue.pipeline.understanding.roles import Candidate

SHIPPED_FITTED = Path(__file__).parent / "trained" / "tracker.npz"
# Version 1 also held a decoder of another design, of which nothing is used.
_KIND, _VERSIONS = "understanding", [1, 2]
_CANDIDATES = TypeAdapter(tuple[Candidate, ...])


@dataclass(frozen=True)
class Fitted:
    """What has been fitted to one domain."""

    tracker: Tracker
    from_real_turns: bool = False
    # The shared network as it was trained further on those, with the values that its callers
    # often mean in words that no list has.
    network: Network | None = None
    unspoken: tuple[Candidate, ...] = ()
    temperature: float = 1.0

    def to_bytes(self) -> bytes:
        arrays = nest("tracker", self.tracker.to_arrays())
        arrays |= nest("network", self.network.to_arrays() if self.network else {})
        arrays["unspoken"] = np.frombuffer(_CANDIDATES.dump_json(self.unspoken), np.uint8)
        arrays |= {
            "real": np.array(self.from_real_turns),
            "temperature": np.array(self.temperature),
        }
        return pack(_KIND, _VERSIONS[-1], arrays)

    @staticmethod
    def from_bytes(content: bytes) -> "Fitted":
        version, arrays = unpack_any(_KIND, _VERSIONS, content)
        tracker, real = (
            Tracker.from_arrays(part("tracker", arrays)),
            bool(arrays.get("real", False)),
        )
        if version == 1:
            return Fitted(tracker, real)
        network = Network.from_arrays(own) if (own := part("network", arrays)) else None
        unspoken = _CANDIDATES.validate_json(arrays["unspoken"].tobytes())
        return Fitted(tracker, real, network, unspoken, float(arrays["temperature"]))


@dataclass(frozen=True)
class Understanding:
    domain: Domain
    fitted: Fitted
    shared: Network
    # Where the encoder has been downloaded to, if it has.
    encoder_folder: Path | None

    @property
    def tracker(self) -> Tracker:
        return self.fitted.tracker

    @property
    def network(self) -> Network:
        return self.fitted.network or self.shared

    @cached_property
    def decoder(self) -> Decoder:
        encoder = encoder_in(self.encoder_folder) if self.encoder_folder else None
        values = self.domain.informable
        unspoken = [
            each for each in self.fitted.unspoken if each.value in values.get(each.slot, ())
        ]
        examiner = Examiner(self.domain, encoder, unspoken)
        return Decoder(examiner, self.network, self.fitted.temperature)

    def warm_up(self) -> None:
        """Index and encode the table's words now, so that no caller waits for that."""
        self.decode([TextHypothesis("warm up", 1.0)], ())

    def decode(self, heard: Sequence[TextHypothesis], system: Acts) -> tuple[ActHypothesis, ...]:
        return self.decoder.decode(heard, system)
