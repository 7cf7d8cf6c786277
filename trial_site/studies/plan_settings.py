"""Everything that a researcher decides about a study, each setting declared once.

The form, the locks, an export's card and docs/settings.md are made from these declarations. After
changing one, run `python -m tests.settings_reference`. A stored study that lacks a setting has its
default.
"""

import json
import secrets
from contextlib import suppress
from decimal import Decimal
from typing import Annotated, Literal

from babel.numbers import format_currency, format_decimal, get_currency_symbol
from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, Field, JsonValue

from callroom.parts import catalogue
from callroom.parts.assembling import USUAL_LIMIT_SECS
from callroom.parts.registry import DEFAULT_POLICY, USUAL, Choice, hears_for_itself
from dialogue.errors import InputError
from dialogue.languages.files import checked_code
from dialogue.languages.language import ENGLISH, locale_of
from reward.arms import DEFAULT_ARM
from trial_site.questionnaires.definition import (
    MAX_QUESTIONNAIRES,
    MAX_QUESTIONS,
    NAME_IN_ANY_SCRIPT,
    Lower,
    PlanTable,
    Question,
    Questionnaire,
)
from trial_site.studies.consent import USUAL_CONSENT, USUAL_TITLE, promises
from trial_site.studies.setting import Group, Lock, Setting, declared
from trial_site.web.translation import in_language

MAX_ARMS = 12

_CODE, _ID = r"^[A-Za-z0-9]{4,32}$", r"^[A-Za-z0-9]{0,64}$"
_NAME, _ARM_NAME = r"^[A-Za-z0-9_-]{1,50}$", r"^[A-Za-z0-9_-]{0,40}$"
PATTERNS = {
    _CODE: "Use only letters and digits, 4 to 32 of them.",
    _ID: "Use only letters and digits, up to 64 of them.",
    _NAME: "Use only letters, digits, - and _, 1 to 50 of them.",
    NAME_IN_ANY_SCRIPT: "Use only letters, digits, - and _, 1 to 50 of them.",
    _ARM_NAME: "Use only letters, digits, - and _, up to 40 of them.",
}

_Word = Annotated[str, Field(max_length=50)]
_Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
_Line = Annotated[_Text, Field(max_length=200)]
_Code = Annotated[str, Field(pattern=_CODE)]
_Id = Annotated[str, Field(pattern=_ID)]
_Quota = Annotated[int, Field(ge=0, le=1_000_000)]
_CallNumber = Annotated[int, Field(ge=1, le=1_000_000)]
# Written out, an amount such as 0e-999999999 would fill the memory.
_Plain = AfterValidator(lambda amount: amount or Decimal(0))
_Money = Annotated[Decimal, Field(ge=0, le=1000, decimal_places=2), _Plain]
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


def _language_code(written: object) -> object:
    try:
        return checked_code(written) if isinstance(written, str) else written
    except InputError as error:
        raise ValueError(str(error)) from error


def _languages() -> dict[str, str]:
    names = {}
    for code in (ENGLISH.code, *catalogue.language_files_by_code()):
        with suppress(InputError):
            names[code] = locale_of(checked_code(code)).english_name or code
    return names


_STUDY = Group("The study")
_SYSTEM = Group("The system", "An arm takes these parts, unless it names its own.", "parts.md")
_SCENARIOS = Group(
    "Your own tasks", "In place of a domain. Every arm is then an agent.", "worlds.md"
)
ARMS = Group("Arms and their sizes", guide="paid-study.md#settings")
_SOUND = Group("Voice agents and sound", guide="voice-agents.md")
_DESIGN = Group("The design", guide="planning.md#choose-a-design")
_COMPARISON = Group(
    "The main comparison",
    "With two arms or more, this is the study's one finding; all else is exploratory. "
    "It is locked and dated when the study opens.",
    "planning.md#state-the-main-comparison",
)
_WORK = Group("The work")
QUESTIONS = Group("Questionnaires and screening", guide="questionnaires.md")
_CONSENT = Group("Consent", guide="personal-data.md")
_PLATFORM = Group(
    "The platform", "On a generic link, a code ends with the worker's pseudonym.", "prolific.md"
)
GROUPS = (
    _STUDY,
    _SYSTEM,
    _SCENARIOS,
    ARMS,
    _SOUND,
    _DESIGN,
    _COMPARISON,
    _WORK,
    QUESTIONS,
    _CONSENT,
    _PLATFORM,
)


