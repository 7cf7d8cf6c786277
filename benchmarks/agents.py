"""What an agent costs Callroom, and the other arms, on a mock endpoint."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from random import Random
from threading import Event
from typing import Any

from benchmarks.crowds import percentiles_ms
from benchmarks.scratch_site import ScratchSite, scratch_site
from callroom.parts import catalogue
from trial_site.rehearsal.mock_endpoint import MockEndpoint, Step, mock_endpoint
from trial_site.rehearsal.phone import Phone
from trial_site.upkeep.home import OPEN_ENDED

_SLOW_CALLERS, _SLOW_SECS, _OTHER_CALLERS, _PACE_SECS = 50, 5.0, 10, 8.0
_ROUNDS, _ROUND_SECS = 4, 20
_LINES = ("thai food", "in the north", "something cheap", "what is the address", "anything else")
_OPENINGS = (
    "{name} is a {pricerange} restaurant in the {area} that serves {food} food.",
    "I found {name}, which serves {food} food.",
    "For {food} food in the {area} of town you could try {name}, at {address}.",
)


def run(seed: int) -> dict[str, object]:
    with mock_endpoint(lambda request: []) as endpoint:
        environment = {"CALLROOM_MODEL_MOCK_URL": endpoint.url}
        with scratch_site(environment=environment) as site:
            plan = OPEN_ENDED | {"allow_typing": True, "learners": 1}
            agent = [{"agent": {"name": "language_model", "endpoint": "mock"}}]
            # A typed call is spoken where its replies are not shown.
            site.create_study(name="aloud", arms=agent, show_replies=False, **plan)
            site.create_study(name="slow", arms=agent, **plan)
            site.create_study(name="other", arms=["hand_written"], **plan)
            return {
                "first_sentence_to_first_sound": _own_share(site, endpoint, Random(seed)),
                "other_arms": _beside_a_slow_endpoint(site, endpoint),
            }


def _own_share(site: ScratchSite, endpoint: MockEndpoint, rng: Random) -> dict[str, int]:
    """Each sentence is new, so that no sound comes from the voice's cache."""
    rows, sent_at, secs = catalogue.find_domain("restaurants").entities, [], []
    sentences = (_OPENINGS[n % 3].format(**row) for n, row in enumerate(rng.sample(rows, 25)))

    def script(request: dict[str, Any]) -> Iterator[Step]:
        # A dot ends a sentence only once the next token shows it, and that wait is the model's.
        yield from (0.1, next(sentences), 0.02)
        sent_at.append(time.perf_counter())
        yield from (" Anything", 0.5, " else?")

    endpoint.script, phone = script, Phone(site.url, "aloud")
    phone.dial()
    for _ in range(25):
        phone.send(type="text", text="thai food")
        phone.until("turn")
        phone.until("audio")
        secs.append(time.perf_counter() - sent_at[-1])
        phone.until("spoken")
    phone.hang_up()
    return percentiles_ms(secs[1:])


def _beside_a_slow_endpoint(site: ScratchSite, endpoint: MockEndpoint) -> dict[str, object]:
    """Rounds with and without the slow callers take turns, so that drift falls on both."""
    endpoint.script = lambda request: [_SLOW_SECS, "Which part of town would you like?"]
    times: dict[bool, list[float]] = {False: [], True: []}
    slow, others = (
        [Phone(site.url, name) for _ in range(size)]
        for name, size in (("slow", _SLOW_CALLERS), ("other", _OTHER_CALLERS))
    )
    for number in range(2 * _ROUNDS):
        stopping, crowd = Event(), slow if number % 2 else []
        for phone in (*others, *crowd):
            phone.dial()
        with ThreadPoolExecutor(len(others) + len(crowd)) as pool:
            timed = [pool.submit(_talk, each, 1.0, stopping) for each in others]
            rest = [pool.submit(_talk, each, _PACE_SECS, stopping) for each in crowd]
            time.sleep(_ROUND_SECS)
            stopping.set()
        times[bool(crowd)] += [secs for each in timed for secs in each.result()]
        for each in rest:
            each.result()
        for phone in (*others, *crowd):
            phone.hang_up()
    alone, beside = percentiles_ms(times[False]), percentiles_ms(times[True])
    return {
        "alone": alone,
        "beside_50_slow_callers": beside,
        "p95_ratio": round(beside["p95_ms"] / alone["p95_ms"], 2),
    }


def _talk(phone: Phone, pace_secs: float, stopping: Event) -> list[float]:
    rng, secs = Random(phone.call_path), []
    due = time.monotonic() + pace_secs * rng.random()
    for number in count():
        if stopping.wait(max(0.0, due - time.monotonic())):
            break
        start, due = time.perf_counter(), due + pace_secs * rng.uniform(0.8, 1.2)
        phone.type(_LINES[number % len(_LINES)])
        secs.append(time.perf_counter() - start)
    return secs
