"""The reader, set up for one domain."""

from pathlib import Path

from dialogue.acts import Acts
from dialogue.domains.domain import Domain
from dialogue.encoder import Encoder
from dialogue.pipeline.reading.labels import tags_of
from dialogue.pipeline.reading.likeness import Likeness
from dialogue.pipeline.reading.meaning import Chances, Meaning
from dialogue.pipeline.reading.network import ReaderNetwork
from dialogue.pipeline.reading.spotting import Spotter
from dialogue.pipeline.understanding.lexicon import Lexicon

SHIPPED_READER = Path(__file__).parent / "trained" / "reader.npz"


class Reader:
    def __init__(
        self, domain: Domain, lexicon: Lexicon, network: ReaderNetwork, encoder: Encoder | None
    ) -> None:
        self._domain, self._network, self._encoder = domain, network, encoder
        self._spotter = Spotter(domain, lexicon, network.vocabulary)
        self._likeness = Likeness(domain, self._spotter.meanings, encoder) if encoder else None

    def warm_up(self) -> None:
        """Encode the known words now, so that no caller waits for that."""
        self._spotter.sentence("warmm")
        if self._likeness:
            self._likeness.value("up")
            self._likeness.column("up")

    def read(self, text: str, system: Acts, preferred: Chances) -> Chances:
        sentence = self._spotter.sentence(text)
        if not (tokens := sentence.tokens):
            return {}
        written = [token.written + token.pause for token in tokens]
        reading = self._network.read(
            [token.word for token in tokens],
            tags_of(self._domain, sentence, system),
            self._encoder.states(written) if self._encoder else None,
        )
        meanings = self._spotter.meanings
        meaning = Meaning(self._domain, sentence, reading, system, meanings, self._likeness)
        return meaning.chances(preferred)
