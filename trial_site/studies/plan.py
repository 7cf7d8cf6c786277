"""Everything that a researcher decides about a study. The form and the TOML file both give one."""

import difflib
import json
import secrets
import tomllib
from collections import Counter
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AliasChoices,
    BaseModel,
    BeforeValidator,
    Field,
    JsonValue,
    ValidationError,
)

from dialogue.errors import InputError, cause_of
from reward.arms import ARMS, DEFAULT_ARM
from trial_site.store import catalogue
from trial_site.store.assembling import USUAL_LIMIT_SECS
from trial_site.store.parts import DEFAULT_POLICY, USUAL, Choice, names_of
from trial_site.studies.questionnaires import sources
from trial_site.studies.questionnaires.definition import (
    MAX_QUESTIONNAIRES,
    MAX_QUESTIONS,
    Lower,
    PlanTable,
    Question,
    Questionnaire,
)
from trial_site.studies.questionnaires.rules import mistakes_in

_HERE = Path(__file__).parent
PRESETS = tuple(sorted(path.stem for path in (_HERE / "presets").glob("*.toml")))
MAX_FILE_BYTES = 100_000
CODES = ("completion_code", "no_consent_code", "unusable_device_code")
# These say nothing about the experiment, so they can change after the first real call.
UNLOCKED = (
    "title",
    "contact",
    "minutes",
    "pay",
    "prolific_reward",
    "max_wait_minutes",
    "completion_code",
    "no_consent_code",
    "unusable_device_code",
    "screened_out_code",
    "screening_places",
    "secure_link",
    "prolific_study",
    "prolific_workspace",
    "keep_recordings_days",
    "keep_platform_ids_days",
    "token_budget",
    "platform_fee",
)
# These are locked as soon as the study opens.
PREREGISTERED = (
    "hypothesis",
    "main_outcome",
    "baseline",
    "main_arm",
    "main_phase",
    "first_call",
    "last_call",
    "difference",
)
# The smallest differences that are planned for, unless a study gives its own.
USUAL_DIFFERENCES = {"rated": 5.0, "objective": 5.0, "turns": 1.0, "return": 1.0, "quality": 0.25}
KEYED_HASH_SENTENCE = (
    "Until the study closes we keep a scrambled form of your id (a keyed hash), apart from your "
    "calls and answers, only so that nobody takes part twice."
)
# The settings that name a part, and its kind.
PART_SETTINGS = {"agent": "agent", "policy": "policy", "method": "reward"} | {
    kind: kind for kind in ("decoder", "tracker", "generator", "recogniser", "voice")
}

_CODE, _ID = r"^[A-Za-z0-9]{4,32}$", r"^[A-Za-z0-9]{0,64}$"
_NAME, _ARM_NAME = r"^[A-Za-z0-9_-]{1,50}$", r"^[A-Za-z0-9_-]{0,40}$"
_PATTERNS = {
    _CODE: "Use only letters and digits, 4 to 32 of them.",
    _ID: "Use only letters and digits, up to 64 of them.",
    _NAME: "Use only letters, digits, - and _, 1 to 50 of them.",
    _ARM_NAME: "Use only letters, digits, - and _, up to 40 of them.",
}

_Word = Annotated[str, Field(max_length=50)]
_Line = Annotated[str, Field(max_length=200, pattern=r"^[^\x00]*$")]
_Code = Annotated[str, Field(pattern=_CODE)]
_Quota = Annotated[int, Field(ge=0, le=1_000_000)]
_CallNumber = Annotated[int, Field(ge=1, le=1_000_000)]
_Money = Annotated[Decimal, Field(ge=0, le=1000, decimal_places=2)]
_Learners = Annotated[int, Field(ge=1, le=20)]


_Days = Annotated[int, Field(ge=1, le=36_500)]


def _tidied(written: object) -> object:
    """A name, or a table of `name` and options."""
    if not isinstance(written, str | dict):
        raise ValueError('Write a name, or a table such as { name = "mine", size = 2 }.')
    choice = Choice.of(written.strip() if isinstance(written, str) else written)
    if len(choice.name) > 40 or (choice.options and not choice.name):
        raise ValueError("Give the part's name, in up to 40 characters.")
    try:
        text = json.dumps(choice.options, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "An option is text, a number, true or false, a list or a table."
        ) from error
    if "resources" in choice.options or "\\u0000" in text:
        raise ValueError("These options cannot be stored.")
    return {"name": choice.name, **choice.options} if choice.options else choice.name


