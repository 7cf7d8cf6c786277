"""A goal in words. The wording varies, so that workers don't all read one sentence aloud."""

from random import Random

from dialogue.domains.domain import Domain
from dialogue.domains.goals import Goal, has_extreme
from dialogue.domains.wording import listed

_FIND = ("Find {}.", "You want {}.", "Look for {}.", "A friend needs {}.", "Your aim is {}.")
_FALL_BACK = (
    "If there is none, try {} instead.",
    "If there is none, {} will do.",
    "If there is none, switch to {}.",
)
_ANOTHER = (
    "Don't take the first suggestion: ask if there is another.",
    "Hear a second suggestion before you settle on one.",
    "The first suggestion won't do. See what else there is.",
)
_GET = ("Get its {}.", "Find out its {}.", "You also need its {}.", "Make sure you hear its {}.")


def task_text(domain: Domain, goal: Goal, rng: Random) -> list[str]:
    """One step to a sentence."""
    order = rng.sample(list(goal.opening), len(goal.opening))
    # Some tasks hold a constraint back for a sentence of its own.
    whole = goal.first_choice or has_extreme(goal.constraints)
    later = order[1:2] if rng.random() < 0.4 and not whole else []
    first = {slot: value for slot, value in goal.opening.items() if slot not in later}
    steps = [rng.choice(_FIND).format(domain.describe(first))]
    for slot in later:
        steps[0] += f" It has to be {domain.describe({slot: goal.constraints[slot]})}."
    for slot in goal.first_choice:
        fallback = domain.wish_in_words(slot, goal.constraints[slot])
        steps.append(rng.choice(_FALL_BACK).format(fallback))
    if goal.wants_alternative:
        steps.append(rng.choice(_ANOTHER))
    wanted = [domain.slots[slot] for slot in rng.sample(goal.requests, len(goal.requests))]
    if labels := [wording.label for wording in wanted if not wording.yes_no]:
        steps.append(rng.choice(_GET).format(listed(labels)))
    return steps + [f"Ask whether it {each.yes_no.holds}." for each in wanted if each.yes_no]


def own_goal_text(domain: Domain) -> list[str]:
    return [
        f"Think of {domain.describe({})} that you would really like, and try to find it.",
        "Ask whatever you would want to know about it.",
    ]
