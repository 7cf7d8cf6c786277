"""Who spoke when, and what they said."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from dialogue.acts import top_text
from dialogue.languages.language import ENGLISH, Language
from dialogue.speech.audio import SAMPLE_RATE
from dialogue.speech.echo import EchoFilter
from dialogue.speech.overlap import is_backchannel
from dialogue.speech.recogniser import Recogniser
from dialogue.two_channels.spans import Span, is_cut_off, speech_spans

Speaker = Literal["caller", "system"]
# "sound" is a short one with no words, made while the system is silent: a cough, say.
Kind = Literal["speech", "backchannel", "sound"]

# The longest pause within a stretch: whatever the other side does; and, while that does not
# speak, for the system and for the caller.
_BREATH_SECS, _BETWEEN_SENTENCES_SECS, _HESITATION_SECS = 0.5, 0.9, 2.0
# A caller who goes on this soon after the system began has not reacted to it.
_REACTION_SECS = 0.3
_LONGEST_BACKCHANNEL_SECS, _LONGEST_WORDLESS_SECS = 1.5, 1.0
# A recogniser takes no more than this at once, and hears best with a little quiet around it.
_PIECE_SECS, _MARGIN_SECS = 25.0, 0.2
_ECHO_PIECE_SECS = 3.0


@dataclass(frozen=True)
class Stretch:
    """One side's speech, with its short pauses. Times are seconds into the recording."""

    speaker: Speaker
    start: float
    end: float
    kind: Kind = "speech"
    text: str = ""

    def covers(self, secs: float) -> bool:
        return self.start <= secs < self.end


@dataclass(frozen=True)
class Timeline:
    # By their starts.
    stretches: tuple[Stretch, ...]
    # The parts that were recorded without a break. Nothing is measured across two.
    parts: tuple[Span, ...]

    def of(self, speaker: Speaker, part: Span) -> list[Stretch]:
        own = (each for each in self.stretches if each.speaker == speaker)
        return [each for each in own if part.start <= each.start < part.end]


def timeline_of(
    caller: np.ndarray,
    system: np.ndarray,
    recogniser: Recogniser,
    gaps: Sequence[Sequence[float]] = (),
    language: Language = ENGLISH,
) -> Timeline:
    """The two channels are at 16 kHz, on one clock. Nothing was recorded in the `gaps`."""
    played = speech_spans(system)
    caller = _without_echo(caller, system, played)
    spoken = speech_spans(caller)
    parts = parts_between(gaps, len(caller) / SAMPLE_RATE)
    stretches: list[Stretch] = []
    for part in parts:
        own, others = _within(spoken, part), _within(played, part)
        said = _callers_stretches(
            own, others, lambda spans: _words(caller, spans, recogniser), language
        )
        stretches += said
        for spans in _joined(others, partial(_system_goes_on, system, said)):
            text = _words(system, spans, recogniser)
            stretches.append(Stretch("system", spans[0].start, spans[-1].end, text=text))
    return Timeline(tuple(sorted(stretches, key=lambda each: each.start)), parts)


def parts_between(gaps: Sequence[Sequence[float]], secs: float) -> tuple[Span, ...]:
    edges = [0.0, *(edge for gap in gaps for edge in gap), secs]
    return tuple(map(Span, edges[::2], edges[1::2]))


def _within(spans: Sequence[Span], part: Span) -> list[Span]:
    cut = (Span(max(each.start, part.start), min(each.end, part.end)) for each in spans)
    return [each for each in cut if each.start < each.end]


