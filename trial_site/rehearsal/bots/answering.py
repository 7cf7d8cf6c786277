"""A bot's answers to a questionnaire. They are made up, and follow how its calls went."""

from collections.abc import Sequence
from random import Random

from trial_site.questionnaires.definition import Answer, Item, Questionnaire, range_of

WRITTEN = "Written by a bot."


def made_up_answers(questionnaire: Questionnaire, success: float, rng: Random) -> list[Answer]:
    """`success` is the share of those calls that met their task. Checks are passed."""
    opinion = 0.3 + 0.4 * success + rng.gauss(0, 0.12)
    return [_answer(item, opinion, rng) for item in questionnaire.items]


def made_up_choice(successes: Sequence[bool], rng: Random) -> str:
    """Between the first half of those calls and the second."""
    half = len(successes) // 2
    lead = (sum(successes[:half]) - sum(successes[half:])) / max(1, half) + rng.gauss(0, 0.5)
    return "neither" if abs(lead) < 0.2 else "first" if lead > 0 else "second"


def _answer(item: Item, opinion: float, rng: Random) -> Answer:
    if item.passing:
        return rng.choice(item.passing)
    if item.scale:
        (low, high), share = item.scale, min(1, max(0, rng.gauss(opinion, 0.15)))
        steps = round(share * (high - low))
        return high - steps if item.reversed else low + steps
    if item.kind == "number":
        ranges = range_of(item.min, item.max), range_of(item.eligible_min, item.eligible_max)
        least, most = max(each[0] for each in ranges), min(each[1] for each in ranges)
        return min(most, max(least, rng.randint(18, 70)))
    return rng.choice(item.choices) if item.choices else WRITTEN
