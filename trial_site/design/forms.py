"""The study form. It only gathers a plan: `plan.parse_plan` says what is wrong with one."""

from collections.abc import Iterable, Iterator
from typing import Any

from django import forms
from django.http import QueryDict

from trial_site.analysis.call_columns import METRICS
from trial_site.design.part_fields import options_apart, options_joined, usable_names
from trial_site.design.questionnaire_forms import QuestionnaireForms, form_rows
from trial_site.store import catalogue
from trial_site.studies.plan import (
    CODES,
    PART_SETTINGS,
    PREREGISTERED,
    UNLOCKED,
    USUAL_DIFFERENCES,
    Mistakes,
    StudyPlan,
    parse_plan,
)

_GROUPS = {
    "The study": "name title contact",
    "The system": "domain policy method starting_policy recogniser voice decoder tracker generator "
    "embedding part_limit_secs agent_limit_secs token_budget options",
    "Learning": "learners quota evaluation_quota spot_check_rate one_call_at_a_time",
    "The design": "assignment block_calls balanced",
    "The main comparison": " ".join(PREREGISTERED),
    "The work": "calls_per_worker minutes pay currency max_wait_minutes "
    "tasks scorer varied_wishes allow_typing show_replies microphone_check",
    "Consent": "consent words_go_to keep_recordings_days keep_platform_ids_days",
    "The platform": "platform completion_code no_consent_code unusable_device_code "
    "prolific_reward platform_fee prolific_study prolific_workspace secure_link",
}
# Any other setting that is cleared would become its default, which nobody chose.
_MAY_BE_EMPTY = (
    "scorer",
    "hypothesis",
    "baseline",
    "main_arm",
    "last_call",
    "difference",
    "platform_fee",
    "contact",
    "consent",
    "prolific_study",
    "prolific_workspace",
    "prolific_reward",
    "recogniser",
    "voice",
    "words_go_to",
    "keep_recordings_days",
    "keep_platform_ids_days",
)
_EMPTY_AT_FIRST = ("pay", "learners", "spot_check_rate", "scorer")
_THE_STUDYS = "The study's"


def _text(label: str, hint: str = "", **options: Any) -> forms.Field:
    return forms.CharField(label=label, help_text=hint, required=False, **options)


def _number(label: str, hint: str = "") -> forms.Field:
    return _text(label, hint, widget=forms.TextInput({"inputmode": "decimal"}))


def _tick(label: str, hint: str = "") -> forms.Field:
    return forms.BooleanField(label=label, help_text=hint, required=False)


def _choice(label: str, choices: Any, hint: str = "") -> forms.Field:
    return _text(label, hint, widget=forms.Select(choices=choices))


def _same(names: Iterable[str]) -> list[tuple[str, str]]:
    return [(name, name) for name in names]


def _part(label: str, kind: str, blank: str = "", hint: str = "") -> forms.Field:
    return _choice(label, lambda: [("", blank)] * bool(blank) + _same(usable_names(kind)), hint)


def _options() -> forms.Field:
    hint = "For the parts, in TOML, a line each: policy.temperature = 0.5"
    return _text("Options", hint, widget=forms.Textarea({"rows": 2}))


def _starts() -> list[tuple[str, str]]:
    usual = [("empty", "No calls: only its prior"), ("simulated", "Trained on simulated callers")]
    return usual + _same(catalogue.policy_names())


