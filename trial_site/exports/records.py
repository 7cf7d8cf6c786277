"""A study's calls as plain records, a few at a time. `fields.toml` says what each field means.

Rows are read without models, which would take most of a large export's time. So their JSON
is still text, and with SQLite their times, which are in UTC, name no zone.
"""

import tomllib
from collections import Counter, defaultdict, namedtuple
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from operator import attrgetter
from pathlib import Path
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from orjson import loads

from dialogue.agents.speakable import MAX_REPLY_CHARACTERS
from trial_site.analysis.call_facts import (
    SPENDING,
    agent_version,
    got_no_answer,
    note_is_blank,
    spent,
    why_left_out,
)
from trial_site.analysis.main_comparison import stopped_short
from trial_site.calls.models import COUNTED_STAGES, Call, Score, Stage, Turn
from trial_site.exports.both_sides import NOT_RECORDED, both_sides_of, time_by_sound
from trial_site.exports.recordings import length_secs
from trial_site.exports.selection import Selection, status_of
from trial_site.scenarios.results import exported
from trial_site.store.database import stored_rows
from trial_site.studies.models import Learner, Participant, Study

FIELDS: dict[str, dict[str, list[str]]] = tomllib.loads(
    Path(__file__).with_name("fields.toml").read_text(encoding="utf-8")
)
Record = dict[str, Any]
_BATCH = 200
_CALL_FIELDS = (
    "id participant learner stage evaluation policy_calls behaviour_version started_at ended_at "
    "end_reason part_error turn_count objective_success spot_check timed_out greeting "
    "greeting_played task__goal task__steps verdict__created_at verdict__asked verdict__success "
    "verdict__probability rating__created_at rating__success rating__quality rating__answers "
    "late_answer__success late_answer__quality late_answer__answers update__reward "
    "update__version__created_at credited scorer note__entries typed_turns reply_secs cut_replies "
    "caller_spoke tokens_in tokens_out cost "
    "verdict__rating_chance verdict__predicted_rating agent_version"
)
_TURN_FIELDS = (
    "call_id number created_at typed redacted audio heard caller_acts transcription corrected_acts "
    "state action allowed probability q_mean q_deviation system_turn reply timings reply_played "
    "reply_cut unheard cut_short ran_to_limit voice_level room_level"
)
_StoredCall: Any = namedtuple("_StoredCall", _CALL_FIELDS)  # type: ignore[misc]
_StoredTurn: Any = namedtuple("_StoredTurn", _TURN_FIELDS)  # type: ignore[misc]


def call_records(
    study: Study, selection: Selection, progress: Callable[[float], None]
) -> Iterator[Record]:
    """Each turn's `file_name` is still its name in the storage."""
    studies, people = selection.studies(study), selection.participants(study)
    learners = Learner.objects.filter(arm__study__in=studies).select_related("arm").in_bulk()
    calls = Call.objects.filter(learner__in=learners).exclude(stage=Stage.OPEN)
    order = [pk for (pk,) in stored_rows(calls.order_by("ended_at", "pk").values_list("pk"))]
    numbers = Counter[tuple[int, bool]]()
    closed_early = {each.pk: stopped_short(each) > 0 for each in studies}
    with_spending = Call.objects.annotate(**{name: spent(name) for name in SPENDING})
    with_spending = with_spending.annotate(agent_version=agent_version())
    for start in range(0, len(order), _BATCH):
        keys, taken = order[start : start + _BATCH], {}
        batch = {call.id: call for call in _rows(with_spending, _StoredCall, "id", keys)}
        for call in map(batch.__getitem__, keys):
            counted, place = call.stage in COUNTED_STAGES, (call.learner, call.evaluation)
            numbers[place] += counted
            arm = learners[call.learner].arm.name
            if call.participant in people and selection.takes_call(
                call.stage, arm, call.started_at
            ):
                taken[call.id] = numbers[place] if counted else None
        turns = defaultdict(list)
        for turn in _rows(Turn.objects.all(), _StoredTurn, "call_id", list(taken)):
            turns[turn.call_id].append(turn)
        scores = _scores(list(taken))
        by_sound = both_sides_of([UUID(str(key)) for key in taken]) if study.plan.streams else {}
        in_scenarios = exported(study, [UUID(str(key)) for key in taken])
        for key, number in taken.items():
            call, own = batch[key], sorted(turns[key], key=attrgetter("number"))
            who = people[call.participant]
            record = _call(call, who, learners[call.learner], number, selection)
            record |= in_scenarios[UUID(str(key))]
            record |= {"scores": scores[key], "study_closed_early": closed_early[who.study_id]}
            record |= NOT_RECORDED | by_sound.get(UUID(record["call"]), {})
            if not selection.takes_voice(who):
                record["stereo_file"] = None
            record["turns"] = _turns(call, own, who, selection)
            if call.caller_spoke:
                time_by_sound(record)
            yield {name: record[name] for name in FIELDS["call"]}
        progress((start + len(keys)) / len(order))