def _without_echo(caller: np.ndarray, system: np.ndarray, played: Sequence[Span]) -> np.ndarray:
    """A loudspeaker puts the system on the caller's channel, where it would seem to interrupt."""
    echo, cleaned, has_echo = EchoFilter(), [], False

    def pass_until(secs: float) -> None:
        for start in range(echo.position, round(secs * SAMPLE_RATE), SAMPLE_RATE):
            end = min(start + SAMPLE_RATE, round(secs * SAMPLE_RATE))
            block = caller[start:end]
            cleaned.append(echo.clean(np.pad(block, (0, end - start - len(block)))))

    for spans in _joined(played, lambda pause: pause.secs <= _BREATH_SECS):
        reply = Span(spans[0].start - _MARGIN_SECS, spans[-1].end + _MARGIN_SECS)
        pass_until(reply.start)
        echo.begin_reply()
        # Each is sought only from its own time on, so a repeated phrase is not mistaken.
        for piece in _divided(reply, _ECHO_PIECE_SECS):
            echo.add(piece.of(system))
            pass_until(piece.end)
        echo.end_reply()
        has_echo |= echo.has_echo
    if not has_echo:
        return caller
    # The filter holds back the end until it is sure.
    pass_until(len(caller) / SAMPLE_RATE + _HESITATION_SECS)
    return np.concatenate(cleaned)[: len(caller)].astype(np.float32)


def _callers_stretches(
    spoken: Sequence[Span],
    played: Sequence[Span],
    words: Callable[[Sequence[Span]], str],
    language: Language,
) -> list[Stretch]:
    def goes_on(pause: Span) -> bool:
        heard_secs = sum(each.secs for each in _within(played, pause))
        longest = _HESITATION_SECS if heard_secs < _REACTION_SECS else _BREATH_SECS
        return pause.secs <= longest

    replies = _joined(played, lambda pause: pause.secs <= _BETWEEN_SENTENCES_SECS)
    talking = [Span(spans[0].start, spans[-1].end) for spans in replies]
    stretches = []
    for spans in _joined(spoken, goes_on):
        start, end, text = spans[0].start, spans[-1].end, words(spans)
        kind: Kind = "speech"
        if any(each.start <= start < each.end for each in talking):
            if end - start <= _LONGEST_BACKCHANNEL_SECS and is_backchannel(text, language):
                kind = "backchannel" if text or end - start <= _LONGEST_WORDLESS_SECS else kind
        elif not text and sum(each.secs for each in spans) <= _LONGEST_WORDLESS_SECS:
            kind = "sound"
        stretches.append(Stretch("caller", start, end, kind, text))
    return stretches


def _system_goes_on(system: np.ndarray, said: Sequence[Stretch], pause: Span) -> bool:
    speeches = (each for each in said if each.kind == "speech")
    is_filled = any(each.start < pause.end and each.end > pause.start for each in speeches)
    has_stopped = is_filled or is_cut_off(system, pause.start)
    return pause.secs <= (_BREATH_SECS if has_stopped else _BETWEEN_SENTENCES_SECS)


def _joined(spans: Sequence[Span], goes_on: Callable[[Span], bool]) -> Iterator[list[Span]]:
    """In groups. `goes_on` says whether a pause lies within one."""
    group: list[Span] = []
    for span in spans:
        if group and not goes_on(Span(group[-1].end, span.start)):
            yield group
            group = []
        group.append(span)
    if group:
        yield group


def _divided(span: Span, longest_secs: float) -> list[Span]:
    edges = np.linspace(span.start, span.end, 2 + int(span.secs / longest_secs)).tolist()
    return list(map(Span, edges, edges[1:]))


def _words(samples: np.ndarray, spans: Sequence[Span], recogniser: Recogniser) -> str:
    """A long stretch is divided at its pauses, where it has any."""
    pieces: list[Span] = []
    for span in spans:
        if pieces and span.end - pieces[-1].start <= _PIECE_SECS:
            pieces[-1] = Span(pieces[-1].start, span.end)
        else:
            pieces += _divided(span, _PIECE_SECS)
    stream, texts = recogniser.stream(), []
    for piece in pieces:
        stream.accept(piece.of(samples, _MARGIN_SECS))
        texts.append(top_text(stream.result()))
        stream.reset()
    return " ".join(filter(None, texts))