class _SettingsForm(forms.Form):
    name = _text("Name in links", "Letters, digits, - and _.")
    title = _text("Title", "Workers see this.")
    contact = _text("Contact", "Whom workers can write to.")

    domain = _choice("Domain", lambda: _same(catalogue.domain_names()))
    policy = _part("Policy", "policy")
    method = _part("Reward", "reward", hint="For an arm that learns.")
    decoder = _part("Decoder", "decoder")
    tracker = _part("Tracker", "tracker")
    generator = _part("Generator", "generator")
    recogniser = _part("Recogniser", "recogniser", "The best installed")
    voice = _part("Voice", "voice", "The best installed")
    options = _options()
    part_limit_secs = _number("Seconds for a part", "One that takes longer fails its call.")
    agent_limit_secs = _number("Seconds for an agent's reply")
    token_budget = _number("Token budget", "For language models. The study then pauses.")
    embedding = _choice("Embedding", lambda: _same(catalogue.embedding_names()))
    starting_policy = _choice("Starting policy", _starts)

    learners = _number(
        "Learners in each arm", "A new study of several arms gets 5, and of one arm 3."
    )
    quota = _number("Quota", "Training calls for each learner; 0 is no limit.")
    evaluation_quota = _number("Evaluation quota", "Calls for each frozen policy.")
    spot_check_rate = _number(
        "Spot checks",
        "The share of calls rated whatever the verdict: 0 to 1. "
        "A new study gets 1 if it compares ratings, and otherwise 0.",
    )
    one_call_at_a_time = _tick(
        "One call at a time on each learner", "A crowd on one version flattens its curve."
    )

    assignment = _choice(
        "Each worker meets", [("within", "Every arm (within)"), ("between", "One arm (between)")]
    )
    block_calls = _number("Calls in a row on one arm", "Within workers. These make a block.")
    balanced = _tick("Balance orders and tasks", "Each arm gets each place and task equally often.")

    hypothesis = _text("Hypothesis", "In your own words.", widget=forms.Textarea({"rows": 2}))
    main_outcome = _choice("Main outcome", [(k, METRICS[k].title) for k in USUAL_DIFFERENCES])
    baseline = _text("Baseline", "An arm's name. Empty is the first arm.")
    main_arm = _text("Compared with", "An arm's name. Empty is every other arm.")
    main_phase = _choice("Phase", [("training", "Training"), ("evaluation", "Evaluation")])
    first_call = _number("From each learner's call")
    last_call = _number("To its call", "Empty is the quota.")
    difference = _number("Smallest difference that matters", "Empty is 5 points of success.")

    calls_per_worker = _number("Calls for each worker", "0 is no limit, and no pay.")
    minutes = _number("Minutes that it takes", "A wait is paid at the same rate.")
    pay = _number("Pay", "For the whole, such as 4.00.")
    currency = _text("Currency")
    max_wait_minutes = _number("Longest wait in minutes", "Then a worker leaves on full pay.")
    tasks = _tick("Give tasks", "Without them there is no objective success.")
    scorer = _choice(
        "Objective success goes by",
        [("", "Automatic"), ("acts", "The system's acts"), ("note", "The caller's note")],
        "Automatic is the note where an arm has an agent, and otherwise the acts.",
    )
    varied_wishes = _tick(
        "Vary the wishes in tasks", "Some rule a value out, take either of two, or set a limit."
    )
    allow_typing = _tick("Allow typing")
    show_replies = _tick("Show replies as text")
    microphone_check = _tick("Check microphone and speakers first")

    consent = _text(
        "Consent text",
        "A starting point. Replace it with the text that your ethics board approved.",
        widget=forms.Textarea({"rows": 12}),
    )

    words_go_to = _text("Who receives workers' words", "Name any outside model's provider.")
    keep_recordings_days = _number("Days to keep recordings", "Empty keeps them for ever.")
    keep_platform_ids_days = _number("Days to keep platform ids", "Empty keeps them for ever.")
    platform = _choice("Platform", [("prolific", "Prolific"), ("generic", "A generic link")])
    completion_code = _text("Completion code", "In a new study, an empty code is made up.")
    no_consent_code = _text("Code for no consent")
    unusable_device_code = _text("Code for an unusable device")
    prolific_reward = _number(
        "Reward published on Prolific", "What an approval gives. Leave it empty if it is the same."
    )
    platform_fee = _number("Platform's fee, %", "Empty is 33.3 on Prolific, and otherwise 0.")
    prolific_study = _text("The study's id on Prolific", "Needed for the secure link.")
    prolific_workspace = _text(
        "Your workspace's id on Prolific", "A secure link from any other workspace is refused."
    )
    secure_link = _tick("Require Prolific's secure link")


class _ArmForm(forms.Form):
    name = _text("Name")
    policy = _part("Policy", "policy", _THE_STUDYS)
    method = _part("Method", "reward", _THE_STUDYS)
    agent = _part("Or an agent", "agent", "None")
    learners = _number("Learners")
    quota = _number("Quota")
    starting_policy = _choice("Starting policy", lambda: [("", _THE_STUDYS), *_starts()])
    recogniser = _part("Recogniser", "recogniser", _THE_STUDYS)
    voice = _part("Voice", "voice", _THE_STUDYS)
    decoder = _part("Decoder", "decoder", _THE_STUDYS)
    tracker = _part("Tracker", "tracker", _THE_STUDYS)
    generator = _part("Generator", "generator", _THE_STUDYS)
    reward_model = _choice("Reward model", lambda: _same(catalogue.reward_model_names()))
    embedding = _choice(
        "Embedding", lambda: [("", _THE_STUDYS), *_same(catalogue.embedding_names())]
    )
    frozen = _tick("Freeze the policy")
    options = _options()


