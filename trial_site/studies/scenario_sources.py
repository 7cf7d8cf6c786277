"""From the scenarios that a plan names to the study's own copy of them.

A plan then names that copy, as `cards.xlsx sha256:…`, so an edit or a clone needs no file.
"""

import re
from pathlib import PureWindowsPath
from typing import Any

from callroom.parts.registry import Choice
from callroom.parts.worlds import own_scenarios
from dialogue.errors import InputError
from dialogue.worlds.scenario_files import read_scenarios
from dialogue.worlds.scenarios import Scenarios
from trial_site.questionnaires.sources import Files
from trial_site.store.apart import Allowance
from trial_site.studies.components import Unavailable, parsed, pin
from trial_site.studies.plan_settings import StudyPlan

_READING = Allowance(secs=20, megabytes=500, at_once=1)
_KEPT = re.compile(r"(.*) sha256:([0-9a-f]{64})")
_MOST_CALLS = 200


def keep_file(path: str, content: bytes) -> str:
    name = PureWindowsPath(path).name
    return _keep(name, _READING.run(name, read_scenarios, path, content))


def _keep(name: str, scenarios: Scenarios) -> str:
    return f"{name[-100:]} sha256:{pin(scenarios.to_bytes())}"


def name_and_digest(kept: str) -> tuple[str, str]:
    if not (found := _KEPT.fullmatch(kept)):
        raise InputError(f"Send {kept} together with the study file.")
    return found[1], found[2]


def kept_scenarios(kept: str) -> Scenarios:
    name, digest = name_and_digest(kept)
    try:
        return parsed(digest, Scenarios.from_bytes)
    except Unavailable as error:
        raise InputError(f"This site has no copy of {name}. Give the file itself.") from error


def with_scenarios(
    given: dict[str, Any], files: Files, mistakes: dict[str, str], is_new: bool
) -> dict[str, Any]:
    """With what follows from a world or scenarios, if it has either."""
    world, named = given.get("world"), given.get("scenarios")
    if not (world or named):
        return given
    if given.get("domain"):
        mistakes["domain"] = "A world or scenarios take the place of a domain. Leave it out."
    given = given | {"domain": ""}
    if not (isinstance(named or "", str) and isinstance(world or "", str | dict)):
        return given
    try:
        if not named:
            named = _keep(Choice.of(world or "").name, own_scenarios(Choice.of(world or "")))
        elif not _KEPT.fullmatch(named):
            named = keep_file(named, files(named))
        elif not is_new and given.get("calls_per_worker") not in (None, 0, "0"):
            return given
        count = len(kept_scenarios(named))
    except InputError as error:
        mistakes["scenarios" if given.get("scenarios") else "world"] = str(error)
        return given
    # Nobody meets a scenario twice, so the work ends when they run out.
    usual = StudyPlan.model_fields["calls_per_worker"].default
    most = {None: usual, 0: _MOST_CALLS, "0": _MOST_CALLS}
    if isinstance(calls := given.get("calls_per_worker"), int | str | None) and calls in most:
        given["calls_per_worker"] = min(count, most[calls])
    return given | {"scenarios": named}
