"""One streamed request to an OpenAI-compatible chat endpoint, with its retries and its bill."""

import json
import math
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from random import uniform
from typing import Any

from dialogue.agents import transport
from dialogue.agents.completion import Completion, Message
from dialogue.agents.endpoints import Endpoint
from dialogue.agents.progress import Cancelled, Progress
from dialogue.agents.refusals import Refused
from dialogue.agents.transport import Dropped, Unreachable
from dialogue.errors import InputError, Outage, PartFailure
from dialogue.responder import ModelRequest

_OURS = ("model", "messages", "stream", "stream_options", "tools", "tool_choice", "n")
_RETRIES, _FIRST_WAIT_SECS, _LISTING_SECS = 2, 0.5, 10.0
# The count of tokens comes last, so a reply that nobody needs the rest of is read on for so long.
_BILL_SECS = 5.0
_CHARACTERS_PER_TOKEN, _MOST_CHARACTERS, _MOST_LISTING_BYTES = 4, 100_000, 10_000_000
_ERRORS = (Refused, Unreachable, Dropped)


@dataclass
class ChatModel:
    endpoint_name: str
    model: str
    parameters: Mapping[str, Any] = field(default_factory=dict)
    # For a million tokens.
    price_in: float = 0.0
    price_out: float = 0.0
    # What the endpoint has shown of itself.
    _takes_stream_options: bool = field(default=True, init=False)
    _last_tokens_out: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        if not isinstance(self.parameters, dict) or set(self.parameters) & set(_OURS):
            raise InputError(f"`parameters` is a table, and cannot set {', '.join(_OURS)}.")
        prices = (self.price_in, self.price_out)
        if not all(isinstance(each, int | float) and each >= 0 for each in prices):
            raise InputError("A price is a number: what a million tokens cost.")

    @cached_property
    def endpoint(self) -> Endpoint:
        """Not before it is needed, so that a rebuild needs none."""
        return Endpoint.for_call(self.endpoint_name)

    def settle_model(self) -> str:
        """If none is named, the endpoint's only one."""
        if self.model:
            return self.model
        try:
            progress = Progress(_LISTING_SECS)
            listing = transport.fetch(self.endpoint, "/models", None, progress, _MOST_LISTING_BYTES)
            names = [str(each["id"]) for each in json.loads(listing)["data"]]
        except (*_ERRORS, PartFailure, ValueError, TypeError, KeyError) as error:
            why = f"It {error.outage}." if isinstance(error, Refused) and error.outage else ""
            raise InputError(
                f"The endpoint '{self.endpoint_name}' lists no models. {why or 'Is it running?'}"
            ) from None
        if len(names) != 1:
            raise InputError(f"Give the option `model`. The endpoint has: {', '.join(names[:12])}.")
        self.model = names[0]
        return self.model

    def ask(
        self,
        messages: Sequence[Message],
        record: list[ModelRequest],
        progress: Progress,
        tools: Sequence[object] = (),
    ) -> Generator[str, None, Completion]:
        """Its text as it comes, and then the whole. Each request that may be billed is recorded."""
        body = {**self.parameters, "model": self.model, "messages": messages, "stream": True}
        body |= {"tools": tools} if tools else {}
        asks_usage, tries = self._takes_stream_options, 0
        while True:
            answer, start = Completion(), time.monotonic()
            usage = {"stream_options": {"include_usage": True}} if asks_usage else {}
            try:
                yield from self._try(body | usage, answer, record, progress)
            except _ERRORS as error:
                if isinstance(error, Refused) and not error.outage:
                    if not (asks_usage and error.may_be_about_a_field):
                        raise self._failure(error) from None
                    asks_usage = False
                    self._takes_stream_options = "stream_options" not in error.message
                    continue
                # What has been said aloud cannot be begun again.
                if answer.text.strip() or tries == _RETRIES:
                    raise Outage(self._in_words(error)) from None
                asked_secs = error.wait_secs if isinstance(error, Refused) else 0.0
                wait_secs = asked_secs or _FIRST_WAIT_SECS * 2**tries * uniform(0.75, 1)
                progress.wait_out(self._in_words(error), time.monotonic() - start, wait_secs)
                tries += 1
            else:
                return answer

    def ask_for_all(
        self, messages: Sequence[Message], record: list[ModelRequest], progress: Progress
    ) -> Completion:
        asking = self.ask(messages, record, progress)
        try:
            while True:
                next(asking)
        except StopIteration as end:
            return end.value

    def _failure(self, error: Refused) -> PartFailure:
        detail = self.endpoint.without_key(error.message)[:300]
        return PartFailure(f"The endpoint refused a request ({error.where}).", detail)

    def _in_words(self, error: Exception) -> str:
        """Its own words are left out: a refusal of a key may quote part of it."""
        if isinstance(error, Refused):
            return f"The endpoint '{self.endpoint_name}' {error.outage} ({error.where})."
        what = "stopped in mid-answer" if isinstance(error, Dropped) else "could not be reached"
        return f"The endpoint '{self.endpoint_name}' {what}."

    def _try(
        self, body: Message, answer: Completion, record: list[ModelRequest], progress: Progress
    ) -> Iterator[str]:
        if progress.is_cancelled:
            raise Cancelled
        start, is_billed = time.perf_counter(), True
        events = transport.stream(self.endpoint, "/chat/completions", body, progress)
        try:
            yield from self._texts(events, answer, progress)
        except GeneratorExit:
            _read_on(events, answer)
            raise
        except (Refused, Unreachable):
            is_billed = bool(answer.characters or answer.tokens)
            raise
        finally:
            events.close()
            if is_billed:
                record.append(self._for_the_record(body, answer, time.perf_counter() - start))

    def _texts(
        self, events: Iterator[str], answer: Completion, progress: Progress
    ) -> Iterator[str]:
        passed_on = 0
        for data in _until_whole(events, answer):
            if data:
                answer.take(data)
                progress.trouble = ""
            if len(answer.text) + len(str(answer.tool_calls)) > _MOST_CHARACTERS:
                answer.finish_reason = "length"
                break
            text = self.endpoint.without_key(answer.text)
            is_settled = not data or answer.finish_reason == "stop"
            if (safe := self._safe_length(text, is_settled)) > passed_on:
                yield text[passed_on:safe]
                passed_on = safe
        if not answer.finish_reason:
            raise Dropped
        if answer.finish_reason == "content_filter":
            raise PartFailure("The endpoint's content filter stopped the reply.")
        yield self.endpoint.without_key(answer.text)[passed_on:]

    def _safe_length(self, text: str, is_settled: bool) -> int:
        """The start of the key waits for the next piece, as does a dot, which may be in a word."""
        key = self.endpoint.secret
        held = (size for size in range(len(key) - 1, 0, -1) if text.endswith(key[:size]))
        return len(text) - next(held, text.endswith(".") and not is_settled)

    def _for_the_record(self, body: Message, answer: Completion, secs: float) -> ModelRequest:
        """With no whole count it goes by length, or by the last request if that is more."""
        tokens_in = len(json.dumps(body)) // _CHARACTERS_PER_TOKEN
        tokens_out = -(-answer.characters // _CHARACTERS_PER_TOKEN)
        if answer.tokens and answer.finish_reason:
            tokens_in, tokens_out = answer.tokens
            self._last_tokens_out = tokens_out
        else:
            counted_in, counted_out = answer.tokens or (tokens_in, 0)
            tokens_in, tokens_out = counted_in, max(tokens_out, counted_out, self._last_tokens_out)
        clean = self.endpoint.without_key
        calls = [
            {"id": clean(call["id"])}
            | {name: clean(call["function"][name]) for name in ("name", "arguments")}
            for call in answer.tool_calls
        ]
        cost = (tokens_in * self.price_in + tokens_out * self.price_out) / 1e6
        text, parameters = clean(answer.text), dict(self.parameters)
        return ModelRequest(self.model, parameters, text, calls, tokens_in, tokens_out, cost, secs)


def _until_whole(events: Iterator[str], answer: Completion) -> Iterator[str]:
    """Once the model has finished, nothing that befalls the count of its tokens undoes that."""
    deadline = math.inf
    try:
        for data in events:
            yield data
            if answer.finish_reason:
                deadline = min(deadline, time.monotonic() + _BILL_SECS)
            # Only an answer that is read to its end leaves its connection for the next request.
            if time.monotonic() > deadline or (answer.is_done and not data):
                return
    except (Dropped, InputError):
        if not answer.finish_reason:
            raise


def _read_on(events: Iterator[str], answer: Completion) -> None:
    deadline = time.monotonic() + _BILL_SECS
    with suppress(*_ERRORS, InputError, Cancelled):
        for data in events:
            if data:
                answer.take(data)
            if time.monotonic() > deadline or len(answer.text) > _MOST_CHARACTERS:
                return
