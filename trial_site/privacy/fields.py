"""Every field that holds personal data. Each erasure, and a worker's download, follows this list.

To add one, name it here with its kind. A test fails for a field that is neither here nor among its
harmless ones. A field or a table that only an earlier release has stays listed, for old backups.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

REDACTED = "(redacted)"


class Kind(Enum):
    """What erases a field. A withdrawal erases all but the first two."""

    # The record of consent and pay. Nothing erases it.
    RECORD = auto()
    # Erased on time.
    PLATFORM_ID = auto()
    # Only a withdrawal erases it.
    PRIVATE = auto()
    # The name of a file in its call's audio folder. Erased on time, and with a redacted turn.
    RECORDING = auto()
    # The caller's words in a turn. Erased with that turn.
    SAID = auto()
    # Words that may repeat a turn. The admin who redacts it sees them, and chooses which go.
    PASSAGE = auto()
    # Acts and beliefs. A redacted turn's figures go from them, and the domain's own values stay.
    UNDERSTOOD = auto()
    # It may quote any turn, and no result rests on it. Erased with any turn of its call.
    BY_PRODUCT = auto()


OUTLAST_WITHDRAWAL = (Kind.RECORD, Kind.PLATFORM_ID)


@dataclass(frozen=True)
class Personal:
    kind: Kind
    # Its key in the worker's download, where a dot nests. Without one, it is left out.
    key: str = ""
    # From its row, what the download has in place of the stored value.
    read: Callable[[Any], object] | None = None
    # What an erasure leaves, where that is not the field's default.
    blank: object = None


@dataclass(frozen=True)
class Table:
    # In the database, since a model's class may have had another name in an earlier release.
    name: str
    fields: Mapping[str, Personal]
    # The lookups from a row to its participant, its call and its turn's number.
    owner: str = "call__participant"
    call: str = ""
    turn: str = ""
    # The lookup to when a row's recording was made.
    made_at: str = "created_at"
    # What the page of a redaction calls its passages.
    title: str = ""
    # Its key in the download, inside its call if it has one; and which rows are there.
    key: str = ""
    shown_if: Mapping[str, object] = field(default_factory=dict)

    @property
    def outlasts_withdrawal(self) -> bool:
        """If not, its rows are deleted."""
        return any(each.kind in OUTLAST_WITHDRAWAL for each in self.fields.values())


def _alike(kind: Kind, names: str, shown: bool = True) -> dict[str, Personal]:
    return {name: Personal(kind, name if shown else "") for name in names.split()}


def _with_questions(answered: Any) -> list[tuple[str, object]]:
    asked = {each.name: each for each in answered.participant.study.plan.questionnaires}
    texts = [each.text for each in asked[answered.questionnaire].items]
    return list(zip(texts, answered.answers, strict=True))


_ANSWER = _alike(Kind.PRIVATE, "success quality answers")

PARTICIPANTS = Table(
    "studies_participant",
    {
        **_alike(Kind.PLATFORM_ID, "platform_id submission_id"),
        **_alike(Kind.RECORD, "pseudonym joined_at last_seen_at withdrawn_at"),
        "outcome": Personal(Kind.RECORD, "outcome", lambda row: row.get_outcome_display()),
        "accepted_at": Personal(Kind.RECORD, "consent.given_at"),
        "consent_text": Personal(Kind.RECORD, "consent.text"),
        "promises_in_english": Personal(Kind.RECORD),
        "voice_may_be_published": Personal(Kind.PRIVATE, "consent.voice_may_be_published"),
        "agreed_pay": Personal(Kind.RECORD, "pay.agreed"),
        "agreed_minutes": Personal(Kind.RECORD, "pay.agreed_minutes"),
        "credited_calls": Personal(Kind.RECORD, "pay.calls"),
        "active_secs": Personal(Kind.RECORD, "pay.worked_secs", lambda row: round(row.active_secs)),
        "waited_secs": Personal(Kind.RECORD, "pay.waited_secs", lambda row: round(row.waited_secs)),
        "pay_refused_for": Personal(Kind.RECORD, "pay.refused_for"),
        "submission_state": Personal(Kind.RECORD, "pay.submission_state"),
        "return_requested": Personal(Kind.RECORD, "pay.return_requested"),
        "other_bonuses": Personal(Kind.RECORD, "pay.other_bonuses"),
        "unexplained_bonuses": Personal(Kind.RECORD, "pay.unexplained_bonuses"),
        **_alike(Kind.PRIVATE, "answers voice_level room_level"),
        # To know of it would change how a worker goes on.
        "excluded_for": Personal(Kind.PRIVATE),
    },
    owner="pk",
)
CALLS = Table(
    "calls_call",
    {
        **_alike(Kind.PRIVATE, "started_at ended_at greeting"),
        "task": Personal(Kind.PRIVATE, "task", lambda call: call.task.steps),
        **_alike(Kind.BY_PRODUCT, "last_error part_error_detail", shown=False),
    },
    owner="participant",
    call="pk",
    key="calls",
)
TURNS = Table(
    "calls_turn",
    {
        "created_at": Personal(Kind.PRIVATE, "at"),
        **_alike(Kind.PRIVATE, "typed voice_level room_level"),
        "audio": Personal(Kind.RECORDING, "recording"),
        "heard": Personal(Kind.SAID, "heard", lambda turn: turn.said, blank=[]),
        "transcription": Personal(Kind.SAID, "transcription"),
        "corrected_acts": Personal(Kind.SAID),
        "reply": Personal(Kind.PASSAGE, "reply", blank=REDACTED),
        "speech": Personal(Kind.PASSAGE, blank=REDACTED),
        # These would tell a worker which arm they had.
        **_alike(Kind.UNDERSTOOD, "caller_acts system_turn state", shown=False),
        **_alike(Kind.PRIVATE, "policy_features reward_features", shown=False),
    },
    call="call",
    turn="number",
    title="The reply",
    key="turns",
)

# Each comes after the tables that it refers to.
TABLES = (
    PARTICIPANTS,
    Table(
        "studies_payment",
        _alike(Kind.RECORD, "kind amount marked_at"),
        owner="participant",
        key="pay.payments",
        shown_if={"undone_at": None},
    ),
    Table(
        "studies_problemreport",
        _alike(Kind.PRIVATE, "created_at text"),
        owner="participant",
        key="reports",
    ),
    Table("studies_task", _alike(Kind.PRIVATE, "goal steps", shown=False), owner="participant"),
    CALLS,
    TURNS,
    Table("calls_transcript", {"text": Personal(Kind.BY_PRODUCT)}, call="call"),
    Table(
        "recordings_recording",
        {
            "audio": Personal(Kind.RECORDING, "recording"),
            "words": Personal(Kind.BY_PRODUCT, "transcript", lambda row: row.transcript()),
        },
        call="call",
        key="both_sides",
    ),
    Table(
        "calls_storedrequest",
        {"answer": Personal(Kind.PASSAGE), "tool_calls": Personal(Kind.PASSAGE, blank=[])},
        call="call",
        turn="turn",
        title="The model's answer",
    ),
    Table(
        "scenarios_toolcall",
        _alike(Kind.PASSAGE, "arguments answer changes", shown=False),
        call="call",
        turn="turn",
        title="A tool call",
    ),
    Table(
        "calls_note",
        {"entries": Personal(Kind.PASSAGE, "entries")},
        call="call",
        title="The caller's note",
        key="note",
    ),
    Table("calls_rating", _ANSWER, call="call", key="rating"),
    Table("calls_lateanswer", _ANSWER, call="call", key="late_answer"),
    Table(
        "calls_answerset",
        {
            "created_at": Personal(Kind.PRIVATE, "at"),
            "answers": Personal(Kind.PRIVATE, "answers", _with_questions),
        },
        owner="participant",
        key="questionnaires",
    ),
    Table(
        "preferences_preference",
        {"created_at": Personal(Kind.PRIVATE, "at"), **_alike(Kind.PRIVATE, "pair choice")},
        owner="participant",
        key="preferences",
    ),
    # Other people's yes or no about a call, and a model's. They hold none of its words.
    Table("listening_roundcall", {"predictions": Personal(Kind.PRIVATE)}, call="call"),
    Table(
        "listening_label",
        {"answers": Personal(Kind.PRIVATE)},
        owner="subject__call__participant",
        call="subject__call",
    ),
    Table(
        "learning_verdict",
        {"reason": Personal(Kind.PASSAGE)},
        call="call",
        title="The reward's reason",
    ),
    Table("learning_update", {"rating": Personal(Kind.PRIVATE)}, call="call"),
)
