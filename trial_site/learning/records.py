"""A stored call as learning sees it."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from callroom.learner import CallRecord
from dialogue.acts import Action
from dialogue.domains.domain import Domain
from dialogue.pipeline.state import Situation, State, situation_after
from dialogue.pipeline.unheard import still_owing
from policy.learning import Episode
from reward.arm import SpokenTurn, ToolResult
from trial_site.calls.models import Call, Turn
from trial_site.calls.scoring import success_to_learn_from
from trial_site.studies.pinned import Pinned

_SPOKEN = ("heard", "reply", "timings", "reply_played")
_OF_TOOLS = ("name", "arguments", "answer", "failed")


def record_of(call: Call) -> CallRecord:
    rows = call.turns.values_list("policy_features", "action", "allowed", "reward_features")
    policy_features, actions, allowed, reward_features = list(zip(*rows, strict=True)) or [()] * 4
    # Outside code runs in a thread of its own, which must not open the database.
    arm, turns = call.learner.arm, call.turns.all()
    stored = list(turns) if arm.has_outside_code else turns
    study = arm.study
    episode = Episode(
        np.array(policy_features),
        list(map(Action.parse, filter(None, actions))),
        [list(map(Action.parse, each)) for each in allowed],
        lambda: list(_situations(Pinned(study).domain(), list(stored))),
        seed=call.pk.int % 2**32,
    )
    return CallRecord(
        episode,
        np.array(reward_features),
        success_to_learn_from(call),
        call.participant.pseudonym,
        partial(_spoken_turns, call),
        call.greeting,
        has_acts="agent" not in arm.parts,
        has_domain=bool(study.domain),
    )


def _spoken_turns(call: Call) -> tuple[SpokenTurn, ...]:
    """What a tool changed is left out, since that is the call's end state."""
    turns = list(call.turns.only("call", "number", "created_at", *_SPOKEN))
    tools: dict[int, list[ToolResult]] = {}
    for number, *result in call.tool_calls.values_list("turn", *_OF_TOOLS):
        # Those before the first turn go with it, and those after the last with that.
        tools.setdefault(min(max(1, number), len(turns)), []).append(ToolResult(*result))
    times = pairwise([call.started_at, *(turn.created_at for turn in turns)])
    return tuple(
        SpokenTurn(
            turn.said,
            turn.reply,
            turn.heard[0]["probability"] if turn.heard else 0.0,
            (end - start).total_seconds(),
            turn.timings.get("reply", 0.0),
            turn.reply_played is not None,
            tuple(tools.get(turn.number, ())),
        )
        for turn, (start, end) in zip(turns, times, strict=True)
    )


def _situations(domain: Domain, turns: Sequence[Turn]) -> Iterator[Situation]:
    before, history = State(), tuple(turn.as_past() for turn in turns)
    for place, turn in enumerate(turns):
        after, heard = turn.next_state(), turn.hypotheses()
        yield situation_after(
            domain, after.belief, before, turn.understood(), history[:place], heard
        )
        before = still_owing(after, turn.unheard)
