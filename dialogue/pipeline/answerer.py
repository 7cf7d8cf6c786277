"""The pipeline as what answers a live call's text."""

from dataclasses import dataclass

from dialogue.acts import top_acts
from dialogue.guard import Guard
from dialogue.pipeline.generation import prompt_after_silence
from dialogue.pipeline.system import DialogueSystem
from dialogue.pipeline.trace import Trace, history_of, standing, state_after
from dialogue.pipeline.unheard import unheard_slots
from dialogue.responder import Heard, Reply
from dialogue.turn_taking.answerer import Draft, Past, Waiting

_GUARD = Guard("The system")


@dataclass(frozen=True)
class PipelineAnswerer:
    system: DialogueSystem
    thinking: str = ""

    @property
    def speculates(self) -> bool:
        system = self.system
        parts = (system.decoder, system.tracker, system.policy, system.generator)
        return all(getattr(getattr(each, "part", each), "speculative", True) for each in parts)

    def draft(self, past: Past, heard: Heard, waiting: Waiting) -> Draft:
        given = (heard, waiting.call, history_of(past))
        answer = _GUARD.run(self.system.answer, standing(past), *given)
        repeats = answer.exchange.decision.action.kind == "repeat"
        if repeats and past and past[-1].unheard and self.speculates:
            # They want all of it, not the part that they have had.
            answer = _GUARD.run(self.system.answer, state_after(past), *given)
        trace, words = Trace.of(answer.exchange), answer.reply
        return Draft(trace.reply(words.text, words.speech, ends_call=answer.exchange.said_goodbye))

    def prompt(self, past: Past) -> Reply:
        return prompt_after_silence(self.system.domain, state_after(past))

    def has_meaning(self, past: Past, heard: Heard) -> bool:
        acts = top_acts(self.system.understanding.decode(heard, state_after(past).system_acts))
        return any(act.kind != "ack" for act in acts)

    def unheard(self, reply: Reply, characters: int) -> tuple[str, ...]:
        return tuple(unheard_slots(self.system.domain, reply.trace.system.acts, reply, characters))
