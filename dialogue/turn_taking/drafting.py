"""Asking for replies, during a pause where that is allowed, and voicing their first words early."""

import time
from dataclasses import dataclass

from dialogue.errors import Outage, PartFailure
from dialogue.languages.language import Language
from dialogue.responder import Heard, Reply
from dialogue.speech.aloud import read_aloud
from dialogue.speech.voice import pieces, with_quick_start
from dialogue.turn_taking.answerer import Answerer, Draft, Past, Waiting
from dialogue.turn_taking.speaker import Speaker


@dataclass(frozen=True)
class Asked:
    past: Past
    heard: Heard
    draft: Draft
    # In seconds.
    timings: dict[str, float]


class Drafting:
    def __init__(
        self, answerer: Answerer, waiting: Waiting, speaker: Speaker, language: Language
    ) -> None:
        self._language = language
        self._answerer, self._waiting, self._speaker = answerer, waiting, speaker
        voice = getattr(speaker.voice, "part", speaker.voice)
        self.speculates = answerer.speculates and getattr(voice, "speculative", True)
        self._early: Asked | None = None
        self._drafts: list[Draft] = []

    def ask_early(self, past: Past, heard: Heard, recognition_secs: float) -> None:
        if self.speculates:
            self._early = self.ask(past, heard, recognition_secs)

    def ask(self, past: Past, heard: Heard, recognition_secs: float | None = None) -> Asked:
        early, self._early = self._early, None
        if early and (early.heard, early.past) == (heard, past):
            return early
        if early:
            early.draft.drop()
        start = time.perf_counter()
        self._drafts.append(draft := self._answerer.draft(past, heard, self._waiting))
        timings = {} if recognition_secs is None else {"recognition": recognition_secs}
        if draft.reply.text:
            answered = time.perf_counter()
            self.new_speech(Reply(), draft.reply)
            timings |= {"dialogue": answered - start, "voice": time.perf_counter() - answered}
        return Asked(past, heard, draft, timings)

    def new_speech(self, before: Reply, reply: Reply) -> tuple[str, list[str]]:
        """What it adds, whole and in pieces. A reply's first piece is voiced by then."""
        if before.text:
            is_kept = reply.speech.startswith(before.speech)
            added = reply.text.removeprefix(before.text)
            speech = (
                reply.speech[len(before.speech) :]
                if is_kept
                else read_aloud(added, language=self._language)
            )
            return speech.strip(), pieces(speech.strip())
        parts = pieces(reply.speech)
        # The voice has met most of the pipeline's pieces before, and none of an agent's.
        parts = with_quick_start(parts) if self._answerer.thinking else parts
        if reply.speech:
            self._speaker.prepare(parts[0], reply.is_slow)
        return reply.speech, parts

    def is_done(self, draft: Draft) -> bool:
        """The words that came before a failure are said first."""
        try:
            return draft.is_whole()
        except (PartFailure, Outage):
            return False

    def cancel_all(self) -> None:
        """No request outlives its call's socket, whether or not its reply was used."""
        for draft in self._drafts:
            draft.cancel()
