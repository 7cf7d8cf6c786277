"""An export's calls, played again through a tracker so that another policy can be asked."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from dialogue.acts import NAME, ActHypothesis, Action, Acts, TextHypothesis
from dialogue.domains.domain import Domain
from dialogue.errors import InputError, first_problem
from dialogue.pipeline.actions import all_actions
from dialogue.pipeline.full_acts import SystemTurn
from dialogue.pipeline.loop import Decision, Exchange, open_turn
from dialogue.pipeline.state import PastTurn, Situation, State, TrackerPart
from policy.off_line import LoggedChoices


class _Turn(BaseModel):
    hypotheses: tuple[TextHypothesis, ...]
    acts: tuple[ActHypothesis, ...]
    action: str
    allowed_actions: list[str] = []
    action_probability: Annotated[float, Field(ge=0, le=1)] | None = None
    system_acts: Acts


class _Call(BaseModel):
    participant: str
    number: int | None
    end_reason: str
    objective_success: bool | None
    turns: list[_Turn]


def read_choices(path: Path, domain: Domain, tracker: TrackerPart) -> list[LoggedChoices]:
    """The counted calls that have a task, and a probability for every choice."""
    file, calls = path / "calls.jsonl" if path.is_dir() else path, []
    if not file.is_file():
        raise InputError(f"{path} is not an export in the jsonl format.")
    with file.open("rb") as lines:
        for place, line in enumerate(filter(bytes.strip, lines), 1):
            try:
                call = _Call.model_validate_json(line)
            except ValidationError as error:
                raise InputError(f"{file}, call {place}: {first_problem(error)}") from error
            known = call.turns and all(t.action_probability and t.system_acts for t in call.turns)
            if known and call.number is not None and call.objective_success is not None:
                success = call.objective_success and call.end_reason != "arm_failure"
                exchanges = list(_replayed(call, domain, tracker))
                calls.append(LoggedChoices(exchanges, success, call.participant))
    if not calls:
        raise InputError(f"No counted call in {file} has both a task and `action_probability`.")
    return calls


def _replayed(call: _Call, domain: Domain, tracker: TrackerPart) -> Iterator[Exchange]:
    state, actions = State(), set(map(str, all_actions(domain)))
    history: tuple[PastTurn, ...] = ()
    for turn in call.turns:
        if not actions.issuperset(turn.allowed_actions):
            raise InputError(f"These calls are not of '{domain.name}'. Name theirs with --domain.")
        opened = open_turn(domain, tracker, state, turn.acts, history, turn.hypotheses)
        opened = opened._replace(allowed=tuple(map(Action.parse, turn.allowed_actions)))
        decision = Decision(Action.parse(turn.action), probability=turn.action_probability)
        exchange = opened.answered(decision, _with_row(turn.system_acts, opened.situation))
        yield exchange
        state, history = exchange.state, exchange.history


def _with_row(acts: Acts, situation: Situation) -> SystemTurn:
    """An export names what was offered. Of namesakes, it is taken to be one that fits."""
    if not (names := [act.value for act in acts if act.kind == "offer"]):
        return SystemTurn(acts)
    domain = situation.domain
    if not (rows := domain.matching({NAME: names[0]})):
        raise InputError(f"'{domain.name}' has no '{names[0]}'. Name the calls' own with --domain.")
    row = min(rows, key=lambda row: (row not in situation.matches, row != situation.current, row))
    return SystemTurn(acts, row)
