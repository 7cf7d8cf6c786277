"""The study form. It only gathers a plan: `plan.parse_plan` says what is wrong with one."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.http import QueryDict

from dialogue.errors import InputError
from reward.arms import DEFAULT_ARM
from trial_site.design import setting_fields
from trial_site.design.questionnaire_forms import QuestionnaireForms
from trial_site.design.setting_fields import as_text, options_apart, typed
from trial_site.studies.outcomes import main_choices
from trial_site.studies.plan import Mistakes, parse_plan
from trial_site.studies.plan_settings import (
    ARMS,
    GROUPS,
    INHERITED,
    MAX_ARMS,
    PART_SETTINGS,
    QUESTIONS,
    SETTINGS,
    ArmPlan,
    StudyPlan,
)
from trial_site.studies.setting import Group, Lock

_Values = dict[str, Any]
# An arm has one of these, or else it is the study's own system.
_NAMING = ("name", *PART_SETTINGS)
# Once these are cleared, no default takes their place.
_STAY_EMPTY = {name for name, each in SETTINGS.items() if each.clearable and not each.worked_out}


class StudyForm:
    def __init__(
        self,
        data: QueryDict | None,
        initial: _Values,
        stored: StudyPlan | None = None,
        locks: frozenset[Lock] = frozenset(),
    ) -> None:
        """`stored` is the plan that it edits, if it is not for a new study."""
        self._initial, self._stored, self._locks = initial, stored, locks
        self.locked, self.is_agreed = Lock.CALL in locks, Lock.CONSENT in locks
        of_study, of_arm = setting_fields.forms_of_settings(new=not stored)
        self.settings = of_study(data, initial=options_apart(initial), label_suffix="")
        setting_fields.lock(self.settings, lambda name: lock_of(name) in locks)
        arms = list(map(options_apart, initial["arms"]))
        self.arms = setting_fields.form_rows(of_arm, "arms", data, arms, locks, MAX_ARMS)
        self.asking = QuestionnaireForms(data, initial, locks)

    def groups(self) -> Iterator[tuple[Group, str, list[forms.BoundField]]]:
        """Each with the rows that go in it, if any, and its fields."""
        outcomes = main_choices() | self.asking.scores()
        self.settings.fields["main_outcome"].widget = forms.Select(choices=list(outcomes.items()))
        for form in (self.settings, *self.arms):
            for bound in form:
                _keep_choice(bound)
        for group in GROUPS:
            fields = [each for each in self.settings if _group_of(each.name) is group]
            yield group, {ARMS: "arms", QUESTIONS: "questions"}.get(group, ""), fields

    def plan(self, **if_empty: str) -> StudyPlan:
        values, unread = self._values(), {}
        values |= {name: values[name] or each for name, each in if_empty.items()}
        cleared = [name for name in SETTINGS if values[name] == "" and name in self.settings.data]
        for name in cleared:
            if not setting_fields.may_be_empty(name, new=not self._stored):
                unread[name] = "This is needed." + " Write 0 for no limit." * (name == "quota")
        given = _with_options(values, "", unread)
        if values["world"] or values["scenarios"]:
            # Its list cannot be left empty.
            given["domain"] = ""
        given["arms"] = [
            self._arm(row, given["method"] or DEFAULT_ARM, f"arms.{number}.", unread)
            for number, row in enumerate(self._used_arms(), start=1)
        ]
        given["questionnaires"] = self.asking.questionnaires_given(unread)
        given = {name: each for name, each in given.items() if each != "" or name in _STAY_EMPTY}
        plan = parse_plan(given, unread=unread, stored=self._stored)
        edited = self.edits().keys() & self.settings.data.keys()
        if ignored := [name for name in INHERITED if name in edited and _ignored(plan, name)]:
            cause = (
                "This would change nothing, since every arm has its own. Change it in their rows."
            )
            raise Mistakes(dict.fromkeys(ignored, cause), plan)
        return plan

    def _arm(self, row: forms.Form, method: object, place: str, unread: dict[str, str]) -> _Values:
        arm = _filled(row)
        if not _is_named(arm):
            if row is not self.arms[0]:
                unread[f"{place}name"] = "Give this arm a name or a part, or empty its row."
            arm["method"] = method
        return _with_options(arm, place, unread)

    def edits(self) -> _Values:
        """What was typed over the values that the form was drawn with."""
        drawn = self._with(None)._values()
        return {name: value for name, value in self._values().items() if value != drawn[name]}

    def changed_to(self, before: StudyPlan, after: StudyPlan) -> "StudyForm":
        """As if the numbers that differ between its plan and another had been typed."""
        data = self.settings.data.copy()  # type: ignore[attr-defined]
        arms = zip(self._used_arms(), before.arms, after.arms, strict=True)
        for form, old, new in ((self.settings, before, after), *arms):
            for name, value in new:
                if name in form.fields and value != getattr(old, name):
                    data[form.add_prefix(name)] = as_text(value)
        return self._with(data)

    def _with(self, data: QueryDict | None) -> "StudyForm":
        return StudyForm(data, self._initial, self._stored, self._locks)

    def _values(self) -> _Values:
        arms = list(map(_filled, self._used_arms()))
        return typed(self.settings) | {"arms": arms} | self.asking.values()

    def _used_arms(self) -> list[forms.Form]:
        """An arm goes with its name and its parts. A new row is never dropped in silence."""
        drawn, used = self._initial["arms"], []
        for place, row in enumerate(self.arms):
            was_named = place < len(drawn) and _is_named(drawn[place])
            if _is_named(_filled(row)) or (not was_named and (place == 0 or _filled(row))):
                used.append(row)
        return used or self.arms.forms[:1]

    def show(self, mistakes: Mistakes) -> str:
        """Put each beside its field, and list them all under the form's own labels."""
        return "\n".join(
            f"{self._shown(place, cause)}: {cause}" for place, cause in mistakes.by_field.items()
        )

    def _shown(self, place: str, cause: str) -> str:
        name, *rest = place.split(".")
        if name == "arms" and len(rest) > 1:
            row = self._used_arms()[int(rest[0]) - 1]
            row.add_error(rest[1], cause)
            return f"{row[rest[1]].label} of arm {self.arms.forms.index(row) + 1}"
        if name in ("questions", "questionnaires") and rest:
            return self.asking.show(name, int(rest[0]), rest[1:], cause)
        if name in self.settings.fields:
            self.settings.add_error(name, cause)
        return label_of(name)


