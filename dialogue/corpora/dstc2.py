"""Reading calls in DSTC2's layout: a folder for each, with `log.json` and perhaps `label.json`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import (
    AliasGenerator,
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    JsonValue,
    StrictBool,
    ValidationError,
)

from dialogue.acts import Act, ActHypothesis, Acts, TextHypothesis
from dialogue.errors import InputError, first_problem

_MAX_BYTES = 20_000_000


class _Part(BaseModel):
    model_config = ConfigDict(
        alias_generator=AliasGenerator(lambda name: name.replace("_", "-")),
        coerce_numbers_to_str=True,
    )


class _Act(_Part):
    act: str
    slots: list[tuple[str, str | None]] = []


class _Text(_Part):
    asr_hyp: str
    score: FiniteFloat = 0.0


class _Meaning(_Part):
    slu_hyp: list[_Act]
    score: Annotated[float, Field(ge=0, le=1.001)]


class _Live(_Part):
    asr_hyps: list[_Text] = []
    slu_hyps: list[_Meaning] = []


# Other systems may put anything here.
_Secs = Annotated[FiniteFloat | JsonValue, Field(union_mode="left_to_right")]


class _Input(_Part):
    live: _Live
    end_time: _Secs = None


class _Output(_Part):
    dialog_acts: list[_Act] = []
    transcript: str = ""
    start_time: _Secs = None
    aborted: JsonValue = None


class _LoggedTurn(_Part):
    output: _Output
    input: _Input


class _SystemSpecific(BaseModel):
    # In Callroom's exports, where many calls may start within one second.
    started_at: str = ""


class _Log(_Part):
    session_id: str
    session_date: str = ""
    session_time: str = ""
    # Other systems may put anything here.
    system_specific: Annotated[_SystemSpecific | JsonValue, Field(union_mode="left_to_right")] = (
        None
    )
    turns: list[_LoggedTurn]


class _Semantics(_Part):
    acts: Annotated[list[_Act], Field(alias="json", alias_priority=2)]


class _LabelledTurn(_Part):
    goal_labels: dict[str, str]
    semantics: _Semantics | None = None
    # Callroom's exports say "decoder" where nobody has checked a turn.
    label_source: str = ""


class _Label(_Part):
    caller_id: str = ""
    turns: list[_LabelledTurn]


class _Feedback(_Part):
    success: StrictBool | None = None


class _TaskInformation(_Part):
    feedback: _Feedback = _Feedback()


class _Rated(_Part):
    caller_id: str = ""
    task_information: _TaskInformation = _TaskInformation()


@dataclass(frozen=True)
class LoggedTurn:
    system_acts: Acts
    heard: tuple[TextHypothesis, ...]
    # By the decoder of the system that took the call.
    understood: tuple[ActHypothesis, ...]
    # The system's words, before the caller's.
    prompt: str = ""
    was_interrupted: bool = False
    # From the start of the system's words to the end of the caller's; or 0 if that is not logged.
    secs: float = 0.0


@dataclass(frozen=True)
class LoggedCall:
    session_id: str
    # As logged, in a form that sorts by time; or blank.
    started: str
    turns: tuple[LoggedTurn, ...]


@dataclass(frozen=True)
class TurnLabel:
    goal: dict[str, str]
    # None in a corpus that labels only goals.
    acts: Acts | None


@dataclass(frozen=True)
class LabelledCall:
    log: LoggedCall
    caller: str
    labels: tuple[TurnLabel, ...]


def call_folders(corpus: Path) -> list[Path]:
    if not corpus.is_dir():
        raise InputError(f"{corpus} is not a folder. A corpus must be unpacked first.")
    if folders := sorted(path.parent for path in corpus.rglob("log.json")):
        return folders
    raise InputError(f"There is no log.json anywhere under {corpus}.")


def read_log(folder: Path) -> LoggedCall:
    log = _read(folder / "log.json", _Log)
    turns = (
        LoggedTurn(
            _acts(turn.output.dialog_acts),
            _hypotheses(turn.input.live.asr_hyps),
            tuple(
                ActHypothesis(_acts(each.slu_hyp), each.score)
                for each in sorted(turn.input.live.slu_hyps, key=lambda each: -each.score)
            ),
            turn.output.transcript,
            turn.output.aborted is True,
            _secs_between(turn.output.start_time, turn.input.end_time),
        )
        for turn in log.turns
    )
    exact = (
        log.system_specific.started_at if isinstance(log.system_specific, _SystemSpecific) else ""
    )
    started = exact.replace("T", " ") or f"{log.session_date} {log.session_time}"
    return LoggedCall(log.session_id, started, tuple(turns))


def _secs_between(start: object, end: object) -> float:
    secs = end - start if isinstance(start, float) and isinstance(end, float) else 0.0
    return secs if math.isfinite(secs) else 0.0


def read_labelled(folder: Path) -> LabelledCall:
    log, label = read_log(folder), _read(folder / "label.json", _Label)
    if len(log.turns) != len(label.turns):
        raise InputError(
            f"{folder}: log.json has {len(log.turns)} turns and label.json has {len(label.turns)}."
        )
    labels = tuple(
        TurnLabel(turn.goal_labels, _acts(turn.semantics.acts) if turn.semantics else None)
        for turn in takewhile(lambda turn: turn.label_source != "decoder", label.turns)
    )
    log = replace(log, turns=log.turns[: len(labels)])
    return LabelledCall(log, label.caller_id or log.session_id, labels)


def read_rating(folder: Path) -> tuple[str, bool | None]:
    """The caller and their rating, and nothing else of the labels."""
    rated = _read(folder / "label.json", _Rated)
    return rated.caller_id, rated.task_information.feedback.success


_Model = TypeVar("_Model", bound=_Part)


def _read(path: Path, model: type[_Model]) -> _Model:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"{path} is larger than {_MAX_BYTES // 1_000_000} MB.")
        return model.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from error
    except (OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def _acts(logged: Sequence[_Act]) -> Acts:
    acts = []
    for each in logged:
        if each.act == "request":
            acts += [Act("request", slot or "") for _, slot in each.slots]
        else:
            pairs = each.slots or [("", "")]
            acts += [Act(each.act, slot, value or "") for slot, value in pairs]
    return tuple(acts)


def _hypotheses(logged: Sequence[_Text]) -> tuple[TextHypothesis, ...]:
    """Scores are log probabilities."""
    ranked = sorted(logged, key=lambda each: -each.score)
    weights = [math.exp(each.score - ranked[0].score) for each in ranked]
    return tuple(
        TextHypothesis(each.asr_hyp, weight / sum(weights))
        for each, weight in zip(ranked, weights, strict=True)
    )