def _rows(rows: QuerySet[Any], stored: Any, key: str, keys: list[object]) -> list[Any]:
    found = rows.filter(**{f"{key}__in": keys}).order_by().values_list(*stored._fields)
    return list(map(stored._make, stored_rows(found)))


def _scores(calls: list[Any]) -> dict[object, list[Record]]:
    found = Score.objects.filter(call__in=calls).order_by("pk")
    scores = defaultdict(list)
    for call, name, version, success in stored_rows(
        found.values_list("call", "scorer", "version", "success")
    ):
        scores[call].append({"scorer": f"{name}/{version}", "success": success})
    return scores


def _call(
    call: Any, participant: Participant, learner: Learner, number: int | None, selection: Selection
) -> Record:
    goal = loads(call.task__goal or "null") or {}
    blank = note_is_blank(call.scorer, call.note__entries)
    to_agent, excluded = "agent" in learner.arm.parts, bool(participant.excluded_for)
    return {
        "call": str(UUID(str(call.id))),
        "study": participant.study.slug,
        "participant": participant.pseudonym,
        "participant_status": status_of(participant),
        "participant_standing": vars(participant)["standing"],
        "bot": participant.is_bot or participant.study.is_rehearsal,
        "arm": learner.arm.name,
        "learner": learner.number,
        "evaluation": call.evaluation,
        "number": number,
        "left_out": why_left_out(number is not None, call.end_reason, excluded),
        "credited": call.credited,
        "policy_calls": call.policy_calls,
        "agent_version": call.agent_version,
        "behaviour_version": call.behaviour_version,
        "started_at": _time(call.started_at),
        "ended_at": _time(call.ended_at),
        "judged_at": _time(call.verdict__created_at),
        "rated_at": _time(call.rating__created_at),
        "learned_at": _time(call.update__version__created_at),
        "end_reason": call.end_reason,
        "part_error": call.part_error or None,
        "turn_count": call.turn_count,
        "typed_turns": call.typed_turns,
        "reply_secs": call.reply_secs,
        "reply_limit": MAX_REPLY_CHARACTERS if to_agent and not call.caller_spoke else None,
        "cut_replies": call.cut_replies,
        "got_no_answer": got_no_answer(call.end_reason, to_agent, call.turn_count, call.reply_secs),
        **{name: getattr(call, name) for name in SPENDING},
        "task": " ".join(loads(call.task__steps)),
        "task_constraints": [
            {"slot": slot, "value": value} for slot, value in goal.get("constraints", {}).items()
        ],
        "task_requests": goal.get("requests", []),
        "note": loads(call.note__entries or ("null" if blank is None else "{}")),
        "note_is_blank": blank,
        "objective_success": call.objective_success,
        "scorer": call.scorer or None,
        "rating": call.rating__success,
        "rating_is_unbiased": call.spot_check or learner.arm.always_asks,
        "rating_chance": call.verdict__rating_chance,
        "predicted_rating": call.verdict__predicted_rating,
        "quality": call.rating__quality,
        "answers": _answers(participant, loads(call.rating__answers or "{}"), selection),
        "late_rating": call.late_answer__success,
        "late_quality": call.late_answer__quality,
        "late_answers": _answers(participant, loads(call.late_answer__answers or "{}"), selection),
        "asked": call.verdict__asked,
        "spot_check": call.spot_check,
        "timed_out": call.timed_out,
        "verdict_success": call.verdict__success,
        "verdict_probability": call.verdict__probability,
        "reward": call.update__reward,
        "greeting": call.greeting,
        "greeting_played": call.greeting_played,
    }