class StudyForm:
    def __init__(
        self,
        data: QueryDict | None,
        initial: dict[str, Any],
        new: bool,
        locked: bool = False,
        preregistered: bool = False,
    ) -> None:
        self._initial, self._new, self.locked = initial, new, locked
        self.settings = _SettingsForm(data, initial=options_apart(initial), label_suffix="")
        for name, field in self.settings.fields.items():
            field.disabled = (locked and name not in UNLOCKED) or (name == "name" and not new)
            field.disabled |= preregistered and name in PREREGISTERED
        self.arms = self._rows(_ArmForm, "arms", data, list(map(options_apart, initial["arms"])))
        self.asking = QuestionnaireForms(data, initial, locked)
        for form in (self.settings, *self.arms):
            for bound in form:
                # A locked value that was sent is refused by name, never dropped.
                bound.field.disabled &= bound.html_name not in form.data
                _keep_choice(bound)

    def _rows(
        self, kind: type[forms.Form], name: str, data: QueryDict | None, initial: list[Any]
    ) -> Any:
        rows = form_rows(kind, name, data, initial, self.locked)
        for field in (field for row in rows for field in row.fields.values()):
            field.disabled = self.locked
        return rows

    def groups(self) -> Iterator[tuple[str, list[forms.BoundField]]]:
        return (
            (title, [self.settings[n] for n in names.split()]) for title, names in _GROUPS.items()
        )

    def plan(self, **if_empty: str) -> StudyPlan:
        optional = (*_MAY_BE_EMPTY, *((*CODES, *_EMPTY_AT_FIRST) if self._new else ()))
        values = options_joined(self._values())
        values |= {name: values[name] or each for name, each in if_empty.items()}
        values["arms"] = [
            options_joined(arm, f"arms.{n}.") for n, arm in enumerate(values["arms"], 1)
        ]
        cleared = [name for name in values if values[name] == "" and name not in optional]
        mistakes = {name: "This is needed." for name in cleared if name in self.settings.data}
        if "quota" in mistakes:
            mistakes["quota"] = "This is needed. Write 0 for no limit."
        given = {name: each for name, each in values.items() if each != "" or name == "consent"}
        try:
            plan = parse_plan(given | self.asking.questionnaires_given())
        except Mistakes as found:
            raise Mistakes(found.by_field | mistakes) from found
        if mistakes:
            raise Mistakes(mistakes)
        return plan

    def edits(self) -> dict[str, Any]:
        """What was typed over the values that the form was drawn with."""
        drawn = StudyForm(None, self._initial, self._new, self.locked)._values()
        return {name: value for name, value in self._values().items() if value != drawn[name]}

    def _values(self) -> dict[str, Any]:
        rows = map(_typed, self._used("arms"))
        arms = [{key: each for key, each in row.items() if each} for row in rows]
        return _typed(self.settings) | {"arms": arms} | self.asking.values()

    def _used(self, name: str) -> list[forms.Form]:
        needed = ("name", *PART_SETTINGS)
        return [row for row in getattr(self, name) if any(map(_typed(row).get, needed))]

    def show(self, mistakes: Mistakes) -> str:
        """Put each beside its field, and list them all under the form's own labels."""
        lines = []
        for place, cause in mistakes.by_field.items():
            name, *rest = place.split(".")
            if own := self.asking.show(place, cause):
                label = own
            elif len(rest) > 1:
                row = self._used(name)[int(rest[0]) - 1]
                row.add_error(rest[1], cause)
                number = getattr(self, name).forms.index(row) + 1
                label = f"{row[rest[1]].label} of {name.removesuffix('s')} {number}"
            else:
                label = label_of(name)
                if name in self.settings.fields:
                    self.settings.add_error(name, cause)
            lines.append(f"{label}: {cause}")
        return "\n".join(lines)


def label_of(name: str) -> str:
    field = _SettingsForm.base_fields.get(name)
    return str(field.label) if field else name.capitalize()


def _typed(form: forms.Form) -> dict[str, Any]:
    """Each value as text or a tick, unchecked: checking it is the plan's job."""
    return {
        each.name: bool(each.value()) if each.widget_type == "checkbox" else _as_text(each.value())
        for each in form
    }


def _as_text(value: object) -> str:
    return "" if value is None else str(value).replace("\r\n", "\n").strip()


def _keep_choice(bound: forms.BoundField) -> None:
    """A list that lacked the present value, say a recogniser since removed, would send another."""
    widget = bound.field.widget
    if isinstance(widget, forms.Select) and (value := bound.initial):
        choices: list[Any] = list(widget.choices)
        widget.choices = choices if value in dict(choices) else [*choices, (value, value)]


def blank_plan() -> dict[str, Any]:
    """The defaults, with the codes left to be made up."""
    defaults = StudyPlan(name="new", platform="prolific").model_dump(mode="json")
    return as_new(defaults) | dict.fromkeys(_EMPTY_AT_FIRST, "")


def as_new(definition: dict[str, Any]) -> dict[str, Any]:
    cleared = ("name", "prolific_study", "prolific_reward", "screened_out_code", *CODES)
    return definition | dict.fromkeys(cleared, "")