def _starts() -> dict[str, str]:
    usual = {"empty": "No calls: only its prior", "simulated": "Trained on simulated callers"}
    return usual | {name: name for name in catalogue.policy_names()}


def _usual_learners(plan: "StudyPlan") -> int:
    """Three would miss a difference of five points half of the time."""
    return 5 if len(plan.arms) > 1 else 3


def _usual_spot_checks(plan: "StudyPlan") -> float:
    """Asking only where the reward model draws a call would lose most of the power."""
    return float(
        len(plan.arms) > 1 and (plan.main_outcome, plan.main_phase) == ("rated", "training")
    )


def _code(label: str) -> Setting:
    return Setting(
        _PLATFORM,
        label,
        lock=Lock.NEVER,
        usual="Made up",
        starts_empty=True,
        uncloned=True,
        private=True,
    )


class ArmPlan(PlanTable):
    """A setting that is not declared here is the study's, which the arm may override."""

    name: Annotated[
        str, Field(pattern=_ARM_NAME), Setting(ARMS, "Name", usual="Its part's name")
    ] = ""
    agent: Annotated[
        _Named | None,
        Setting(
            ARMS,
            "Agent",
            "In place of the decoder, tracker, policy and generator.",
            usual="None",
            part="agent",
        ),
    ] = None
    policy: _Named | None = None
    method: _Named | None = Field(default=None, validation_alias=_METHOD)
    learners: _Learners | None = None
    quota: _Quota | None = None
    starting_policy: Annotated[_Word, Lower] | None = None
    decoder: _Named | None = None
    tracker: _Named | None = None
    generator: _Named | None = None
    recogniser: _Named | None = None
    voice: _Named | None = None
    embedding: _Word | None = None
    reward_model: Annotated[
        _Word,
        Setting(ARMS, "Reward model", "For `offline_rnn`.", choices=catalogue.reward_model_names),
    ] = catalogue.DEFAULT_REWARD_MODEL
    frozen: Annotated[
        bool, Setting(ARMS, "Freeze the policy", "It stays as it starts, and does not explore.")
    ] = False

    @property
    def label(self) -> str:
        return self.name or next((each.name for each in self.own_parts.values()), "usual")

    @property
    def own_parts(self) -> dict[str, Choice]:
        return _parts_in(self)

    @property
    def is_sent_rewards(self) -> bool:
        """Its agent is a lab's own service, which learns from them."""
        agent = Choice.of(self.agent or "")
        return agent.name == "remote" and agent.options.get("rewards") is True and not self.frozen


def _parts_in(plan: BaseModel) -> dict[str, Choice]:
    written = {kind: getattr(plan, setting, None) for setting, kind in PART_SETTINGS.items()}
    return {kind: Choice.of(each) for kind, each in written.items() if each}


