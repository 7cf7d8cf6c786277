"""A form's field for each declared setting, and one box for the options of all the parts."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, Literal, get_args, get_origin

import tomli_w
from django import forms
from django.http import QueryDict
from pydantic.fields import FieldInfo

from callroom.parts import catalogue
from callroom.parts.registry import Choice, names_of, registered
from callroom.parts.shipped import BROWSER_VOICE
from dialogue.errors import InputError
from trial_site.store.apart import READING_TEXT
from trial_site.store.documents import read_toml
from trial_site.studies.plan_settings import (
    ARM_SETTINGS,
    INHERITED,
    PART_SETTINGS,
    SETTINGS,
    ArmPlan,
    StudyPlan,
)
from trial_site.studies.setting import Lock, Setting

SPARE_ROWS = 3
_PARTS = PART_SETTINGS | {"world": "world"}
_THE_STUDYS = "The study's"


def forms_of_settings(new: bool) -> tuple[type[forms.Form], type[forms.Form]]:
    """For the study, and for an arm. Their lists hold what is installed now."""
    parts = {kind: _usable_names(kind) for kind in _PARTS.values()}
    of_study = {
        name: _field(field, SETTINGS[name], parts, SETTINGS[name].usual * may_be_empty(name, new))
        for name, field in StudyPlan.model_fields.items()
        # A list has rows of its own.
        if get_origin(field.annotation) is not tuple
    }
    of_arm = {}
    for name, field in ArmPlan.model_fields.items():
        setting, inherited = ARM_SETTINGS[name], name in INHERITED
        of_arm[name] = own = _field(
            field, setting, parts, _THE_STUDYS if inherited else setting.usual
        )
        own.initial, own.help_text = field.default, ""
    return _form(of_study), _form(of_arm)


def may_be_empty(name: str, new: bool) -> bool:
    """Any other setting that is cleared would become its default, which nobody chose."""
    field, setting = StudyPlan.model_fields[name], SETTINGS[name]
    return field.default in (None, "") or setting.clearable or (new and starts_empty(setting))


def starts_empty(setting: Setting) -> bool:
    return setting.starts_empty or bool(setting.worked_out)


def _form(fields: dict[str, forms.Field]) -> type[forms.Form]:
    hint = "For the parts, in TOML, a line each: policy.temperature = 0.5"
    options = text_field("Options", hint, forms.Textarea({"rows": 2}))
    return type("SettingsForm", (forms.Form,), fields | {"options": options})


def text_field(label: str, hint: str = "", widget: forms.Widget | None = None) -> forms.Field:
    """It checks nothing: that is the plan's job."""
    return forms.CharField(label=label, help_text=hint, required=False, widget=widget)


def _field(
    field: FieldInfo, setting: Setting, parts: Mapping[str, list[str]], if_empty: str
) -> forms.Field:
    label, hint = setting.label, setting.meaning.replace("`", "")
    if field.annotation is bool:
        return forms.BooleanField(label=label, help_text=hint, required=False)
    widget: forms.Widget
    if choices := _choices(field, setting, parts):
        widget = forms.Select(choices=[("", if_empty)] * bool(if_empty) + list(choices.items()))
    elif setting.lines > 1:
        widget = forms.Textarea({"rows": setting.lines})
    else:
        keys = "decimal" if _is_number(field.annotation) else False
        widget = forms.TextInput({"placeholder": if_empty or False, "inputmode": keys})
    return text_field(label, hint, widget)


def _is_number(annotation: object) -> bool:
    return annotation in (int, float, Decimal) or any(map(_is_number, get_args(annotation)))


def _choices(
    field: FieldInfo, setting: Setting, parts: Mapping[str, list[str]]
) -> Mapping[str, str]:
    listed = setting.choices() if callable(setting.choices) else setting.choices
    if isinstance(listed, Mapping):
        return listed
    if get_origin(field.annotation) is Literal:
        return {each: each.capitalize() for each in get_args(field.annotation)}
    return {each: each for each in listed or parts.get(setting.part, ())}


def _usable_names(kind: str) -> list[str]:
    """Without the shipped speech models that have not been fetched."""
    if kind not in ("recogniser", "voice"):
        return names_of(kind)
    has = catalogue.speech_models().has
    names = [name for name in names_of(kind) if has(name) or registered(kind, name).is_outside]
    return names + [BROWSER_VOICE] * (kind == "voice")


def form_rows(
    kind: type[forms.Form],
    name: str,
    data: QueryDict | None,
    initial: list[Any],
    locks: frozenset[Lock],
    most: int,
) -> Any:
    """Those that there are, and some empty ones."""
    limit, locked = most + SPARE_ROWS, SETTINGS[name].lock in locks
    formset = forms.formset_factory(
        kind, extra=0 if locked else SPARE_ROWS, max_num=limit, absolute_max=limit
    )
    # A locked form sends no rows.
    sent = data if any(key.startswith(f"{name}-") for key in data or ()) else None
    rows: Any = formset(sent, initial=initial, prefix=name, form_kwargs={"label_suffix": ""})
    for row in rows:
        lock(row, lambda _: locked)
    return rows


def lock(form: forms.Form, is_locked: Callable[[str], bool]) -> None:
    for bound in form:
        # A locked value that was sent is refused by name, never dropped.
        bound.field.disabled = is_locked(bound.name) and bound.html_name not in form.data


def typed(form: forms.Form) -> dict[str, Any]:
    """Each value as text or a tick, unchecked."""
    return {
        each.name: bool(each.value()) if each.widget_type == "checkbox" else as_text(each.value())
        for each in form
    }


def as_text(value: object) -> str:
    return "" if value is None else str(value).replace("\r\n", "\n").strip()


def options_apart(settings: dict[str, Any]) -> dict[str, Any]:
    choices = {name: Choice.of(settings[name]) for name in _PARTS if settings.get(name)}
    options = {name: each.options for name, each in choices.items() if each.options}
    text = tomli_w.dumps(options, multiline_strings=True).strip()
    return {"options": text} | settings | {name: each.name for name, each in choices.items()}


def options_of(values: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Each part that the box gives options to, with its name."""
    if not (text := values.get("options")):
        return {}
    found = {}
    for name, own in READING_TEXT.run("This", read_toml, "This", text).items():
        setting = "method" if name == "reward" else name
        if not (setting in _PARTS and values.get(setting) and isinstance(own, dict)):
            raise InputError(
                f"'{name[:40]}' is not a part that is chosen here. Write, say, policy.size = 2."
            )
        found[setting] = own | {"name": values[setting]}
    return found