def label_of(name: str) -> str:
    return SETTINGS[name].label if name in SETTINGS else name.capitalize()


def lock_of(name: str) -> Lock:
    """The box of options goes with the parts, here and below."""
    return SETTINGS.get(name, SETTINGS["policy"]).lock


def _group_of(name: str) -> Group:
    return SETTINGS.get(name, SETTINGS["policy"]).group


def _filled(row: forms.Form) -> _Values:
    return {
        name: each for name, each in typed(row).items() if each and each != row.fields[name].initial
    }


def _is_named(arm: _Values) -> bool:
    return any(map(arm.get, _NAMING))


def _with_options(values: _Values, place: str, unread: dict[str, str]) -> _Values:
    joined = {name: each for name, each in values.items() if name != "options"}
    try:
        return joined | setting_fields.options_of(values)
    except InputError as error:
        unread[f"{place}options"] = str(error)
        return joined


def _ignored(plan: StudyPlan, name: str) -> bool:
    return all(getattr(arm, name) not in (None, getattr(plan, name)) for arm in plan.arms)


def _keep_choice(bound: forms.BoundField) -> None:
    """A list that lacked the present value, say a recogniser since removed, would send another."""
    widget = bound.field.widget
    if isinstance(widget, forms.Select) and (value := bound.value()):
        choices: list[Any] = list(widget.choices)
        widget.choices = choices if value in dict(choices) else [*choices, (value, value)]


def as_drawn(plan: StudyPlan) -> _Values:
    """What follows from other settings is left empty, so that it follows them when they change."""
    values = plan.model_dump(mode="json")
    for name, setting in SETTINGS.items():
        if setting.clearable and setting.worked_out and values[name] == setting.worked_out(plan):
            values[name] = ""
    if plan.arms[0] == ArmPlan(method=plan.method):
        values["arms"][0] = {}
    return values


def blank_plan() -> _Values:
    defaults = as_new(StudyPlan(name="new", platform="prolific"))
    empty = (name for name, each in SETTINGS.items() if setting_fields.starts_empty(each))
    return defaults | dict.fromkeys(empty, "") | {"arms": defaults["arms"]}


def as_new(plan: StudyPlan) -> _Values:
    return as_drawn(plan) | {name: "" for name, each in SETTINGS.items() if each.uncloned}