class StudyPlan(PlanTable):
    name: Annotated[
        str,
        Field(pattern=_NAME),
        Setting(
            _STUDY,
            "Name in links",
            "Letters, digits, - and _. The link is `/s/NAME/`.",
            Lock.CREATION,
            uncloned=True,
        ),
    ]
    title: Annotated[
        _Line,
        Field(min_length=1, max_length=100),
        Setting(_STUDY, "Title", "Workers see this.", Lock.NEVER),
    ] = USUAL_TITLE
    contact: Annotated[
        _Line, Setting(_STUDY, "Contact", "Whom workers can write to.", Lock.NEVER, private=True)
    ] = ""
    language: Annotated[
        str,
        BeforeValidator(_language_code),
        Setting(
            _STUDY,
            "Language",
            "Of all that workers see and hear. Any but `en` needs scenarios. The usual title, "
            "greeting and consent text follow it.",
            Lock.CONSENT,
            choices=_languages,
        ),
    ] = ENGLISH.code

    domain: Annotated[
        _Word,
        Setting(
            _SYSTEM,
            "Domain",
            "The table that callers talk about. A study with a world or scenarios has none.",
            choices=catalogue.domain_names,
        ),
    ] = catalogue.DEFAULT_DOMAIN
    world: Annotated[
        _Named,
        Setting(
            _SCENARIOS, "World", "Data, with tools that change it.", usual="None", part="world"
        ),
    ] = ""
    scenarios: Annotated[
        _Text,
        Field(max_length=1000),
        Setting(
            _SCENARIOS,
            "Scenarios",
            "A file of them, as JSON Lines, TOML, CSV or XLSX. The study keeps a copy.",
            usual="The world's own",
        ),
    ] = ""
    greeting: Annotated[
        _Text,
        Field(max_length=600),
        Setting(
            _SCENARIOS, "Greeting", "What every arm says first.", usual=ENGLISH.phrases.greeting
        ),
    ] = ""
    policy: Annotated[
        _Named, Setting(_SYSTEM, "Policy", "It chooses the system's next move.", part="policy")
    ] = DEFAULT_POLICY
    method: Annotated[
        _Named,
        Setting(_SYSTEM, "Reward", "It judges the calls of an arm that learns.", part="reward"),
    ] = Field(default=DEFAULT_ARM, validation_alias=_METHOD)
    starting_policy: Annotated[
        _Word,
        Lower,
        Setting(
            _SYSTEM,
            "Starting policy",
            "`empty`, `simulated`, or a name from `add_policy`.",
            choices=_starts,
        ),
    ] = "empty"
    recogniser: Annotated[
        _Named,
        Setting(
            _SYSTEM,
            "Recogniser",
            "From speech to words.",
            usual="The best installed",
            part="recogniser",
        ),
    ] = ""
    voice: Annotated[
        _Named,
        Setting(
            _SYSTEM, "Voice", "From words to speech.", usual="The best installed", part="voice"
        ),
    ] = ""
    decoder: Annotated[
        _Named, Setting(_SYSTEM, "Decoder", "From words to what the caller meant.", part="decoder")
    ] = USUAL["decoder"]
    tracker: Annotated[
        _Named,
        Setting(_SYSTEM, "Tracker", "It keeps track of what the caller wants.", part="tracker"),
    ] = USUAL["tracker"]
    generator: Annotated[
        _Named, Setting(_SYSTEM, "Generator", "It puts a move into words.", part="generator")
    ] = USUAL["generator"]
    embedding: Annotated[
        _Word,
        Setting(
            _SYSTEM,
            "Embedding",
            "How a reward model sees a call.",
            choices=catalogue.embedding_names,
        ),
    ] = catalogue.DEFAULT_EMBEDDING
    part_limit_secs: Annotated[
        float,
        Field(ge=0.1, le=8),
        Setting(_SYSTEM, "Seconds for a part", "One that takes longer fails its call."),
    ] = USUAL_LIMIT_SECS
    agent_limit_secs: Annotated[
        float,
        Field(ge=1, le=120),
        Setting(_SYSTEM, "Seconds for an agent's reply", "One that takes longer fails its call."),
    ] = 30
    token_budget: Annotated[
        int,
        Field(ge=1, le=10**12),
        Setting(
            _SYSTEM,
            "Token budget",
            "For all requests to language models. The study then pauses.",
            Lock.NEVER,
        ),
    ] = 20_000_000

    arms: Annotated[
        tuple[ArmPlan, ...],
        Field(min_length=1, max_length=MAX_ARMS),
        Setting(
            ARMS,
            "Arms",
            "The systems under test. Each is the name of a reward or a policy, or a table of [its "
            "own settings](#an-arms-own-settings).",
            usual="One, named after the study's reward",
            worked_out=lambda plan: (ArmPlan(method=plan.method),),
        ),
    ] = (ArmPlan(method=DEFAULT_ARM),)
    learners: Annotated[
        _Learners,
        Setting(
            ARMS,
            "Learners",
            "In each arm: copies that start alike and learn apart. In an arm that does not learn, "
            "they only multiply the quota.",
            usual="5, or 3 with one arm",
            worked_out=_usual_learners,
        ),
    ] = 3
    quota: Annotated[
        _Quota, Setting(ARMS, "Quota", "Training calls for each learner; 0 is no limit.")
    ] = 500
    evaluation_quota: Annotated[
        _Quota, Setting(ARMS, "Evaluation quota", "Calls for each frozen policy; 0 is no limit.")
    ] = 50
    spot_check_rate: Annotated[
        float,
        Field(ge=0, le=1),
        Setting(
            ARMS,
            "Spot checks",
            "The share of calls rated whatever the verdict, from 0 to 1. Without them, `active_gp` "
            "asks about one call in ten, which gives rated success with a wider interval.",
            usual="1 to compare ratings, or 0",
            worked_out=_usual_spot_checks,
        ),
    ] = 0.0
    one_call_at_a_time: Annotated[
        bool,
        Setting(
            ARMS,
            "One call at a time on each learner",
            "It takes its next call once it has learned the last, or after 20 s.",
        ),
    ] = False

    recording: Annotated[
        Literal["turns", "continuous"],
        Lower,
        Setting(
            _SOUND,
            "Record",
            "Automatic is `continuous` where an arm hears for itself or there is telephone sound, "
            "and otherwise `turns`. With `continuous`, sound streams both ways in every arm, "
            "turn-taking is measured, and the consent says so.",
            Lock.CONSENT,
            usual="Automatic",
            choices={"turns": "The caller's turns", "continuous": "Both sides, continuously"},
            worked_out=lambda plan: "continuous" if plan.needs_streaming else "turns",
            clearable=True,
        ),
    ] = "turns"
    telephone_sound: Annotated[
        bool,
        Setting(_SOUND, "Telephone sound", "In every arm, both ways: μ-law at 8 kHz."),
    ] = False
    call_minutes: Annotated[
        float,
        Field(ge=0.05, le=30),
        Setting(_SOUND, "Longest call in minutes", "Where the recording is continuous."),
    ] = 10
    minutes_budget: Annotated[
        int,
        Field(ge=1, le=10**9),
        Setting(
            _SOUND,
            "Budget in minutes",
            "For all calls to agents, where the recording is continuous. The study then pauses.",
            Lock.NEVER,
        ),
    ] = 5000

    assignment: Annotated[
        Literal["within", "between"],
        Lower,
        Setting(
            _DESIGN,
            "Each worker meets",
            choices={"within": "Every arm (within)", "between": "One arm (between)"},
        ),
    ] = "within"
    block_calls: Annotated[
        int,
        Field(ge=1, le=200),
        Setting(_DESIGN, "Calls in a row on one arm", "Within workers. These make a block."),
    ] = 1
    balanced: Annotated[
        bool,
        Setting(
            _DESIGN, "Balance orders and tasks", "Each arm gets each place and task equally often."
        ),
    ] = True
    ask_preference: Annotated[
        bool,
        Setting(
            _DESIGN,
            "Ask which they prefer",
            'Workers meet the arms in pairs, and choose after each. `main_outcome = "preference"` '
            "also asks.",
            Lock.CONSENT,
        ),
    ] = False
    preference_question: Annotated[
        _Line,
        Setting(_DESIGN, "The question about a pair", usual="Which assistant did you prefer?"),
    ] = ""

    hypothesis: Annotated[
        _Text,
        Field(max_length=2000),
        Setting(
            _COMPARISON, "Hypothesis", "What you expect, in your own words.", Lock.OPENING, lines=2
        ),
    ] = ""
    main_outcome: Annotated[
        _Text,
        Field(max_length=120),
        Lower,
        Setting(
            _COMPARISON,
            "Main outcome",
            "What the arms are compared by. It may be a questionnaire's score, as in `sus.total`.",
            Lock.OPENING,
        ),
    ] = "rated"
    baseline: Annotated[
        _Word,
        Setting(_COMPARISON, "Baseline", "An arm's name.", Lock.OPENING, usual="The first arm"),
    ] = ""
    main_arm: Annotated[
        _Word,
        Setting(
            _COMPARISON, "Compared with", "An arm's name.", Lock.OPENING, usual="Every other arm"
        ),
    ] = ""
    main_phase: Annotated[
        Literal["training", "evaluation"],
        Lower,
        Setting(
            _COMPARISON,
            "Phase",
            "In the evaluation the policies are frozen, and every call is rated.",
            Lock.OPENING,
        ),
    ] = "training"
    first_call: Annotated[
        _CallNumber, Setting(_COMPARISON, "From each learner's call", lock=Lock.OPENING)
    ] = 1
    last_call: Annotated[
        _CallNumber | None,
        Setting(_COMPARISON, "To its call", lock=Lock.OPENING, usual="The quota"),
    ] = None
    difference: Annotated[
        Annotated[float, Field(gt=0, lt=100)] | None,
        Setting(
            _COMPARISON,
            "Smallest difference that matters",
            "In the main outcome's units. The power is worked out for this.",
            Lock.OPENING,
            usual="For success, 5 points",
        ),
    ] = None

    calls_per_worker: Annotated[
        int,
        Field(ge=0, le=200),
        Setting(_WORK, "Calls for each worker", "0 is no limit, and no pay.", Lock.CONSENT),
    ] = 10
    minutes: Annotated[
        int,
        Field(ge=1, le=600),
        Setting(_WORK, "Minutes that it takes", "A wait is paid at the same rate.", Lock.NEVER),
    ] = 20
    pay: Annotated[
        _Money,
        Setting(
            _WORK,
            "Pay",
            "For the whole, such as 4.00. Each worker keeps the pay that they agreed to.",
            Lock.NEVER,
            usual="Unpaid",
            starts_empty=True,
        ),
    ] = Decimal(0)
    currency: Annotated[
        _Line,
        Field(min_length=1, max_length=4),
        Setting(_WORK, "Currency", "Prolific pays in £ or $.", Lock.CONSENT),
    ] = "£"
    max_wait_minutes: Annotated[
        float,
        Field(gt=0, le=120),
        Setting(
            _WORK,
            "Longest wait in minutes",
            "After this much waiting in all, a worker leaves on full pay.",
            Lock.NEVER,
        ),
    ] = 10
    scorer: Annotated[
        Literal["acts", "note", "scenario"],
        Lower,
        Setting(
            _WORK,
            "Objective success goes by",
            "Automatic is `scenario` with scenarios, `note` where an arm has an agent and there "
            "are tasks, and otherwise `acts`.",
            usual="Automatic",
            choices={
                "acts": "The system's acts",
                "note": "The caller's note",
                "scenario": "The scenario's end state and answers",
            },
            worked_out=lambda plan: plan.fitting_scorer,
            clearable=True,
        ),
    ] = "acts"
    tasks: Annotated[
        bool,
        Setting(
            _WORK,
            "Give tasks",
            "Without them callers have their own goals, and there is no objective success.",
        ),
    ] = True
    varied_wishes: Annotated[
        bool,
        Setting(
            _WORK,
            "Vary the wishes in tasks",
            "Some rule a value out, take either of two, or set a limit.",
        ),
    ] = True
    allow_typing: Annotated[
        bool, Setting(_WORK, "Allow typing", "Typed turns are marked in the data.")
    ] = False
    show_replies: Annotated[
        bool, Setting(_WORK, "Show replies as text", "Never where the recording is continuous.")
    ] = True
    microphone_check: Annotated[bool, Setting(_WORK, "Check microphone and speakers first")] = True

    questionnaires: Annotated[
        tuple[Questionnaire, ...],
        Field(max_length=MAX_QUESTIONNAIRES),
        Setting(
            QUESTIONS,
            "Questionnaires",
            "Each is a page of its own, and its scales are scored.",
            Lock.CONSENT,
        ),
    ] = ()
    questions: Annotated[
        tuple[Question, ...],
        Field(max_length=MAX_QUESTIONS),
        Setting(QUESTIONS, "Single questions", "These are optional, and count in no score."),
    ] = ()
    screening_pay: Annotated[
        _Money | None,
        Setting(QUESTIONS, "Pay if screened out", "Only where a question screens.", Lock.CONSENT),
    ] = None
    screening_places: Annotated[
        Annotated[int, Field(ge=1, le=100_000)] | None,
        Setting(QUESTIONS, "Most to screen out", "Prolific then pauses the study.", Lock.NEVER),
    ] = None
    screened_out_code: Annotated[
        _Code | None,
        Setting(
            QUESTIONS,
            "Code if screened out",
            lock=Lock.NEVER,
            usual="Made up",
            worked_out=lambda plan: _new_code() if plan.screens else None,
            uncloned=True,
            private=True,
        ),
    ] = None

    consent: Annotated[
        _Text,
        Field(max_length=20_000),
        Setting(
            _CONSENT,
            "Consent text",
            "Replace it with the text that your ethics board approved. It is stored with each "
            "consent. Publishing the voice is a separate choice.",
            usual="[A general text](../trial_site/studies/consent.txt)",
            lines=12,
            clearable=True,
            private=True,
        ),
    ] = USUAL_CONSENT
    words_go_to: Annotated[
        _Line,
        Setting(
            _CONSENT,
            "Who receives workers' words",
            "Name any outside model's provider. The consent then says so.",
        ),
    ] = ""
    listeners: Annotated[
        bool,
        Setting(
            _CONSENT,
            "Listeners may hear the calls",
            "The consent then says so. They get only the calls of workers who agreed to that.",
            Lock.NEVER,
        ),
    ] = False
    labeller_endpoint: Annotated[
        _Word,
        Setting(
            _CONSENT,
            "Endpoint that labels the calls",
            "Its name, such as `lab`. A language model there may label calls before listeners do.",
            Lock.CONSENT,
            usual="None",
        ),
    ] = ""
    labeller_run_by: Annotated[
        _Line,
        Setting(
            _CONSENT,
            "Who runs that endpoint",
            "Such as `our university`. The consent then says that calls go there.",
            Lock.CONSENT,
        ),
    ] = ""
    voice_goes_to: Annotated[
        _Line,
        Setting(
            _CONSENT,
            "Who hears workers' voices",
            "Name any outside voice agent's provider. The consent then says so.",
            Lock.CONSENT,
        ),
    ] = ""
    keep_recordings_days: Annotated[
        _Days | None,
        Setting(
            _CONSENT,
            "Days to keep recordings",
            "From a worker's last activity.",
            Lock.NEVER,
            usual="For ever",
        ),
    ] = None
    keep_platform_ids_days: Annotated[
        _Days | None,
        Setting(
            _CONSENT,
            "Days to keep platform ids",
            "From a worker's last activity.",
            Lock.NEVER,
            usual="For ever",
        ),
    ] = None

    platform: Annotated[
        Literal["generic", "prolific"],
        Lower,
        Setting(
            _PLATFORM,
            "Platform",
            lock=Lock.CONSENT,
            choices={"prolific": "Prolific", "generic": "A generic link"},
        ),
    ] = "generic"
    completion_code: Annotated[_Code, _code("Completion code")] = Field(default_factory=_new_code)
    no_consent_code: Annotated[_Code, _code("Code for no consent")] = Field(
        default_factory=_new_code
    )
    unusable_device_code: Annotated[_Code, _code("Code for an unusable device")] = Field(
        default_factory=_new_code
    )
    prolific_reward: Annotated[
        Annotated[_Money, Field(gt=0)] | None,
        Setting(
            _PLATFORM,
            "Reward published on Prolific",
            "What an approval pays. Once the site has seen the study published, it is Prolific's.",
            Lock.NEVER,
            usual="The pay",
            uncloned=True,
        ),
    ] = None
    platform_fee: Annotated[
        Annotated[float, Field(ge=0, le=500)] | None,
        Setting(
            _PLATFORM,
            "Platform's fee, %",
            "Of the pay. It is only for planning.",
            Lock.NEVER,
            usual="33.3 on Prolific, or 0",
        ),
    ] = None
    prolific_study: Annotated[
        _Id,
        Setting(
            _PLATFORM,
            "The study's id on Prolific",
            "Needed for the secure link.",
            Lock.NEVER,
            uncloned=True,
            private=True,
        ),
    ] = ""
    prolific_workspace: Annotated[
        _Id,
        Setting(
            _PLATFORM,
            "Your workspace's id on Prolific",
            "A secure link from any other is refused. Set it, since any researcher can have a "
            "link signed.",
            Lock.NEVER,
            private=True,
        ),
    ] = ""
    secure_link: Annotated[
        bool,
        Setting(
            _PLATFORM,
            "Require Prolific's secure link",
            "It admits only links that Prolific signed for this site, worker and submission, in "
            "that study.",
            Lock.NEVER,
        ),
    ] = False

    def parts_of(self, arm: ArmPlan) -> dict[str, Choice]:
        """An agent stands for every stage between the recogniser and the voice."""
        usual = _parts_in(self)
        if arm.agent:
            kept = ("recogniser", "voice", *["reward"] * arm.is_sent_rewards)
            usual = {kind: usual[kind] for kind in kept if kind in usual}
        return usual | arm.own_parts

    def size_of(self, arm: ArmPlan, evaluation: bool = False) -> tuple[int, int]:
        """Its learners, and the quota of each."""
        quota = self.quota if arm.quota is None else arm.quota
        learners = 1 if arm.is_sent_rewards else arm.learners or self.learners
        return learners, self.evaluation_quota if evaluation else quota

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
    def asks_preference(self) -> bool:
        return self.ask_preference or self.main_outcome == "preference"

    @property
    def fixes_order(self) -> bool:
        """Whether a worker's arms are settled beforehand. If not, the least filled takes a call."""
        if self.assignment == "between" or self.block_calls > 1 or self.asks_preference:
            return len(self.arms) > 1
        # To hold a worker for one arm, while another's learners are free, is a paid wait.
        evenly = self.balanced and self.arms_are_equal and not self.one_call_at_a_time
        return evenly and len(self.arms) > 1

    @property
    def consent_in_full(self) -> str:
        """With what the settings promise, so that the two cannot differ."""
        with in_language(self.language):
            return "\n\n".join([self.consent, *promises(self)]) if self.consent else ""

    @property
    def promises_in_english(self) -> str:
        """Those of a consent in another language, which no search for a sentence would find."""
        if self.language == ENGLISH.code or not self.consent:
            return ""
        with in_language(ENGLISH.code):
            return "\n\n".join(promises(self.model_copy(update={"language": ENGLISH.code})))

    @property
    def streams(self) -> bool:
        """Whether sound goes both ways without a break, in every arm, and is recorded so."""
        return self.recording == "continuous"

    @property
    def voice_arms(self) -> list[ArmPlan]:
        """Those that hear and speak for themselves. This imports the module of each agent."""
        return [a for a in self.arms if a.agent and hears_for_itself(Choice.of(a.agent).name)]

    @property
    def needs_streaming(self) -> bool:
        return self.telephone_sound or bool(self.voice_arms)

    def questions_after(self, what: str) -> list[Question]:
        return [question for question in self.questions if question.after == what]

    @property
    def has_scenarios(self) -> bool:
        """It then has no domain."""
        return bool(self.world or self.scenarios)

    @property
    def fitting_scorer(self) -> Literal["acts", "note", "scenario"]:
        """An agent has no acts, and all arms of a study share one scorer."""
        if self.has_scenarios:
            return "scenario"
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

    def money(self, amount: Decimal) -> str:
        return f"{self.currency}{' ' * self.currency.isalpha()}{amount:,.2f}"

    def money_for_workers(self, amount: Decimal) -> str:
        """The currency is only a sign, which goes where their language puts the euro's."""
        if self.language == ENGLISH.code:
            return self.money(amount)
        locale = locale_of(self.language)
        in_euros = format_currency(amount, "EUR", locale=locale)
        return in_euros.replace(get_currency_symbol("EUR", locale), self.currency)

    def number_for_workers(self, number: int) -> str:
        return format_decimal(number, locale=locale_of(self.language))


SETTINGS = {
    name: setting for name, field in StudyPlan.model_fields.items() if (setting := declared(field))
}
ARM_SETTINGS = {
    name: declared(field) or SETTINGS[name] for name, field in ArmPlan.model_fields.items()
}
# Those of an arm that are otherwise the study's.
INHERITED = tuple(name for name, field in ArmPlan.model_fields.items() if not declared(field))
# The settings that name a part, and its kind.
PART_SETTINGS = {name: each.part for name, each in ARM_SETTINGS.items() if each.part}
