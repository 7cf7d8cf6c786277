"""An arm from nothing over real calls, in time order. It sees a rating only when it asks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from callroom.learner import caller_number
from dialogue.acts import top_text
from dialogue.corpora.dstc2 import LoggedCall, call_folders, read_log, read_rating
from dialogue.errors import InputError
from reward.arm import Arm, Observation, Verdict
from reward.logged_calls import logged_features, slots_in


@dataclass(frozen=True)
class RatedCall:
    session_id: str
    observation: Observation
    rating: bool | None


def read_rated_calls(corpus: Path, with_ratings: bool = True) -> list[RatedCall]:
    logs = [(read_log(folder), folder) for folder in call_folders(corpus)]
    logs.sort(key=lambda each: (each[0].started, each[0].session_id))
    if not any(turn.understood for log, _ in logs for turn in log.turns):
        raise InputError(f"The logs under {corpus} have no slu-hyps, so they give no beliefs.")
    slots, calls = slots_in(log for log, _ in logs), []
    for log, folder in logs:
        caller, rating = read_rating(folder) if with_ratings else ("", None)
        if log.turns:
            seen = Observation(logged_features(log, slots), caller_number(caller or log.session_id))
            seen = replace(seen, transcript=tuple(_transcript(log)))
            calls.append(RatedCall(log.session_id, seen, rating))
    return calls


def _transcript(log: LoggedCall) -> Iterator[tuple[str, str]]:
    for turn in log.turns:
        yield from (("System", turn.prompt), ("Caller", top_text(turn.heard)))


def replay(arm: Arm, calls: Sequence[RatedCall]) -> Iterator[Verdict]:
    for call in calls:
        verdict = arm.judge(call.observation)
        arm.learn(call.observation, verdict, call.rating if verdict.asked else None)
        yield verdict