def _time(moment: datetime | None) -> str | None:
    return moment.replace(tzinfo=UTC).isoformat(timespec="milliseconds") if moment else None


def _turns(call: Any, turns: Sequence[Any], who: Participant, selection: Selection) -> list[Record]:
    """Times are counted back from when each turn was stored, which is when its reply began."""
    # A reply is timed from the end of speech. The turn and its recording go on through the quiet.
    quiet_secs, last_reply = who.study.turn_settings["stop_secs"], 0.0
    played, with_voice, records = call.greeting_played, selection.takes_voice(who), []
    for turn in turns:
        timings = loads(turn.timings)
        reply = max(last_reply, (turn.created_at - call.started_at).total_seconds())
        wait = timings.get("reply", 0) - (0 if turn.typed else timings.get("quiet", quiet_secs))
        end = max(last_reply, reply - max(0, wait))
        start = max(last_reply, end - (length_secs(turn.audio) if turn.audio else 0))
        record = _turn(turn, timings, with_voice)
        record["start_secs"], record["end_secs"] = round(start, 3), round(end, 3)
        record["reply_start_secs"], record["interrupted"] = round(reply, 3), played is not None
        records.append(record)
        last_reply, played = reply, turn.reply_played
    return records


def _turn(turn: Any, timings: dict[str, float], with_voice: bool) -> Record:
    goals, heard = loads(turn.state).get("belief", {}).get("goals", {}), loads(turn.heard)
    return {
        "number": turn.number,
        "typed": turn.typed,
        "redacted": turn.redacted,
        "file_name": turn.audio if with_voice and turn.audio else None,
        "heard": None if turn.redacted else heard[0]["text"] if heard else "",
        "hypotheses": heard,
        "acts": loads(turn.caller_acts),
        "transcription": turn.transcription,
        "corrected_acts": turn.corrected_acts and loads(turn.corrected_acts),
        "belief": [
            {"slot": slot, "value": value, "probability": goals[slot][value]}
            for slot in sorted(goals)
            for value in sorted(goals[slot], key=goals[slot].get, reverse=True)
        ],
        "action": turn.action or None,
        "allowed_actions": loads(turn.allowed),
        "action_probability": turn.probability,
        "q_mean": turn.q_mean,
        "q_deviation": turn.q_deviation,
        "system_acts": loads(turn.system_turn)["acts"],
        "reply": turn.reply,
        "reply_secs": timings.get("reply"),
        "reply_cut": turn.reply_cut or None,
        "reply_played": turn.reply_played,
        "unheard": loads(turn.unheard),
        "cut_short": turn.cut_short,
        "ran_to_limit": turn.ran_to_limit,
        "voice_level": turn.voice_level,
        "room_level": turn.room_level,
    }


def _answers(
    participant: Participant, given: dict[str, str] | None, selection: Selection
) -> list[Record]:
    """Free text may identify its writer and cannot be redacted, so it is not for publication."""
    if not given:
        return []
    return [
        {"question": question.text, "answer": given[question.text]}
        for question in participant.study.plan.questions
        if question.text in given and (question.choices or not selection.for_publication)
    ]


def closing_answers(study: Study, selection: Selection, callers: set[str]) -> Iterator[Record]:
    """Of those whose calls are in the export, by their pseudonyms."""
    studies = {each.pk: each for each in selection.studies(study)}
    answered = Participant.objects.filter(study__in=studies, answers__isnull=False).order_by("pk")
    for participant in answered.only("study", "pseudonym", "answers").iterator(_BATCH):
        if participant.pseudonym in callers:
            participant.study = studies[participant.study_id]
            for answer in _answers(participant, participant.answers, selection):
                yield {"participant": participant.pseudonym} | answer
