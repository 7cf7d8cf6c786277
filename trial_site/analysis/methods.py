"""A study's design and analysis in words, from its settings: for its preregistration and report."""

from callroom.parts.registry import Choice
from dialogue.responder import MAX_TURNS
from trial_site.analysis.intervals import FOR_LOOKS, MISS
from trial_site.analysis.main_comparison import VERSION_IN_WORDS, MainComparison
from trial_site.learning.mending import mending_statement
from trial_site.questionnaires.definition import MOMENTS, Questionnaire
from trial_site.studies.costs import counted, listed
from trial_site.studies.models import Study, StudyArm
from trial_site.studies.outcomes import measures_of
from trial_site.studies.plan_settings import StudyPlan

_LONGEST_OPTION = 60
_SCORERS = {
    "note": "A call meets its task if the worker's own note names a row that fits the task, and "
    "has that row's value for each detail that was asked for. Spelling and the form of a number "
    "may vary. A wrong digit, a list of guesses or a blank note is no success.",
    "scenario": "A call meets its scenario if its tool calls leave the state that the scenario's "
    "own actions leave, where there is a world, and the worker's note has each answer that was "
    "asked for. Spelling and the form of a number may vary. A wrong digit or a list of guesses is "
    "no success.",
    "acts": "A call meets its task if, by its own dialogue acts, the system offers something that "
    "fits the task, and gives all the details that were asked for.",
    "text": "A call meets its task if rules find, in the words of the system's replies, something "
    "that fits the task and all the details that were asked for.",
}
_SAMPLED = (
    "Where only some calls are drawn for a rating, each call's chance of that and the reward "
    "model's prediction are stored beforehand. Rated success is then the mean prediction plus its "
    "mean error on the drawn calls, each weighted by the inverse of its chance (Zrnic and Candès, "
    "2024). Its interval also allows for wrong predictions that the sample missed. A rating that "
    "was asked for with no known chance is left out."
)
_EVALUATION = (
    "Training is followed by an evaluation, in which the policies neither learn nor explore, and "
    "every call is rated for success and for quality."
)


def design_in_words(study: Study) -> str:
    plan, arms = study.plan, list(study.arms.all())
    calls = counted(plan.calls_per_worker, "call") if plan.calls_per_worker else "calls at will"
    typed = ", or by typing" * plan.allow_typing
    goals = "each with a task drawn from its table" if plan.tasks else "with goals of their own"
    subject = f"the domain '{study.domain}', {goals}"
    if plan.has_scenarios:
        subject = f"{study.subject}, and meets no scenario twice"
    voice = f"the voice {study.voice}" if study.voice else "their browser's voice"
    sentences = [
        f"Each worker makes {calls} from their browser, by voice{typed}, to a dialogue system for "
        f"{subject}.",
        f"Unless an arm has its own, speech is recognised by {study.recogniser} and workers hear "
        f"{voice}{', with the replies also shown as text' * plan.show_replies}.",
        f"The study has {counted(len(arms), 'arm')}.",
        *map(_arm_in_words, arms),
        *map(mending_statement, arms),
        _assignment(plan) * (len(arms) > 1),
        _ratings(plan),
        _EVALUATION * (study.evaluating or plan.main_phase == "evaluation"),
        *map(_questionnaire_in_words, plan.questionnaires),
        "A failed attention check excludes nobody by itself." * plan.checks_attention,
    ]
    return " ".join(filter(None, sentences))


def _questionnaire_in_words(questionnaire: Questionnaire) -> str:
    checks = len(questionnaire.checks)
    size = counted(len(questionnaire.items), "question")
    size += f", including {counted(checks, 'attention check')}" * bool(checks)
    screening = [f"“{each.text}”" for each in questionnaire.items if each.screens]
    return (
        f"{MOMENTS[questionnaire.after]}, workers answer the questionnaire "
        f"'{questionnaire.title or questionnaire.name}' ({size})."
    ) + (f" They are screened by their answers to {listed(screening)}." if screening else "")


def _arm_in_words(arm: StudyArm) -> str:
    learners, plan = arm.learners.count(), arm.study.plan
    (planned,) = (each for each in plan.arms if each.label == arm.name)
    parts = [f"{kind} {_briefly(arm.choices[kind])}" for kind in arm.own_kinds]
    start = planned.starting_policy or plan.starting_policy
    # The study's saved policy does not go to an arm that names another.
    if start != "simulated" and "starting_policy" not in arm.components:
        start = "empty"
    if arm.learns and "policy" not in arm.choices:
        size = "is sent each call's reward, and learns in its own way"
        size += f" over {counted(arm.quota, 'call')}" * bool(arm.quota)
    elif arm.learns:
        size = f"has {counted(learners, 'independent learner')}"
        size += f" of {counted(arm.quota, 'call')} each" * bool(arm.quota)
        size += f", starting from {_origin(arm.choices['policy'], start)}"
    else:
        size = "does not learn"
        if planned.frozen and "policy" in arm.choices and start != "empty":
            size += f", but keeps to {_origin(arm.choices['policy'], start)}"
        size += f", and takes {learners * arm.quota:,} calls" * bool(arm.quota)
    return f"The arm '{arm.name}' ({', '.join(parts)}) {size}."


