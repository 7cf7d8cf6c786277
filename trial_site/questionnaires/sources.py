"""Putting shipped questionnaires and files into a plan. A study then holds every word itself."""

import re
import tomllib
import unicodedata
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any

from dialogue.errors import InputError
from dialogue.languages.scripts import MARKS
from trial_site.store.apart import READING_TEXT

# Of any file that a study file names. Its reader refuses what is too large for it.
MAX_NAMED_BYTES = 5_000_000
_HERE = Path(__file__).parent
SHIPPED = tuple(sorted(path.stem for path in _HERE.glob("*.toml")))
# From a file's name, as a study file gives it, to its content.
Files = Callable[[str], bytes]


def no_files(name: str) -> bytes:
    raise InputError(f"Send {name} together with the study file.")


def files_in(folder: Path) -> Files:
    def read(name: str) -> bytes:
        try:
            with (folder / name).expanduser().open("rb") as file:
                return file.read(MAX_NAMED_BYTES + 1)
        except (OSError, ValueError, RuntimeError) as error:
            cause = getattr(error, "strerror", error)
            raise InputError(f"Cannot read {folder / name}: {cause}.") from error

    return read


def from_file(path: str, content: bytes) -> dict[str, Any]:
    # Its libraries are slow to load, and few commands need them.
    from trial_site.questionnaires.files import read_file

    return READING_TEXT.run(PureWindowsPath(path).name, read_file, path, content)


def from_text(text: str) -> dict[str, Any]:
    from trial_site.questionnaires.files import read_text

    return READING_TEXT.run("The text", read_text, "The text", text)


def _shipped(name: str) -> dict[str, Any]:
    return tomllib.loads((_HERE / f"{name}.toml").read_text(encoding="utf-8"))


def shipped_texts() -> dict[str, set[str]]:
    """From the title of each to its questions. All are in English."""
    shipped = map(_shipped, SHIPPED)
    return {each["title"]: {item["text"] for item in each["questions"]} for each in shipped}


def name_from(file: str) -> str:
    stem = unicodedata.normalize("NFC", PureWindowsPath(file).stem).lower()
    return re.sub(rf"[^\w{MARKS}]+", "-", stem).strip("-")[:50]


def written_out(given: dict[str, Any], files: Files = no_files) -> dict[str, Any]:
    """A questionnaire with what its `use` or `file` names. Its own questions come after those."""
    own = dict(given)
    use, file = own.pop("use", None), own.pop("file", None)
    if use and file:
        raise InputError("Give a shipped questionnaire or a file, not both.")
    if use:
        if (name := str(use).lower()) not in SHIPPED:
            raise InputError(f"Only {', '.join(SHIPPED)} is shipped. Load others from a file.")
        found = _shipped(name)
        # Its score must stay the published one.
        if isinstance(more := own.get("questions"), list):
            tables = (each if isinstance(each, dict) else {"text": each} for each in more)
            own["questions"] = [each | {"scored": False} for each in tables]
    elif file:
        name, found = name_from(str(file)), from_file(str(file), files(str(file)))
    else:
        return own
    return _joined({"name": name} | found, own)


def _joined(found: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    first, more = found.get("questions", []), own.get("questions", [])
    if not (isinstance(first, list) and isinstance(more, list)):
        raise InputError("Write its questions as a list.")
    return found | own | {"questions": first + more}
