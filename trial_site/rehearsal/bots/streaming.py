"""A bot's side of a call that streams. Where it is given no words, it has to listen."""

from contextlib import suppress
from typing import Any

from callroom.lab.recordings import find_recogniser
from callroom.lab.streaming_caller import Answer
from callroom.lab.voice_chat import GREETING_SECS, words_of
from dialogue.responder import MAX_TURNS
from dialogue.speech.recogniser import Recogniser
from trial_site.live.protocol import PAGE_CLOSED_CODES
from trial_site.rehearsal.bots.calling import BotCall
from trial_site.rehearsal.streaming_phone import StreamingPhone

_PATIENCE_SECS = 15.0
# By the name of its domain.
_RECOGNISERS: dict[str, Recogniser] = {}


class StreamedBotCall(BotCall):
    def talk(self, walks_out: bool) -> None:
        assert self._brief.mouth
        try:
            caller = StreamingPhone(self._phone)
            for turn in caller.messages[0].get("turns", [])[self.turns :]:
                self._take(turn)
            caller.listen(GREETING_SECS)
            while not caller.is_over:
                if walks_out and self.turns:
                    return self._phone.socket.close(PAGE_CLOSED_CODES[1])
                if self._line is None or self._board.stopping.is_set() or self.turns >= MAX_TURNS:
                    return self._phone.hang_up()
                caller.messages.clear()
                caller.say(self._brief.mouth.samples(self._line))
                answer = caller.listen(_PATIENCE_SECS)
                if answer.delay_secs is not None:
                    self._board.journal.reply_secs.append(answer.delay_secs)
                turns = [each for each in caller.messages if each["type"] == "turn"]
                self._take(turns[-1] if turns else self._turn_from(answer))
            return None
        finally:
            with suppress(AttributeError):
                self._phone.socket.close(4000)

    def _turn_from(self, answer: Answer) -> dict[str, Any]:
        domain = self._brief.domain
        if (name := domain.name if domain else "") not in _RECOGNISERS:
            _RECOGNISERS[name] = find_recogniser(None, domain)
        reply = words_of(answer, _RECOGNISERS[name])
        return {"number": self.turns + 1, "caller": self._line, "reply": reply, "acts": None}
