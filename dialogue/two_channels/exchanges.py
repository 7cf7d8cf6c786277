"""Cutting a timeline into turns: what the caller said, and then what the system said to it."""

from dataclasses import dataclass, field

from dialogue.two_channels.measures import BACKCHANNEL_WINDOW_SECS
from dialogue.two_channels.timeline import Stretch, Timeline


@dataclass(frozen=True)
class Exchange:
    """The first, number 0, holds only the greeting."""

    number: int
    said: list[Stretch] = field(default_factory=list)
    reply: list[Stretch] = field(default_factory=list)
    # The caller's backchannels and sounds, which are no part of what they said.
    asides: list[Stretch] = field(default_factory=list)

    @property
    def reply_secs(self) -> float | None:
        """None without a reply. One that cut in took no time."""
        return max(0.0, round(self.reply[0].start - self.said[-1].end, 3)) if self.reply else None


def exchanges_in(timeline: Timeline) -> list[Exchange]:
    """A caller who goes on before the system has said anything is still in the same turn."""
    exchanges = [Exchange(0)]
    for stretch in timeline.stretches:
        last = exchanges[-1]
        if stretch.speaker == "system":
            last.reply.append(stretch)
        elif not _takes_floor(stretch, last):
            last.asides.append(stretch)
        elif last.said and not last.reply:
            last.said.append(stretch)
        else:
            exchanges.append(Exchange(len(exchanges), [stretch]))
    return exchanges


def words_of(stretches: list[Stretch]) -> str:
    return " ".join(each.text for each in stretches if each.text)


def _takes_floor(said: Stretch, last: Exchange) -> bool:
    """A "yes" after which the system stops may be the answer to its question."""
    if said.kind == "backchannel" and said.text and last.reply:
        return last.reply[-1].end < said.start + BACKCHANNEL_WINDOW_SECS
    return said.kind == "speech"
