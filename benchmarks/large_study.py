"""A study of 100,000 calls by 10,000 workers, each call with 50 answers, made by copying rows."""

import sqlite3
from contextlib import closing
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
    "calls_score": _CALL | {"id": "NULL"},
    "calls_rating": _CALL | {"id": "NULL"},
    "learning_verdict": _CALL | {"id": "NULL"},
    "calls_answerset": _CALL | _WORKER | {"id": "NULL"},
    # Numbered below each learner's latest, whose file is the one that takes calls.
    "learning_modelversion": _OWN_ID | {"number": "number + ?1 * 1000", "file": "''"},
    "learning_update": _CALL | {"id": "NULL", "version_id": "version_id + ?1 * 10000"},
}


def multiply(home: Path, recording: bytes) -> None:
    """The site must be stopped, and hold no other calls. All the copied turns share one file."""
    (audio := home / "files" / _RECORDING).parent.mkdir(parents=True, exist_ok=True)
    audio.write_bytes(recording)
    with closing(sqlite3.connect(home / "callroom.sqlite3")) as database, database:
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
