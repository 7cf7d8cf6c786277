"""What an endpoint's error means for the arm. Providers agree on words more than on statuses."""

import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

_KEY, _CREDIT, _RATE = "refused the key", "has no credit left", "limits the rate"
_AWAY = "is not in service"
# In this order, since spent credit also comes as 429, and advice on a rate limit speaks of billing.
_REASONS = (
    (_RATE, r"rate limit|too many requests|resource exhausted", 429),
    (_CREDIT, r"quota|billing|\bbalance\b|\bcredits?\b(?! card)|funds|(usage|spend\w*) limit", 402),
    (_KEY, r"api ?key|authenticat|unauthori[sz]ed|credential|(access|bearer) token", 401, 403),
)
_OF_THE_REQUEST = (400, 413, 422)
# A server error of this kind comes from what the model wrote, or from the length of its call.
_OF_THE_MODEL = re.compile(r"\btool|function call|\bpars(e|ing)|context (size|length|window)")
_OF_THE_SERVER = re.compile(r"overload|unavailable|server error|internal error|try again later")
# Other fields may quote the model or the caller.
_TELLING = ("error", "errors", "message", "detail", "msg", "type", "code", "status", "param", "loc")


class Refused(Exception):
    """An answer that is an error. One that comes within a stream has the status 200."""

    def __init__(self, status: int, body: str, headers: Mapping[str, str] | None = None) -> None:
        told = [body]
        with suppress(ValueError, RecursionError):
            told = list(_told_in(json.loads(body)))
        self.message, self._headers = " ".join(told)[:1000], headers or {}
        self._words = re.sub(r"[_-]", " ", self.message.lower())
        own = (int(each) for each in told if status == 200 and re.fullmatch(r"[45]\d\d", each))
        self.status, self._is_in_stream = next(own, status), status == 200

    @property
    def outage(self) -> str:
        """Why the service is not to be had, as it follows "The endpoint"; or "" if it is."""
        is_ours = self.status in (200, *_OF_THE_REQUEST)
        if (is_ours or self.status == 500) and _OF_THE_MODEL.search(self._words):
            return ""
        by_words = (reason for reason, words, *_ in _REASONS if re.search(words, self._words))
        is_away = not is_ours or (self.status == 200 and _OF_THE_SERVER.search(self._words))
        return next(by_words, self.reason_by_status if is_away else "")

    @property
    def reason_by_status(self) -> str:
        return next((reason for reason, _, *own in _REASONS if self.status in own), _AWAY)

    @property
    def wait_secs(self) -> float:
        """Before another try: 0 if the endpoint does not say, and for ever if none would help."""
        passes = self.status in (200, 408, 409) or self.status >= 500
        if not (self.outage == _RATE or (self.outage == _AWAY and passes)):
            return math.inf
        for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
            with suppress(KeyError, ValueError):
                return max(0.0, float(self._headers[name]) * unit)
        return 0.0

    @property
    def may_be_about_a_field(self) -> bool:
        """Whether the request might pass without what is optional in it."""
        is_early = self.status in (400, 422) and not self._is_in_stream
        return is_early and ("stream" in self._words or not _OF_THE_MODEL.search(self._words))

    @property
    def where(self) -> str:
        return "in its stream" if self._is_in_stream else str(self.status)


def _told_in(error: object) -> Iterator[str]:
    if isinstance(error, dict):
        error = [error[name] for name in _TELLING if name in error]
    if isinstance(error, list):
        yield from (text for each in error for text in _told_in(each))
    elif error is not None:
        yield str(error)
