"""Every outcome that a study can measure, declared once.

The plan's checks, `plan`, the preregistration, the dashboard and the report all work from these.
A new one needs an entry here, and its column of facts in `analysis/call_facts.py`.
"""

from typing import TYPE_CHECKING

from dialogue.responder import MAX_TURNS
from policy.learning import SUCCESS_REWARD
from trial_site.questionnaires.definition import Questionnaire
from trial_site.questionnaires.scoring import scale_of
from trial_site.studies.measure import Measure
from trial_site.studies.turn_taking_outcomes import TURN_TAKING

if TYPE_CHECKING:
    from trial_site.studies.plan_settings import StudyPlan

# Of a questionnaire's range: the difference that is planned for, and the spread that is assumed.
_SCORE_DIFFERENCE, _SCORE_DEVIATION = 0.05, 0.2
_PREFERENCE = "Preference, %"
_REPLY_TIME, _LONGEST_REPLY_SECS = "Reply time, s", 600


_PER_CENT, _RETURNS = (0, 100), (-MAX_TURNS, SUCCESS_REWARD)
_OF_CALLS = (
    Measure(
        "objective",
        "Objective success, %",
        "objective success",
        "objective_success",
        _PER_CENT,
        worst=0,
        is_rate=True,
        usual_difference=5,
        meaning="Objective success is the share of calls that meet their task.",
        is_scored=True,
    ),
    Measure(
        "rated",
        "Rated success, %",
        "rated success",
        "rating",
        _PER_CENT,
        worst=0,
        is_rate=True,
        usual_difference=5,
        meaning="Rated success is the share of calls in which the worker says that they found "
        "what they wanted.",
        given_with="rating",
    ),
    Measure(
        "verdict",
        "Verdicts of success, %",
        "verdicts of success",
        "verdict_success",
        _PER_CENT,
        worst=0,
        is_rate=True,
    ),
    Measure(
        "return",
        "Return by objective success",
        "return by objective success",
        "objective_success",
        _RETURNS,
        worst=-MAX_TURNS,
        is_return=True,
        usual_difference=1,
        meaning=f"A call's return is {SUCCESS_REWARD} for objective success, less one for each "
        "turn.",
        is_scored=True,
    ),
    Measure(
        "rated_return",
        "Return by rating",
        "return by rating",
        "rating",
        _RETURNS,
        worst=-MAX_TURNS,
        is_return=True,
        given_with="rating",
    ),
    Measure(
        "turns",
        "Turns",
        "turns",
        "turn_count",
        (0, MAX_TURNS),
        worst=MAX_TURNS,
        unit="turn",
        usual_difference=1,
        meaning="A turn is one exchange between the worker and the system.",
    ),
    Measure(
        "quality",
        "Quality, 0 to 5",
        "quality",
        "quality",
        (0, 5),
        worst=0,
        usual_difference=0.25,
        meaning="Quality is the worker's rating of the call, from 0 to 5.",
        given_with="rating",
    ),
)


def _reply_time(plan: "StudyPlan") -> Measure:
    until = "the reply begins in the recording" if plan.streams else "the reply is ready to begin"
    limit = plan.agent_limit_secs if any(arm.agent for arm in plan.arms) else plan.part_limit_secs
    return Measure(
        "reply_time",
        _REPLY_TIME,
        "reply time",
        "reply_secs",
        (0, _LONGEST_REPLY_SECS),
        worst=limit,
        unit="second",
        digits=2,
        usual_difference=0.25,
        assumed_deviation=1,
        meaning="A call's reply time is the mean wait from the end of the worker's turn until "
        f"{until}. A call that the arm breaks, or that gets no reply, counts "
        f"as the time limit of {limit:g} s.",
    )


