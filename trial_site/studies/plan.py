"""From a study file or the form to a checked plan, or to all of its mistakes at once."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from callroom.parts.catalogue import language_files_by_code
from callroom.parts.registry import names_of
from dialogue.errors import InputError, cause_of
from dialogue.languages.language import ENGLISH
from reward.arms import ARMS
from trial_site.questionnaires import limits, sources
from trial_site.questionnaires.definition import MAX_QUESTIONNAIRES
from trial_site.store.apart import READING_TEXT
from trial_site.store.documents import read_toml
from trial_site.studies.consent import usual_texts
from trial_site.studies.plan_rules import RULES, Rule
from trial_site.studies.plan_settings import PATTERNS, SETTINGS, StudyPlan
from trial_site.studies.scenario_sources import with_scenarios
from trial_site.studies.setting import Lock
from trial_site.web.translation import in_language

_PRESETS = Path(__file__).with_name("presets")
PRESETS = tuple(sorted(path.stem for path in _PRESETS.glob("*.toml")))
MAX_FILE_BYTES = 100_000
_MOST_MISTAKES = 40
CODES = ("completion_code", "no_consent_code", "unusable_device_code")
UNLOCKED, PREREGISTERED, AGREED = (
    tuple(name for name, each in SETTINGS.items() if each.lock is lock)
    for lock in (Lock.NEVER, Lock.OPENING, Lock.CONSENT)
)
PRIVATE = {name for name, each in SETTINGS.items() if each.private}


class Mistakes(InputError):
    """What is wrong with a plan, by field. A place in a list counts from 1: `arms.2.quota`."""

    def __init__(self, by_field: Mapping[str, str], rest: StudyPlan | None = None) -> None:
        self.by_field = dict(islice(by_field.items(), _MOST_MISTAKES))
        # What could be read of the plan, for `broken_rules` to check further.
        self.rest = rest
        lines = [f"{field}: {cause}" for field, cause in self.by_field.items()]
        more = len(by_field) - len(lines)
        super().__init__("\n".join(lines + [f"And {more:,} more."] * bool(more)))


class _InDoubt(Exception):
    pass


class _PartOfPlan(StudyPlan):
    """It lacks the settings that could not be read. A rule stops when it asks for one."""

    def __getattr__(self, name: str) -> Any:
        raise _InDoubt(name) if name in SETTINGS else AttributeError(name)


def preset(name: str) -> dict[str, Any]:
    if name not in PRESETS:
        raise Mistakes({"preset": f"There is none called '{name}', only {', '.join(PRESETS)}."})
    return tomllib.loads((_PRESETS / f"{name}.toml").read_text(encoding="utf-8"))


def read_plan(
    content: bytes, files: sources.Files = sources.no_files, **if_left_out: str
) -> StudyPlan:
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"A study file may hold {MAX_FILE_BYTES // 1000} kB.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeError as error:
        raise InputError(f"This is not a TOML file in UTF-8: {error}") from error
    given = READING_TEXT.run("The study file", read_toml, "The study file", text)
    usual = preset(str(given.pop("preset"))) if "preset" in given else {}
    if "arms" in given:
        # The preset's comparison names arms that are gone.
        usual = {name: each for name, each in usual.items() if name not in ("baseline", "main_arm")}
    if given.get("world") or given.get("scenarios"):
        # A preset's title and table are about its own domain.
        usual = {name: each for name, each in usual.items() if name not in ("title", "domain")}
    return parse_plan(if_left_out | usual | given, files)


def parse_plan(
    given: dict[str, Any],
    files: sources.Files = sources.no_files,
    unread: Mapping[str, str] | None = None,
    stored: StudyPlan | None = None,
) -> StudyPlan:
    """`unread` says what the caller could not read. An edit may keep what `stored` breaks."""
    mistakes = dict(unread or {})
    given = _with_questionnaires(given, files, mistakes)
    given = with_scenarios(given, files, mistakes, is_new=not stored)
    if isinstance(arms := given.get("arms"), list | tuple):
        given |= {"arms": _named_arms(arms)}
    try:
        plan = StudyPlan.model_validate(given)
    except ValidationError as error:
        mistakes = _by_place(error) | mistakes
    if mistakes:
        plan = _without({_setting_at(place) for place in mistakes}, given)
    plan = _worked_out(plan, given)
    if "language" in vars(plan):
        plan = _with_usual_texts(plan)
    kept = broken_rules(stored, RULES).items() if stored else ()
    broken = dict(each for each in broken_rules(plan, RULES).items() if each not in kept)
    if mistakes or broken:
        raise Mistakes(mistakes | broken | mistakes, plan)
    return plan


def broken_rules(plan: StudyPlan, rules: Iterable[Rule]) -> dict[str, str]:
    found: dict[str, str] = {}
    for rule in rules:
        with suppress(_InDoubt):
            for place, cause in rule(plan):
                found.setdefault(place, cause)
    return found


def _with_questionnaires(
    given: dict[str, Any], files: sources.Files, mistakes: dict[str, str]
) -> dict[str, Any]:
    """With every word of those that it only names."""
    if not isinstance(listed := given.get("questionnaires"), list):
        return dict(given)
    if len(listed) > MAX_QUESTIONNAIRES:
        mistakes["questionnaires"] = f"Give at most {MAX_QUESTIONNAIRES}."
        listed = []
    found = []
    for number, each in enumerate(listed, start=1):
        try:
            found.append(sources.written_out(each, files) if isinstance(each, dict) else each)
        except InputError as error:
            mistakes[f"questionnaires.{number}"] = str(error)
            found.append(None)
    if limits.size_of(found) > limits.MAX_UNCHECKED_BYTES:
        mistakes["questionnaires"], found = limits.TOO_MUCH, []
    return given | {"questionnaires": found}


def _named_arms(arms: Iterable[Any]) -> list[Any]:
    named = {each.lower() for each in arms if isinstance(each, str)}.difference(ARMS)
    policies = named and named.intersection(names_of("policy"))
    return [
        {"policy" if each.lower() in policies else "method": each}
        if isinstance(each, str)
        else each
        for each in arms
    ]


def _by_place(error: ValidationError) -> dict[str, str]:
    found = dict(map(_named, error.errors()[: 10 * _MOST_MISTAKES]))
    # A list whose only entry is wrong is also reported as empty.
    lists = {place for place in found if any(each.startswith(f"{place}.") for each in found)}
    return {place: cause for place, cause in found.items() if place not in lists}


def _named(problem: Any) -> tuple[str, str]:
    parts = (str(part + 1 if isinstance(part, int) else part[:60]) for part in problem["loc"])
    place = ".".join(parts)
    if problem["type"] == "string_pattern_mismatch":
        return place, PATTERNS.get(problem["ctx"]["pattern"], cause_of(problem))
    if problem["type"] == "extra_forbidden" and len(problem["loc"]) == 1:
        meant = _setting_at(place)
        return place, cause_of(problem) + f" Did you mean {meant}?" * (meant not in ("", place))
    return place, cause_of(problem)


def _setting_at(place: str) -> str:
    """Or the one that was probably meant."""
    name = place.partition(".")[0]
    close = difflib.get_close_matches(name, SETTINGS, n=1)
    return "method" if name == "reward" else "".join(close)


def _without(doubted: set[str], given: dict[str, Any]) -> StudyPlan:
    """With the settings that are sound, so that one mistake hides no other."""
    sound = {name: given[name] for name in given.keys() & SETTINGS.keys() - doubted}
    if "reward" in given and "method" not in doubted:
        sound["method"] = given["reward"]
    try:
        plan = _PartOfPlan.model_validate({"name": "unnamed"} | sound)
    except ValidationError as error:
        # There were too many mistakes to list.
        return _without(doubted | set(map(_setting_at, _by_place(error))), given)
    for name in doubted.intersection(SETTINGS):
        del vars(plan)[name]
    return plan


def _with_usual_texts(plan: StudyPlan) -> StudyPlan:
    """Those that nobody has changed follow the language, even in a clone."""
    translated = {}
    with in_language(plan.language):
        wanted = usual_texts()
    for code in {ENGLISH.code, *language_files_by_code()} - {plan.language}:
        with in_language(code):
            usual = usual_texts()
        for name in usual.keys() & vars(plan).keys():
            if getattr(plan, name).split() == usual[name].split():
                translated[name] = wanted[name]
    return plan.model_copy(update=translated)


def _worked_out(plan: StudyPlan, given: dict[str, Any]) -> StudyPlan:
    for name, setting in SETTINGS.items():
        if setting.worked_out and given.get(name) is None and name in vars(plan):
            try:
                plan = plan.model_copy(update={name: setting.worked_out(plan)})
            except _InDoubt:
                del vars(plan)[name]
    # An agent that speaks for itself gives no text, and workers must not tell the arms apart.
    is_streamed = vars(plan).get("recording") == "continuous"
    return plan.model_copy(update={"show_replies": False}) if is_streamed else plan