_Named = Annotated[str | dict[str, JsonValue], BeforeValidator(_tidied)]
_METHOD = AliasChoices("method", "reward")


def _new_code() -> str:
    return "".join(secrets.choice("ABCDEFGHJKMNPQRSTUVWXYZ23456789") for _ in range(8))


def _usual_consent() -> str:
    return (_HERE / "consent.txt").read_text(encoding="utf-8").strip()


class ArmPlan(PlanTable):
    name: Annotated[str, Field(pattern=_ARM_NAME)] = ""
    reward_model: _Word = catalogue.DEFAULT_REWARD_MODEL
    # Its policy stays as it starts, and does not explore.
    frozen: bool = False
    # Left out, these are the study's.
    agent: _Named | None = None
    policy: _Named | None = None
    method: _Named | None = Field(default=None, validation_alias=_METHOD)
    decoder: _Named | None = None
    tracker: _Named | None = None
    generator: _Named | None = None
    recogniser: _Named | None = None
    voice: _Named | None = None
    starting_policy: Annotated[_Word, Lower] | None = None
    embedding: _Word | None = None
    learners: _Learners | None = None
    quota: _Quota | None = None

    @property
    def label(self) -> str:
        return self.name or next((each.name for each in self.own_parts.values()), "usual")

    @property
    def own_parts(self) -> dict[str, Choice]:
        return _parts_in(self)


def _parts_in(plan: BaseModel) -> dict[str, Choice]:
    written = {kind: getattr(plan, setting, None) for setting, kind in PART_SETTINGS.items()}
    return {kind: Choice.of(each) for kind, each in written.items() if each}