def _preference(plan: "StudyPlan") -> Measure:
    """It is about two arms at once, so `preferences/` analyses it, and no table of calls has it."""
    return Measure(
        "preference",
        _PREFERENCE,
        "preference",
        "choice",
        _PER_CENT,
        worst=0,
        is_rate=True,
        usual_difference=10,
        meaning="An arm's preference is the share of its pairs with the baseline in which it is "
        "chosen, where no preference is half. The difference is that share less the baseline's. "
        "A pair counts if both of its sides are in the range, and neither was lost to a fault or "
        "an outage. A worker who closes the page or falls silent, and never chooses, counts as "
        "choosing the arm that they did not walk out of. Any other missing choice is left out. "
        "The 95% interval is clustered by worker"
        f"{', and by the learners of each arm' * (plan.block_calls == 1)}, and is widened for the "
        "kinds of worker that so many may have missed. Calls count as follows.",
        given_with="preference",
        about="call" if plan.block_calls == 1 else "block",
    )


def score_key(questionnaire: Questionnaire, subscale: str) -> str:
    return f"{questionnaire.name}.{subscale}".lower()


def _score(questionnaire: Questionnaire, subscale: str) -> Measure:
    (low, high), questions = (
        scale_of(questionnaire, subscale),
        len(questionnaire.subscales[subscale]),
    )
    ends = {"mean": (low, high), "sum": (low * questions, high * questions), "percent": _PER_CENT}
    least, most = ends[questionnaire.score]
    name = f"'{subscale}' score of the questionnaire '{questionnaire.name}'"
    return Measure(
        score_key(questionnaire, subscale),
        f"{questionnaire.name}: {subscale}",
        name,
        f"score {score_key(questionnaire, subscale)}",
        (least, most),
        worst=least,
        digits=2,
        usual_difference=round(_SCORE_DIFFERENCE * (most - least), 2),
        assumed_deviation=round(_SCORE_DEVIATION * (most - least), 2),
        meaning=f"The {name} runs from {least} to {most}. Each worker counts once in an arm, with "
        "the mean of their own scores.",
        given_with="questionnaire",
        about=questionnaire.after,
    )


def compares_arms(plan: "StudyPlan", questionnaire: Questionnaire) -> bool:
    """Whether each set of its answers comes after calls to one arm, and to no other."""
    after = questionnaire.after
    return after in ("call", "block") or (after == "study" and plan.assignment == "between")


def measures_of(plan: "StudyPlan") -> dict[str, Measure]:
    scores = (
        _score(each, subscale)
        for each in plan.questionnaires
        if compares_arms(plan, each)
        for subscale in each.subscales
    )
    # Return goes by objective success where there are tasks, and otherwise by the rating.
    own = (m for m in _OF_CALLS if not (m.is_scored or m.is_return) or m.is_scored == plan.tasks)
    by_sound = TURN_TAKING if plan.streams else ()
    return {each.key: each for each in (*own, _reply_time(plan), *by_sound, *scores)}


def main_measure(plan: "StudyPlan") -> Measure:
    return (measures_of(plan) | {"preference": _preference(plan)})[plan.main_outcome]


def main_choices(plan: "StudyPlan | None" = None) -> dict[str, str]:
    """The title of each that can be the main outcome. With no plan, those that any study has."""
    usual = {each.key: each.title for each in _OF_CALLS if each.usual_difference}
    scores = (each for each in measures_of(plan).values() if each.usual_difference) if plan else ()
    usual |= {"reply_time": _REPLY_TIME, "preference": _PREFERENCE}
    return usual | {each.key: each.title for each in (*TURN_TAKING, *scores)}


def outcome_mistakes(plan: "StudyPlan") -> dict[str, str]:
    """Why its main outcome cannot be measured, by the field to change."""
    key, choices = plan.main_outcome, main_choices(plan)
    if key not in choices:
        for each in plan.questionnaires:
            if key.partition(".")[0] == each.name.lower() and not compares_arms(plan, each):
                return {
                    "main_outcome": f"The answers to '{each.name}' are about no one arm. Ask it "
                    "after each call or block, or at the end of a study between workers."
                }
        return {"main_outcome": f"There is no outcome '{key}', only {', '.join(choices)}."}
    if key in (each.key for each in TURN_TAKING) and not plan.streams:
        return {"recording": "This outcome comes from both sides' sound. Record continuously."}
    if key not in (*measures_of(plan), "preference"):
        return {"main_outcome": "This needs objective success, so the study needs tasks."}
    if key == "quality" and plan.main_phase != "evaluation":
        return {"main_phase": "Quality is asked about only in the evaluation."}
    return {}
