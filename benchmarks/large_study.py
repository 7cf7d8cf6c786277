"""A study of 100,000 calls by 10,000 workers, each call with 50 answers, made by copying rows."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from hashlib import sha1
from pathlib import Path

from trial_site.questionnaires.definition import Questionnaire

WORKERS, CALLS_EACH, QUESTIONS = 10_000, 10, 50
# Bots make the calls of this many workers, and the rest are copies.
REAL_WORKERS = 20
QUESTIONNAIRE = {
    "name": "long",
    "after": "call",
    "scale": 7,
    "total": True,
    "questions": [
        {"text": f"Statement {n} is true of this call.", "subscale": f"part {n % 5}"}
        | {"reversed": n % 3 == 0}
        for n in range(QUESTIONS)
    ],
}
QUESTIONNAIRES = (Questionnaire.model_validate(QUESTIONNAIRE),)

_RECORDING = "audio/copied.wav"
# For each table, the columns that a copy changes. `?1` is the copy's number.
_CALL = {"call_id": "scrambled(call_id || ?1)"}
_WORKER = {"participant_id": "participant_id + ?1 * 10000"}
_OWN_ID = {"id": "id + ?1 * 10000"}
_EARLIER = "datetime({}, -?1 || ' hours')"
_COPIED: dict[str, dict[str, str]] = {
    "studies_participant": _OWN_ID
    | {"pseudonym": "pseudonym || '-' || ?1", "platform_id": "platform_id || ?1"},
    "studies_task": _OWN_ID | _WORKER,
    "calls_call": _WORKER
    | {"id": "scrambled(id || ?1)", "task_id": "task_id + ?1 * 10000"}
    | {name: _EARLIER.format(name) for name in ("started_at", "ended_at")},
    "calls_transcript": _CALL,
    # Bots type, which is quick. The copies pass for spoken, since that is more to read.
    "calls_turn": _CALL
    | {
        "id": "NULL",
        "created_at": _EARLIER.format("created_at"),
        "typed": "0",
    }
    | {"audio": f"'{_RECORDING}'", "voice_level": "-25", "room_level": "-60"},
    "calls_note": _CALL,
    "calls_storedrequest": _CALL | {"id": "NULL"},
    "scenarios_toolcall": _CALL | {"id": "NULL"},
    "scenarios_endstate": _CALL,
    "preferences_preference": _WORKER | {"id": "NULL"},
    "calls_score": _CALL | {"id": "NULL"},
    "calls_rating": _CALL | {"id": "NULL"},
    "learning_verdict": _CALL | {"id": "NULL"},
    "calls_answerset": _CALL | _WORKER | {"id": "NULL"},
    # Numbered below each learner's latest, whose file is the one that takes calls.
    "learning_modelversion": _OWN_ID | {"number": "number + ?1 * 1000", "file": "''"},
    "learning_update": _CALL | {"id": "NULL", "version_id": "version_id + ?1 * 10000"},
}


_STRETCHES = [
    {"speaker": ("system", "caller")[n % 2], "start_secs": 4 * n, "end_secs": 4 * n + 3}
    | {"kind": "speech"}
    for n in range(11)
]


@contextmanager
def _database(home: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(home / "callroom.sqlite3")) as database, database:
        yield database


def multiply(home: Path, recording: bytes) -> None:
    """The site must be stopped, and hold no other calls. All the copied turns share one file."""
    (audio := home / "files" / _RECORDING).parent.mkdir(parents=True, exist_ok=True)
    audio.write_bytes(recording)
    with _database(home) as database:
        database.execute("PRAGMA cache_size = -200000")
        # Real ids are random, and rows that lay in the order of their ids would be quicker to join.
        database.create_function("scrambled", 1, lambda text: sha1(text.encode()).hexdigest()[:32])
        finished = "SELECT count(*) FROM studies_participant WHERE credited_calls = ?"
        (workers,) = database.execute(finished, [CALLS_EACH]).fetchone()
        copies = range(1, -(-WORKERS // workers))
        for table, changed in _COPIED.items():
            columns = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(changed.get(column, f'"{column}"') for column in columns)
            (last,) = database.execute(f"SELECT max(rowid) FROM {table}").fetchone()
            copying = f"INSERT INTO {table} SELECT {values} FROM {table} WHERE rowid <= ?2"
            database.executemany(copying, [(copy, last) for copy in copies])
        database.execute(
            "UPDATE learning_modelversion SET number = number + 1000 * ? "
            "WHERE file != '' AND number > 0",
            [len(copies) + 1],
        )


def record_both_sides(home: Path) -> None:
    """As if every call had been streamed and transcribed, which bots can do only in real time."""
    words = ["Is there a table for two on Friday evening?"] * len(_STRETCHES)
    with _database(home) as database:
        database.execute(
            "UPDATE studies_study SET definition = json_set(definition, '$.recording', "
            "'continuous', '$.allow_typing', json('false')) WHERE slug != 'demo'"
        )
        database.execute(
            "INSERT INTO recordings_recording (call_id, created_at, audio, gaps, state, attempts, "
            "method, secs, stretches, words, turn_count, chances_to_respond, responses, "
            "response_secs, cut_ins, interruptions, yields, yield_secs, backchannels, "
            "backchannels_talked_through) SELECT id, started_at, ?, '[]', 'done', 1, 'whisper/1', "
            "44, ?, ?, 5, 5, 4 + rowid % 2, 0.5 + rowid % 7 / 10.0, rowid % 3 = 0, 2, rowid % 3, "
            "0.2 + rowid % 5 / 10.0, 1, rowid % 2 FROM calls_call",
            [_RECORDING, json.dumps(_STRETCHES), json.dumps(words)],
        )


def label_and_pay(home: Path, listeners: int) -> None:
    """The open round gets nine tenths of its labels, and as many of the workers their pay."""
    with _database(home) as database:
        database.execute(
            "UPDATE listening_roundcall SET predictions = json_array(place, 1 - place)"
        )
        for listener in range(1, listeners + 1):
            database.execute(
                "INSERT INTO listening_label (id, subject_id, listener_id, answers, shown_at, "
                "given_at) SELECT hex(randomblob(16)), id, ?1, iif((id + ?1) % 5, '[true, false]', "
                "'[false, true]'), datetime(), datetime() FROM listening_roundcall "
                "WHERE wanted >= ?1 AND id % 10",
                [listener],
            )
        database.execute("UPDATE listening_label SET id = lower(id)")
        database.execute(
            "INSERT INTO studies_payment (participant_id, kind, amount, for_part, marked_by, "
            "marked_at, undone_by) SELECT id, 'approval', 4, 0, 'admin', "
            "datetime('now', -(id / 1000000) || ' days'), '' FROM studies_participant "
            "WHERE credited_calls = ? AND id / 10000 % 10",
            [CALLS_EACH],
        )