class StudyPlan(PlanTable):
    name: Annotated[str, Field(pattern=_NAME)]
    title: Annotated[_Line, Field(min_length=1, max_length=100)] = "Talk to a voice assistant"

    domain: _Word = catalogue.DEFAULT_DOMAIN
    policy: _Named = DEFAULT_POLICY
    # The reward, for an arm that learns and names none.
    method: _Named = Field(default=DEFAULT_ARM, validation_alias=_METHOD)
    decoder: _Named = USUAL["decoder"]
    tracker: _Named = USUAL["tracker"]
    generator: _Named = USUAL["generator"]
    # Empty for the best ones that are installed.
    recogniser: _Named = ""
    voice: _Named = ""
    part_limit_secs: Annotated[float, Field(ge=0.1, le=8)] = USUAL_LIMIT_SECS
    agent_limit_secs: Annotated[float, Field(ge=1, le=120)] = 30
    # Over all requests to language models. The study pauses when they are spent.
    token_budget: Annotated[int, Field(ge=1, le=10**12)] = 20_000_000
    embedding: _Word = catalogue.DEFAULT_EMBEDDING
    # "empty", "simulated", or a name from `add_policy`.
    starting_policy: Annotated[_Word, Lower] = "empty"
    arms: Annotated[tuple[ArmPlan, ...], Field(min_length=1, max_length=12)] = (
        ArmPlan(method="active_gp"),
    )
    learners: _Learners = 3
    # Calls for each learner, in training and in evaluation. Zero is no limit.
    quota: _Quota = 500
    evaluation_quota: _Quota = 50
    one_call_at_a_time: bool = False

    # Whether each worker meets every arm, or stays on one.
    assignment: Annotated[Literal["within", "between"], Lower] = "within"
    # Within workers: how many calls in a row go to one arm.
    block_calls: Annotated[int, Field(ge=1, le=200)] = 1
    # Whether the order of arms and the tasks are dealt out evenly, or left to chance.
    balanced: bool = True

    hypothesis: Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*$")] = ""
    main_outcome: Annotated[Literal["rated", "objective", "turns", "return", "quality"], Lower] = (
        "rated"
    )
    # Arms' names. Left empty, every other arm is set against the first.
    baseline: _Word = ""
    main_arm: _Word = ""
    main_phase: Annotated[Literal["training", "evaluation"], Lower] = "training"
    # The range of each learner's calls. Left out, it ends at the quota.
    first_call: _CallNumber = 1
    last_call: _CallNumber | None = None
    # The smallest that would matter, in the main outcome's units.
    difference: Annotated[float, Field(gt=0, lt=100)] | None = None

    calls_per_worker: Annotated[int, Field(ge=0, le=200)] = 10
    tasks: bool = True
    # What objective success rests on. Left out, `parse_plan` writes in `fitting_scorer`.
    scorer: Annotated[Literal["acts", "note"], Lower] = "acts"
    # Whether some tasks rule a value out, take either of two, or limit an amount.
    varied_wishes: bool = True
    allow_typing: bool = False
    show_replies: bool = True
    microphone_check: bool = True
    spot_check_rate: Annotated[float, Field(ge=0, le=1)] = 0.0
    questions: Annotated[tuple[Question, ...], Field(max_length=MAX_QUESTIONS)] = ()
    questionnaires: Annotated[tuple[Questionnaire, ...], Field(max_length=MAX_QUESTIONNAIRES)] = ()
    # For a worker whom a screening question turns away, and how many Prolific may pay so.
    screening_pay: _Money | None = None
    screening_places: Annotated[int, Field(ge=1, le=100_000)] | None = None
    screened_out_code: _Code | None = None

    contact: _Line = ""
    consent: str = Field(default_factory=_usual_consent, max_length=20_000, pattern=r"^[^\x00]*$")
    # Who receives the workers' words, where an arm sends them out. The consent says so.
    words_go_to: _Line = ""
    # From a participant's last activity. None keeps them for ever.
    keep_recordings_days: _Days | None = None
    keep_platform_ids_days: _Days | None = None
    minutes: Annotated[int, Field(ge=1, le=600)] = 20
    pay: _Money = Decimal(0)
    currency: Annotated[_Line, Field(min_length=1, max_length=4)] = "£"
    max_wait_minutes: Annotated[float, Field(gt=0, le=120)] = 10

    platform: Annotated[Literal["generic", "prolific"], Lower] = "generic"
    # In per cent of the pay, for `plan`. Left out, it is the platform's usual one.
    platform_fee: Annotated[float, Field(ge=0, le=500)] | None = None
    secure_link: bool = False
    prolific_study: Annotated[str, Field(pattern=_ID)] = ""
    prolific_workspace: Annotated[str, Field(pattern=_ID)] = ""
    # What an approval pays there, where that is not the pay.
    prolific_reward: Annotated[_Money, Field(gt=0)] | None = None
    completion_code: _Code = Field(default_factory=_new_code)
    no_consent_code: _Code = Field(default_factory=_new_code)
    unusable_device_code: _Code = Field(default_factory=_new_code)

    def parts_of(self, arm: ArmPlan) -> dict[str, Choice]:
        """An agent stands for every stage between the recogniser and the voice."""
        usual = _parts_in(self)
        if arm.agent:
            usual = {kind: usual[kind] for kind in ("recogniser", "voice") if kind in usual}
        return usual | arm.own_parts

    def size_of(self, arm: ArmPlan, evaluation: bool = False) -> tuple[int, int]:
        """Its learners, and the quota of each."""
        quota = self.quota if arm.quota is None else arm.quota
        return arm.learners or self.learners, self.evaluation_quota if evaluation else quota

    @property
    def compared_arms(self) -> list[ArmPlan]:
        """Those of the main comparison, with the baseline first."""
        by_name = {arm.label: arm for arm in self.arms}
        baseline = by_name.pop(self.baseline or next(n for n in by_name if n != self.main_arm))
        return [baseline, *([by_name[self.main_arm]] if self.main_arm else by_name.values())]

    @property
    def arms_are_equal(self) -> bool:
        """Whether they take the same number of calls."""
        sizes = [self.size_of(arm) for arm in self.arms]
        return len({learners * (quota or 1) for learners, quota in sizes}) == 1

    @property
    def fixes_order(self) -> bool:
        """Whether a worker's arms are settled beforehand. If not, the least filled takes a call."""
        if self.assignment == "between" or self.block_calls > 1:
            return len(self.arms) > 1
        # To hold a worker for one arm, while another's learners are free, is a paid wait.
        evenly = self.balanced and self.arms_are_equal and not self.one_call_at_a_time
        return evenly and len(self.arms) > 1

    @property
    def consent_in_full(self) -> str:
        """With what the settings promise, so that the two cannot differ."""
        kept = {"the recordings of your voice": self.keep_recordings_days}
        kept["your platform id"] = self.keep_platform_ids_days
        erased = (
            f"We erase {what} {days:,} day{'s' * (days != 1)} after you last take part."
            for what, days in kept.items()
            if days
        )
        sent = self.words_go_to and (
            f"In some or all calls, the text of what you say is sent to {self.words_go_to}. "
            "Your voice and your platform id are not. We cannot recall what has been sent."
        )
        owed = ["If pay is still due to you then, your id may stay until you are paid."]
        owed *= bool(self.keep_platform_ids_days and self.pay)
        if self.keep_platform_ids_days and self.platform == "prolific":
            owed.append(KEYED_HASH_SENTENCE)
        paragraphs = filter(None, (self.consent, sent, " ".join([*erased, *owed])))
        return "\n\n".join(paragraphs) if self.consent else ""

    def questions_after(self, what: str) -> list[Question]:
        return [question for question in self.questions if question.after == what]

    @property
    def fitting_scorer(self) -> Literal["acts", "note"]:
        """An agent has no acts, and all arms of a study share one scorer."""
        return "note" if self.tasks and any(arm.agent for arm in self.arms) else "acts"

    @property
    def screens(self) -> bool:
        return any(each.screens for each in self.questionnaires)

    @property
    def checks_attention(self) -> bool:
        return any(each.checks for each in self.questionnaires)

    @property
    def approval_pay(self) -> Decimal:
        """What an approval on Prolific pays."""
        return self.prolific_reward or self.pay

    @property
    def reward(self) -> Decimal:
        return self.approval_pay

    def money(self, amount: Decimal) -> str:
        return f"{self.currency}{' ' * self.currency.isalpha()}{amount:,.2f}"


