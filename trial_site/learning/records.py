"""A stored call as learning sees it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from callroom.learner import CallRecord
from dialogue.acts import Action
from dialogue.domains.domain import Domain
from dialogue.pipeline.state import Situation, State, situation_after
from dialogue.pipeline.unheard import still_owing
from policy.learning import Episode
from trial_site.calls.models import Call, Turn
from trial_site.calls.scoring import success_to_learn_from
from trial_site.studies.pinned import Pinned


def record_of(call: Call) -> CallRecord:
    rows = call.turns.values_list("policy_features", "action", "allowed", "reward_features")
    policy_features, actions, allowed, reward_features = zip(*rows, strict=True)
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
    caller = call.participant.pseudonym
    transcript = partial(_transcript, call.greeting, stored)
    return CallRecord(
        episode, np.array(reward_features), success_to_learn_from(call), caller, transcript
    )


def _transcript(greeting: str, turns: Iterable[Turn]) -> tuple[tuple[str, str], ...]:
    lines = (line for turn in turns for line in (("Caller", turn.said), ("System", turn.reply)))
    return (("System", greeting), *lines)


def _situations(domain: Domain, turns: Sequence[Turn]) -> Iterator[Situation]:
    before, history = State(), tuple(turn.as_past() for turn in turns)
    for place, turn in enumerate(turns):
        after, heard = turn.next_state(), turn.hypotheses()
        yield situation_after(
            domain, after.belief, before, turn.understood(), history[:place], heard
        )
        before = still_owing(after, turn.unheard)
