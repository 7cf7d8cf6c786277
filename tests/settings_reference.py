"""docs/settings.md, from the declared settings. `python -m tests.settings_reference` writes it."""

from typing import Literal, get_args, get_origin

from tests.docs import DOCS
from trial_site.studies.plan import PRESETS
from trial_site.studies.plan_settings import (
    ARM_SETTINGS,
    GROUPS,
    INHERITED,
    SETTINGS,
    ArmPlan,
    StudyPlan,
)

PAGE = DOCS / "settings.md"
_OPENING = f"""\
<!-- Made from trial_site/studies/plan_settings.py by `python -m tests.settings_reference`. -->
# A study's settings

These are all that a [study file](study.toml) and the study form can say.
[A paid study](paid-study.md) shows them in use. To change one that is locked, clone the study.

A file may also name a `preset`, and its own settings then go over the preset's. There are
{", ".join(f"`{name}`" for name in PRESETS)}: see [presets](planning.md#defaults-and-presets) and
[language models](language-models.md). `reward` is another name for `method`.
"""


def reference():
    sections = [_OPENING]
    for group in GROUPS:
        guide = group.guide and f"[The guide]({group.guide}) explains these."
        own = {name: each for name, each in SETTINGS.items() if each.group is group}
        sections += [f"## {group.title}\n", _paragraph(group.note, guide), _table(StudyPlan, own)]
    inherited = ", ".join(f"`{name}`" for name in INHERITED)
    own = {name: each for name, each in ARM_SETTINGS.items() if name not in INHERITED}
    sections += [
        "## An arm's own settings\n",
        _paragraph(f"An arm may have its own {inherited}.", "It also has these."),
        _table(ArmPlan, own),
    ]
    return "\n".join(filter(None, sections))


def _paragraph(*sentences):
    return " ".join(filter(None, sentences)) + "\n" * any(sentences)


def _table(model, settings):
    lines = ["| Setting | On the form | Default | Meaning | Locks |", "|---|---|---|---|---|"]
    for name, each in settings.items():
        field = model.model_fields[name]
        meaning = f"{_values(field)} {each.meaning}".strip().removesuffix(".")
        cells = (f"`{name}`", each.label, each.usual or _default(field), meaning, each.lock.value)
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


def _values(field):
    if get_origin(field.annotation) is not Literal:
        return ""
    return " or ".join(f"`{each}`" for each in get_args(field.annotation)) + "."


def _default(field):
    if field.is_required():
        return "Needed"
    match field.default:
        case None | "" | ():
            return ""
        case bool(value):
            return f"`{str(value).lower()}`"
        case str(value):
            return f"`{value}`"
        case number:
            return f"{number:,}".removesuffix(".0")


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
