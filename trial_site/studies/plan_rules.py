"""What a study's settings must agree on. A rule yields each setting to change, and why."""

from collections import Counter
from collections.abc import Callable, Iterator

from callroom.parts.registry import USUAL, Choice
from callroom.parts.shipped import BROWSER_VOICE
from trial_site.studies import questionnaire_rules as questionnaires
from trial_site.studies.outcomes import outcome_mistakes
from trial_site.studies.plan_settings import StudyPlan

Found = Iterator[tuple[str, str]]
Rule = Callable[[StudyPlan], Found]


def _name(plan: StudyPlan) -> Found:
    if "--" in plan.name:
        yield "name", "Two hyphens together mark a rehearsal. Use one."


def _arms(plan: StudyPlan) -> Found:
    label, uses = Counter(arm.label.lower() for arm in plan.arms).most_common(1)[0]
    if uses > 1:
        yield "arms", f"Two arms are called '{label}'. Give each its own name."
    if any(arm.agent and set(arm.own_parts) & {"policy", *USUAL} for arm in plan.arms):
        yield "arms", "An agent takes the place of the decoder, tracker, policy and generator."
    if any(arm.is_sent_rewards and (arm.learners or 1) > 1 for arm in plan.arms):
        yield "arms", "A service that is sent rewards is one learner. Give it a larger quota."


def _blocks(plan: StudyPlan) -> Found:
    if plan.block_calls == 1:
        return
    if plan.assignment == "between":
        yield (
            "block_calls",
            "Between workers, all of a worker's calls are one block. Leave this at 1.",
        )
    if (calls := plan.calls_per_worker) % plan.block_calls:
        yield "block_calls", f"A worker's {calls} calls do not divide into blocks of this size."
    if not (plan.balanced and plan.arms_are_equal):
        yield (
            "block_calls",
            "Blocks need a balanced study, whose arms take the same number of calls.",
        )


def _pairs(plan: StudyPlan) -> Found:
    if not plan.asks_preference:
        if plan.preference_question:
            yield "preference_question", "Nobody is asked this. Set ask_preference, or remove it."
        return
    if len(plan.arms) == 1:
        yield "arms", "A preference is between two arms. Add another."
    if plan.assignment == "between":
        yield "assignment", "To prefer one arm, a worker must meet two. Use within."
    if not (plan.balanced and plan.arms_are_equal):
        yield "balanced", "Pairs need a balanced study, whose arms take the same number of calls."
    if plan.calls_per_worker % (size := 2 * plan.block_calls):
        yield "calls_per_worker", f"A pair takes {size} calls. Give a multiple of that."


def _listeners(plan: StudyPlan) -> Found:
    if plan.listeners and not plan.consent:
        yield "listeners", "This needs a consent text."
    if plan.labeller_endpoint and not plan.labeller_run_by:
        yield "labeller_run_by", "The consent must say who receives the calls at that endpoint."
    if plan.labeller_run_by and not plan.labeller_endpoint:
        yield "labeller_endpoint", "Name the endpoint, or leave out labeller_run_by."


def _comparison(plan: StudyPlan) -> Found:
    names = [arm.label for arm in plan.arms]
    named = {"baseline": plan.baseline, "main_arm": plan.main_arm}
    unknown = {field: name for field, name in named.items() if name and name not in names}
    for field, name in unknown.items():
        yield field, f"There is no arm '{name}', only {', '.join(names)}."
    if plan.main_arm and (plan.main_arm == plan.baseline or len(set(names)) == 1):
        yield "main_arm", "An arm cannot be compared with itself."
    elif not unknown:
        yield from _range(plan)


def _range(plan: StudyPlan) -> Found:
    quotas = (plan.size_of(arm, plan.main_phase == "evaluation")[1] for arm in plan.compared_arms)
    quota = min(filter(None, quotas), default=0)
    last = plan.last_call or quota
    if 0 < quota < last:
        yield "last_call", f"A learner's quota is only {quota:,} calls."
    if 0 < last < plan.first_call:
        yield "first_call", f"The range ends at call {last:,}."


def _outcome(plan: StudyPlan) -> Found:
    yield from outcome_mistakes(plan).items()


def _consent(plan: StudyPlan) -> Found:
    if plan.consent and not plan.contact:
        yield "contact", "Say whom workers can write to."
    if not plan.consent and plan.words_go_to:
        yield "words_go_to", "This needs a consent text."
    if not plan.consent and plan.pay:
        yield "consent", "Paid workers must be asked for consent."


def _sound(plan: StudyPlan) -> Found:
    if not plan.streams:
        if plan.needs_streaming:
            yield "recording", "Voice agents and telephone sound need a continuous recording."
        if plan.voice_goes_to:
            yield "voice_goes_to", "No arm hears for itself, so no voice is sent anywhere."
        return
    if not plan.consent:
        yield "consent", "Workers must be told that whole calls are recorded."
    if plan.allow_typing:
        yield "allow_typing", "Where the recording is continuous, every caller speaks."
    if any(plan.parts_of(arm).get("voice") == Choice(BROWSER_VOICE) for arm in plan.arms):
        yield "voice", "A browser's own voice cannot be recorded. Choose another."
    if any(arm.recogniser or arm.voice for arm in plan.voice_arms):
        yield "arms", "An agent that hears for itself takes no recogniser and no voice."


def _pay(plan: StudyPlan) -> Found:
    if not plan.pay and plan.platform == "prolific":
        yield "pay", "A Prolific study needs its pay."
    if plan.pay and not plan.calls_per_worker:
        yield "calls_per_worker", "Paid work needs an end."


def _prolific(plan: StudyPlan) -> Found:
    for name in ("prolific_reward", "secure_link"):
        if plan.platform != "prolific" and getattr(plan, name):
            yield name, "Only Prolific has one."
    if plan.secure_link and not plan.prolific_study:
        yield "prolific_study", "A secure link is checked against the study's id on Prolific."


def _codes(plan: StudyPlan) -> Found:
    if len({plan.completion_code, plan.no_consent_code, plan.unusable_device_code}) < 3:
        yield "completion_code", "The three codes must differ."


RULES: tuple[Rule, ...] = (
    _name,
    _arms,
    _blocks,
    _pairs,
    _comparison,
    _outcome,
    _consent,
    _listeners,
    _sound,
    _pay,
    _prolific,
    _codes,
    questionnaires.about_single_questions,
    questionnaires.about_questionnaires,
    questionnaires.about_screening,
)
