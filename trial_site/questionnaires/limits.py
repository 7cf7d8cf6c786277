"""How large a questionnaire may be."""

import json

MAX_FILE_BYTES = 1_000_000
# Of all questionnaires, so that the study's own file can always be read again.
MAX_STORED_BYTES = 60_000
# As they are given they may spell out their defaults. Checking any more would take seconds.
MAX_UNCHECKED_BYTES = 2 * MAX_STORED_BYTES
TOO_MUCH = f"A study's questionnaires may hold {MAX_STORED_BYTES // 1000} kB in all."


def size_of(settings: object) -> int:
    return len(json.dumps(settings, default=str, ensure_ascii=False).encode())
