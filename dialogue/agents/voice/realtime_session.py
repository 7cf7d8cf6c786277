"""A `realtime` agent's options, and the session and the bill that follow from them."""

from dataclasses import dataclass, field
from typing import Any

from dialogue.errors import InputError
from dialogue.languages.language import ENGLISH, Language
from dialogue.worlds.tools import Tools

SAMPLE_RATE = 24_000
HANG_UP = {
    "name": "hang_up",
    "description": (
        "End the call, once you have said goodbye. "
        "Only when the caller has said goodbye, or wants nothing more."
    ),
    "parameters": {"type": "object", "properties": {}},
}
_OURS = ("type", "model", "instructions", "tools", "audio", "output_modalities")
_FORMAT = {"type": "audio/pcm", "rate": SAMPLE_RATE}


@dataclass(frozen=True)
class Session:
    model: str = ""
    prompt: str = ""
    voice: str = ""
    turn_detection: dict[str, Any] = field(default_factory=lambda: {"type": "server_vad"})
    parameters: dict[str, Any] = field(default_factory=dict)
    tools: bool = True
    greets: bool = True
    # For a million tokens: of text, and of sound.
    price_in: float = 0.0
    price_out: float = 0.0
    audio_price_in: float = 0.0
    audio_price_out: float = 0.0

    def __post_init__(self) -> None:
        if not all(isinstance(each, str) for each in (self.model, self.prompt, self.voice)):
            raise InputError("Write `model`, `prompt` and `voice` as text.")
        if not all(isinstance(each, bool) for each in (self.tools, self.greets)):
            raise InputError("Write `tools` and `greets` as true or false.")
        if not (isinstance(self.turn_detection, dict) and "type" in self.turn_detection):
            raise InputError('`turn_detection` is a table, such as { type = "semantic_vad" }.')
        if not isinstance(self.parameters, dict) or set(self.parameters) & set(_OURS):
            raise InputError(f"`parameters` is a table, and cannot set {', '.join(_OURS)}.")
        prices = (self.price_in, self.price_out, self.audio_price_in, self.audio_price_out)
        if not all(isinstance(each, int | float) and each >= 0 for each in prices):
            raise InputError("A price is a number: what a million tokens cost.")

    @property
    def yields(self) -> bool:
        """Whether the agent stops when the caller speaks."""
        return self.turn_detection.get("interrupt_response") is not False

    def settings(self, tools: Tools, greeting: str, language: Language = ENGLISH) -> dict[str, Any]:
        opening = f"\n\nBegin the call by saying exactly this: {greeting}" * self.greets
        offered = [*tools.definitions * self.tools, HANG_UP]
        voice = {"voice": self.voice} if self.voice else {}
        return self.parameters | {
            "type": "realtime",
            "instructions": tools.briefing(self.prompt) + language.instruction + opening,
            "output_modalities": ["audio"],
            "tools": [{"type": "function", **each} for each in offered],
            "audio": {
                "input": {"format": _FORMAT, "turn_detection": self.turn_detection},
                "output": {"format": _FORMAT, **voice},
            },
        }

    def cost(self, tokens_in: int, tokens_out: int, audio_in: int, audio_out: int) -> float:
        """The tokens of sound are among the others."""
        text = (tokens_in - audio_in) * self.price_in + (tokens_out - audio_out) * self.price_out
        return (text + audio_in * self.audio_price_in + audio_out * self.audio_price_out) / 1e6