class Mistakes(InputError):
    """What is wrong with a plan, by field. A place in a list counts from 1: `arms.2.quota`."""

    def __init__(self, by_field: dict[str, str]) -> None:
        super().__init__("\n".join(f"{field}: {cause}" for field, cause in by_field.items()))
        self.by_field = by_field


def preset(name: str) -> dict[str, Any]:
    if name not in PRESETS:
        raise Mistakes({"preset": f"There is none called '{name}', only {', '.join(PRESETS)}."})
    return tomllib.loads((_HERE / "presets" / f"{name}.toml").read_text(encoding="utf-8"))


def read_plan(
    content: bytes, files: sources.Files = sources.no_files, **if_left_out: str
) -> StudyPlan:
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"A study file may hold {MAX_FILE_BYTES // 1000} kB.")
    try:
        given = tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"This is not a TOML file in UTF-8: {error}") from error
    usual = preset(str(given.pop("preset"))) if "preset" in given else {}
    if "arms" in given:
        # The preset's comparison names arms that are gone.
        usual = {name: each for name, each in usual.items() if name not in ("baseline", "main_arm")}
    return parse_plan(with_questionnaires(if_left_out | usual | given, files))


def with_questionnaires(given: dict[str, Any], files: sources.Files) -> dict[str, Any]:
    """With every word of those that it only names."""
    if not isinstance(listed := given.get("questionnaires"), list):
        return given
    found = []
    for number, each in enumerate(listed, start=1):
        try:
            found.append(sources.written_out(each, files) if isinstance(each, dict) else each)
        except InputError as error:
            raise Mistakes({f"questionnaires.{number}": str(error)}) from error
    return given | {"questionnaires": found}


def parse_plan(given: dict[str, Any]) -> StudyPlan:
    if isinstance(arms := given.get("arms"), list | tuple):
        given = given | {"arms": [_arm_named(a) if isinstance(a, str) else a for a in arms]}
    try:
        plan = StudyPlan.model_validate(with_questionnaires(given, sources.no_files))
    except ValidationError as error:
        found = dict(map(_named, error.errors()))
        # A list whose only entry is wrong is also reported as empty.
        lists = {place for place in found if any(e.startswith(f"{place}.") for e in found)}
        raise Mistakes({place: found[place] for place in found if place not in lists}) from error
    automatic = _for_comparing(plan) | {"scorer": plan.fitting_scorer}
    plan = plan.model_copy(update={k: v for k, v in automatic.items() if k not in given})
    if mistakes := _contradictions(plan) | _about_the_comparison(plan) | mistakes_in(plan):
        raise Mistakes(mistakes)
    if not plan.screened_out_code and plan.screens:
        return plan.model_copy(update={"screened_out_code": _new_code()})
    return plan


def _arm_named(name: str) -> dict[str, str]:
    is_policy = name.lower() not in ARMS and name.lower() in names_of("policy")
    return {"policy" if is_policy else "method": name}