def _origin(policy: Choice, start: str) -> str:
    if start == "simulated":
        return "a policy trained on simulated callers"
    if start != "empty":
        return f"the saved policy {start}"
    has_prior = policy.name == "shared_gp" and policy.options.get("prior", True)
    return "a prior fitted to simulated calls" if has_prior else "nothing"


def _briefly(choice: Choice) -> Choice:
    """Without an option such as a prompt, which belongs in an appendix."""
    short = {
        name: each for name, each in choice.options.items() if len(str(each)) <= _LONGEST_OPTION
    }
    return Choice(choice.name, short)


def _assignment(plan: StudyPlan) -> str:
    tasks = " Every arm is given the same tasks." * (plan.balanced and plan.tasks)
    if plan.assignment == "between":
        return (
            "Arms are compared between workers: each stays on the arm that is least filled when "
            f"they begin, with ties broken at random.{tasks}"
        )
    if not plan.fixes_order:
        return (
            "Arms are compared within workers: each call goes to the least filled learner, with "
            "ties broken at random."
        )
    blocks = f", in blocks of {plan.block_calls} calls" * (plan.block_calls > 1)
    if plan.asks_preference:
        question = f" The question is “{plan.preference_question}”" * bool(plan.preference_question)
        return (
            f"Arms are compared within workers: each meets them two at a time{blocks}, and then "
            "says which they preferred, or neither, without being told which was which. Over "
            f"workers, every two arms meet equally often in each order.{tasks}{question}"
        )
    return (
        f"Arms are compared within workers: each meets them in turn{blocks}, in an order that is "
        f"balanced over workers by a Williams design.{tasks}"
    )


def _ratings(plan: StudyPlan) -> str:
    asked = "workers are asked whether they found what they wanted"
    if plan.spot_check_rate == 1:
        return f"After every call, {asked}."
    when = ["when the arm's reward draws the call or needs it"]
    when += [f"after a random {100 * plan.spot_check_rate:g}% of calls"] * (
        plan.spot_check_rate > 0
    )
    return f"In training, {asked} {listed(when)}."


def scoring_in_words(scorer: str) -> str:
    return _SCORERS.get(scorer, "")


def analysis_in_words(study: Study, main: MainComparison | None) -> str:
    measure = main.measure if main else measures_of(study.plan)["rated"]
    sentences = [
        measure.meaning,
        "Calls that are lost to a fault of the microphone, the connection or the server, or to an "
        "outage, are left out, as are those in which nothing is said. A call that the worker walks "
        "out of counts. If they closed the page or fell silent, and gave no rating, it counts as "
        "rated no success, with the lowest quality, whether or not they would have been asked. "
        "Any other missing answer is left out. A call that the arm's own parts break counts as no "
        f"success, as the limit of {MAX_TURNS} turns, and in reply time as the time limit.",
        _SAMPLED * (study.plan.spot_check_rate < 1),
        "Workers who are excluded or who withdraw are left out, and later calls take their places.",
        "An arm's estimate is the mean of its learners' means. Its 95% interval is clustered by "
        "learner and by worker (Cameron, Gelbach and Miller, 2011) or by worker alone, whichever "
        "is wider. The learners' part and the workers' part each take their own Student's t, and a "
        "rate's interval has Wilson's form. A difference is paired over the workers who met both "
        "arms.",
        "Scenarios are taken as a sample too: what calls with the same scenario share is a further "
        "part of each interval, and a difference is also paired over scenarios."
        * (study.plan.has_scenarios and measure.about == "call"),
        "Answers about several calls are clustered by worker alone, so the result holds for these "
        "learners." * (measure.about != "call"),
    ]
    if not main:
        return " ".join(filter(None, [*sentences, "All comparisons are exploratory."]))
    others = ["with missing answers at their worst and at their best"] * bool(measure.given_with)
    others += ["with outages counted as failures"] * (
        measure.about == "call" or measure.key == "preference"
    )
    ending = [
        "A difference is established if its interval excludes zero.",
        f"Bonferroni's rule divides the 5% among the {len(main.arms)} comparisons."
        * (len(main.arms) > 1),
        "Until all the planned calls are in, the interval is widened by a boundary of O'Brien and "
        "Fleming's form, and to allow for any result in the calls that an arm that learns has yet "
        f"to make. Those looks take {100 * MISS * FOR_LOOKS:g} of the 5 points, so that the chance "
        "of a false finding over all looks stays within 5%.",
        f"The result is also given {', and '.join(others)}.",
        f"All other comparisons are exploratory. {VERSION_IN_WORDS}",
    ]
    opening = f"The main comparison is the {main.in_words}."
    return " ".join(filter(None, [opening, *sentences, *ending]))
