"""A responder as a lab might write one, badly."""

from callroom import Audio, End, ModelRequest, Responder
from tests.trial_site.lab_parts import misbehave


class Unruly(Responder):
    def __init__(self, domain, does):
        self._does = does

    async def take(self, event):
        misbehave(self._does)
        if self._does == "flood":
            await self.line.send(Audio(bytes(1_000_000), 8000))
        if self._does == "garble":
            await self.line.send("hello")
        if self._does == "leave":
            await self.line.send(End())

    async def close(self):
        self.line.bill(1, [ModelRequest("unruly", answer=self.line.tools.briefing(), tokens_out=7)])

    async def open(self):
        if self._does == "search":
            await self.line.work(self.line.tools.run, "search", {"food": "greek"})
