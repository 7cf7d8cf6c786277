"""A reward from a language model, which reads a finished call's transcript. It never asks."""

import math
import re
from typing import Any

from dialogue.agents.asides import END_OF_THOUGHT, sort_out
from dialogue.agents.chat_model import ChatModel
from dialogue.agents.progress import Progress
from dialogue.domains.domain import Domain
from reward.arm import Arm, Observation, Verdict

_LIMIT_SECS = 60.0
_PROMPT = (
    "Here is a phone call to an automatic system that helps callers find {plural}. The caller's "
    "words come from a speech recogniser.\n\n{transcript}\n\n"
    "Did the caller get all the information that they were looking for? Answer yes or no."
)


class TranscriptJudge(Arm):
    reads_transcript = True

    def __init__(
        self,
        domain: Domain,
        endpoint: str,
        model: str = "",
        prompt: str = "",
        logprobs: bool = False,
        parameters: dict[str, Any] | None = None,
        price_in: float = 0.0,
        price_out: float = 0.0,
    ) -> None:
        """`logprobs` asks for the odds of yes and no, which not every endpoint gives."""
        self._chat = ChatModel(endpoint, model, parameters or {}, price_in, price_out)
        odds = {"logprobs": True, "top_logprobs": 10} if logprobs else {}
        self._chat.parameters = {**self._chat.parameters, **odds}
        self._prompt = str(prompt) or _PROMPT.replace("{plural}", domain.plural)
        if "{transcript}" not in self._prompt:
            raise ValueError("The prompt needs a place for the {transcript}.")

    def pinned_options(self) -> dict[str, str]:
        return {"model": self._chat.settle_model(), "prompt": self._prompt}

    def judge(self, call: Observation) -> Verdict:
        self._chat.settle_model()
        lines = (f"{speaker}: {' '.join(text.split())}" for speaker, text in call.transcript)
        question = self._prompt.replace("{transcript}", "\n".join(lines))
        messages = [{"role": "user", "content": question}]
        progress = Progress(_LIMIT_SECS, "The reward 'language_model'")
        whole = self._chat.ask_for_all(messages, call.requests, progress)
        answer, odds = _answer_in(whole.text, whole.finish_reason == "length"), whole.first_word
        yes, no = (
            sum(math.exp(p) for token, p in odds.items() if token.strip().lower() == word)
            for word in ("yes", "no")
        )
        # An answer that is neither gives no verdict, and the call is skipped.
        return Verdict(False, yes / (yes + no) if yes and no else answer)

    def learn(self, call: Observation, verdict: Verdict, rating: bool | None) -> float | None:
        return verdict.probability


def _answer_in(text: str, broke_off: bool) -> float | None:
    """Its first word or its last: in between, "no" may be part of the reasons."""
    parts = sort_out(text)
    said = " ".join([END_OF_THOUGHT.split(parts.words)[-1], *parts.asides])
    words = re.findall(r"[a-z]+", said.lower())
    ends = words[:1] + ([] if broke_off else words[-1:])
    return next((float(word == "yes") for word in ends if word in ("yes", "no")), None)
