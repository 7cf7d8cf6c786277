"""An arm from nothing over real calls, in time order. It sees a rating only when it asks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from random import Random

import numpy as np

from callroom.lab.tau_logs import read_runs
from callroom.learner import caller_number
from dialogue.acts import top_text
from dialogue.corpora.dstc2 import LoggedCall, call_folders, read_log, read_rating
from dialogue.errors import InputError
from reward.arm import Arm, Observation, SpokenTurn, Verdict, transcript_of
from reward.logged_calls import logged_features, slots_in


@dataclass(frozen=True)
class RatedCall:
    session_id: str
    observation: Observation
    rating: bool | None


def read_rated_calls(
    corpus: Path, with_ratings: bool = True, words_only: bool = False
) -> list[RatedCall]:
    """From a folder in DSTC2's layout; or from a file of τ-bench's, which has no acts."""
    if corpus.is_file():
        return [
            RatedCall(
                f"{run.task_id}-{run.trial}", replace(seen, has_domain=False), run.reward >= 1
            )
            for run in read_runs(corpus)
            for seen in [_observed(run.turns(), "")]
        ]
    logs = [(read_log(folder), folder) for folder in call_folders(corpus)]
    logs.sort(key=lambda each: (each[0].started, each[0].session_id))
    if not (words_only or any(turn.understood for log, _ in logs for turn in log.turns)):
        raise InputError(
            f"The logs under {corpus} have no slu-hyps, so they give no beliefs. "
            "`replay_ratings --words-only` needs none."
        )
    slots, calls = slots_in(log for log, _ in logs), []
    for log, folder in logs:
        caller, rating = read_rating(folder) if with_ratings else ("", None)
        if log.turns:
            features = None if words_only else logged_features(log, slots)
            seen = _observed(_turns(log), log.turns[0].prompt, caller or log.session_id, features)
            calls.append(RatedCall(log.session_id, seen, rating))
    return calls


def _observed(
    turns: tuple[SpokenTurn, ...],
    greeting: str,
    caller: str = "",
    features: np.ndarray | None = None,
) -> Observation:
    return Observation(
        np.empty((len(turns), 0)) if features is None else features,
        caller_number(caller),
        transcript=transcript_of(greeting, turns),
        turns=turns,
        has_acts=features is not None,
    )


def _turns(log: LoggedCall) -> tuple[SpokenTurn, ...]:
    """A logged turn begins with the system's words, so the reply is in the next."""
    return tuple(
        SpokenTurn(
            top_text(turn.heard),
            after.prompt if after else "",
            turn.heard[0].probability if turn.heard else 0.0,
            turn.secs,
            was_interrupted=bool(after and after.was_interrupted),
        )
        for turn, after in zip_longest(log.turns, log.turns[1:])
    )


def replay(arm: Arm, calls: Sequence[RatedCall], seed: int = 0) -> Iterator[Verdict]:
    rng = Random(seed)
    for call in calls:
        verdict = arm.judge(call.observation).drawn(rng)
        arm.learn(call.observation, verdict, call.rating if verdict.asked else None)
        yield verdict