def _named(problem: Any) -> tuple[str, str]:
    place = ".".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
    if problem["type"] == "string_pattern_mismatch":
        return place, _PATTERNS.get(problem["ctx"]["pattern"], cause_of(problem))
    if problem["type"] == "extra_forbidden" and "." not in place:
        close = difflib.get_close_matches(place, StudyPlan.model_fields, n=1)
        return place, cause_of(problem) + "".join(f" Did you mean {name}?" for name in close)
    return place, cause_of(problem)


def _for_comparing(plan: StudyPlan) -> dict[str, float]:
    """The defaults that differ where there are several arms."""
    if len(plan.arms) == 1:
        return {}
    # Three learners would miss a difference of five points half of the time. And only ratings
    # that are asked for whatever the verdict can be compared.
    compares_ratings = (plan.main_outcome, plan.main_phase) == ("rated", "training")
    return {"learners": 5, "spot_check_rate": float(compares_ratings)}


def _about_the_comparison(plan: StudyPlan) -> dict[str, str]:
    names, evaluation = [arm.label for arm in plan.arms], plan.main_phase == "evaluation"
    for field, name in (("baseline", plan.baseline), ("main_arm", plan.main_arm)):
        if name and name not in names:
            return {field: f"There is no arm '{name}', only {', '.join(names)}."}
    if plan.main_arm and (plan.main_arm == plan.baseline or len(set(names)) == 1):
        return {"main_arm": "An arm cannot be compared with itself."}
    quota = min(
        filter(None, (plan.size_of(a, evaluation)[1] for a in plan.compared_arms)), default=0
    )
    last = plan.last_call or quota
    rules = (
        ("last_call", 0 < quota < last, f"A learner's quota is only {quota:,} calls."),
        ("first_call", 0 < last < plan.first_call, f"The range ends at call {last:,}."),
        (
            "main_outcome",
            plan.main_outcome in ("objective", "return") and not plan.tasks,
            "This needs objective success, so the study needs tasks.",
        ),
        (
            "main_phase",
            plan.main_outcome == "quality" and not evaluation,
            "Quality is asked about only in the evaluation.",
        ),
    )
    return {field: cause for field, broken, cause in rules if broken}


def _contradictions(plan: StudyPlan) -> dict[str, str]:
    label, uses = Counter(arm.label for arm in plan.arms).most_common(1)[0]
    codes = {plan.completion_code, plan.no_consent_code, plan.unusable_device_code}
    on_prolific = plan.platform == "prolific"
    rules = (
        ("name", "--" in plan.name, "Two hyphens together mark a rehearsal. Use one."),
        ("arms", uses > 1, f"Two arms are called '{label}'. Give each its own name."),
        (
            "arms",
            any(arm.agent and set(arm.own_parts) & {"policy", *USUAL} for arm in plan.arms),
            "An agent takes the place of the decoder, tracker, policy and generator.",
        ),
        (
            "block_calls",
            plan.block_calls > 1 and plan.assignment == "between",
            "Between workers, all of a worker's calls are one block. Leave this at 1.",
        ),
        (
            "block_calls",
            plan.block_calls > 1 and not (plan.arms_are_equal and plan.balanced),
            "Blocks need a balanced study, whose arms take the same number of calls.",
        ),
        (
            "block_calls",
            plan.calls_per_worker % plan.block_calls,
            f"A worker's {plan.calls_per_worker} calls do not divide into blocks of this size.",
        ),
        ("words_go_to", plan.words_go_to and not plan.consent, "This needs a consent text."),
        ("contact", plan.consent and not plan.contact, "Say whom workers can write to."),
        ("pay", on_prolific and not plan.pay, "A Prolific study needs its pay."),
        ("calls_per_worker", plan.pay and not plan.calls_per_worker, "Paid work needs an end."),
        ("consent", plan.pay and not plan.consent, "Paid workers must be asked for consent."),
        ("prolific_reward", plan.prolific_reward and not on_prolific, "Only Prolific has one."),
        ("secure_link", plan.secure_link and not on_prolific, "Only Prolific has one."),
        (
            "prolific_study",
            plan.secure_link and not plan.prolific_study,
            "A secure link is checked against the study's id on Prolific.",
        ),
        ("completion_code", len(codes) < 3, "The three codes must differ."),
    )
    return {field: cause for field, broken, cause in rules if broken}
