"""Callers at a human pace in the production mode, with the bots on the same cores."""

import math
import os
import sys
import threading
import time
from dataclasses import replace
from datetime import datetime
from random import Random

import numpy as np

from benchmarks.crowds import percentiles_ms, rehearse
from benchmarks.scratch_site import ScratchSite, scratch_site, with_our_key
from callroom.parts import catalogue
from dialogue.acts import TextHypothesis
from dialogue.domains.domain import Domain
from dialogue.pipeline.simulation.calls import Simulator
from dialogue.pipeline.simulation.speaking import verbalise
from dialogue.pipeline.state import State
from dialogue.pipeline.system import DialogueSystem
from dialogue.pipeline.tracker import Tracker
from dialogue.pipeline.understanding.vocabulary import vocabulary_of
from dialogue.speech.listener import Ended, Listener, TurnSettings
from dialogue.speech.models import RECOGNISERS
from dialogue.speech.voice import pieces
from policy.baselines import HandWritten
from trial_site.rehearsal.bots.board import Board, Brief
from trial_site.rehearsal.bots.crowd import run_crowd
from trial_site.rehearsal.bots.speech import Mouth
from trial_site.rehearsal.synthetic_speech import caller_voices, room

_PACE_SECS, _TYPED_CALLERS, _SECS = 8.0, 200, 60
# Spoken callers start at one share of the limit set by CPU time, and move by the other.
_FIRST_SHARE, _STEP_SHARE = 0.7, 0.07
_SLOWEST_MS = 1500
_SCRIPTS = 40


def run(seed: int) -> dict[str, object]:
    models, domain = catalogue.speech_models(), catalogue.find_domain(catalogue.DEFAULT_DOMAIN)
    mouth = Mouth(models.voice(caller_voices(models)[0]), _scripts(domain, Random(seed)))
    results: dict[str, object] = {"cores": os.cpu_count()}
    # Admission control is set out of the way, as this is what its limits are taken from.
    with scratch_site(None, with_our_key() | {"CALLROOM_CORES": "100"}, webs=2, workers=1) as site:
        brief = rehearse(site, "typed", seed, starting_policy="simulated")
        results["typed"] = _measure(site, brief, _TYPED_CALLERS)
        for name in filter(models.has, RECOGNISERS):
            results[name] = _capacity(site, name, mouth, seed)
    return results


def _scripts(domain: Domain, rng: Random) -> list[list[str]]:
    calls = (Simulator(domain, Tracker(), 0).call(HandWritten(), rng) for _ in range(_SCRIPTS))
    return [[verbalise(domain, acts, rng) for acts in call.said] for call in calls]


def _capacity(site: ScratchSite, name: str, mouth: Mouth, seed: int) -> dict[str, object]:
    """Callers are added until replies are too slow, or taken away until they are not."""
    brief = rehearse(site, name, seed, recogniser=name, starting_policy="simulated")
    for web in site.webs:
        site.run("bots", name, "--url", web.url, "--calls", 2, "--speak")
    cpu_secs = _cpu_for_a_turn(catalogue.find_domain(catalogue.DEFAULT_DOMAIN), name, mouth)
    limit = (os.cpu_count() or 1) * _PACE_SECS / sum(cpu_secs.values())
    callers, step = (math.ceil(share * limit) for share in (_FIRST_SHARE, _STEP_SHARE))
    runs, holds = {}, dict[int, bool]()
    while callers > 0 and len(set(holds.values())) < 2:
        runs[f"{callers}_callers"] = run = _measure(site, replace(brief, mouth=mouth), callers)
        print(f"{name}, {callers} callers: {run['reply']}", file=sys.stderr)
        holds[callers] = run["reply"]["p95_ms"] < _SLOWEST_MS
        callers += step if holds[callers] else -step
    capacity = max((count for count, held in holds.items() if held), default=0)
    summary = {"capacity": capacity, "limit": round(limit, 1), "share": round(capacity / limit, 2)}
    return {"cpu_ms_a_turn": {k: round(1000 * v) for k, v in cpu_secs.items()}, **summary, **runs}


def _measure(site: ScratchSite, brief: Brief, callers: int) -> dict[str, dict[str, int]]:
    """A spoken reply is timed from the end of the caller's speech to its own first audio."""
    board = Board(replace(brief, pace_secs=_PACE_SECS, seed=brief.seed + callers), 100 * callers)
    threading.Timer(_SECS, board.stopping.set).start()
    journal = run_crowd(board, callers)
    site.settled(brief.study, secs=10)
    delays, counted = [], set(journal.counted)
    for call in (call for call in site.exported(brief.study) if call["call"] in counted):
        ready = call["rated_at"] if call["asked"] else call["judged_at"]
        learned = datetime.fromisoformat(call["learned_at"]) - datetime.fromisoformat(ready)
        delays.append(learned.total_seconds())
    return {
        "reply": percentiles_ms(journal.reply_secs),
        **({"stalls_in_a_reply": percentiles_ms(journal.stall_secs)} if brief.mouth else {}),
        "learned_after": percentiles_ms(delays),
        "trouble": {"faults": len(journal.uncounted), "reconnections": len(journal.reconnections)},
    }


def _cpu_for_a_turn(domain: Domain, name: str, mouth: Mouth) -> dict[str, float]:
    """Of one caller alone, on the bots' audio, with sentences cached as the site caches them."""
    models, rng = catalogue.speech_models(), np.random.default_rng(0)
    recogniser, voice = models.recogniser(name, vocabulary_of(domain)), models.voice()
    system = DialogueSystem(domain, catalogue.find_understanding(domain), HandWritten())
    voice.wav.cache_clear()
    hearing, speaking, turns = 0.0, 0.0, 0
    for number, script in enumerate(mouth.scripts[:12]):
        start = time.process_time()
        listener, state = Listener(recogniser, TurnSettings()), State()
        for line in script:
            audio = np.concatenate([room(0.3, rng), mouth.samples(line), room(2.5, rng)])
            heard: tuple[TextHypothesis, ...] = ()
            for event in listener.hear(audio):
                heard = event.heard if isinstance(event, Ended) else heard
            heard_at = time.process_time()
            answer = system.answer(state, heard, number)
            for piece in pieces(answer.reply.speech):
                voice.wav(piece, False)
            hearing, state, turns = hearing + heard_at - start, answer.exchange.state, turns + 1
            speaking += (start := time.process_time()) - heard_at
    return {"detection_and_recognition": hearing / turns, "synthesis": speaking / turns}
