"""What is declared about a setting, beside its type and default. `plan_settings.py` has them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

from pydantic.fields import FieldInfo


class Lock(Enum):
    """From when a setting cannot change."""

    CREATION = "At once"
    OPENING = "At opening"
    CONSENT = "At the first consent"
    # It defines the experiment, so a change before then makes new learners.
    CALL = "At the first real call"
    NEVER = "Never"


@dataclass(frozen=True)
class Group:
    """A card of the form, and a table of the reference."""

    title: str
    note: str = ""
    # The page of the manual that explains it.
    guide: str = ""


@dataclass(frozen=True)
class Setting:
    group: Group
    label: str
    # The form's hint, and the reference's. Words between backticks are as a file writes them.
    meaning: str = ""
    lock: Lock = Lock.CALL
    # Its default in words, where the value would not tell.
    usual: str = ""
    # The values to pick from, perhaps each with its label. A `Literal` needs none.
    choices: Callable[[], Iterable[str] | Mapping[str, str]] | Mapping[str, str] | None = None
    # The kind of part that it names.
    part: str = ""
    # Of its box, for a long text.
    lines: int = 1
    # Its value where a plan leaves it out, from the plan's other settings. That is then stored.
    worked_out: Callable[[Any], object] | None = None
    # A new study's form leaves it empty, which then gives its default.
    starts_empty: bool = False
    # Any form may empty it, as it may those whose default is empty. Others are needed.
    clearable: bool = False
    # It belongs to one study, so a clone starts without it.
    uncloned: bool = False
    # It would identify people or let anyone claim the pay, so exports leave it out.
    private: bool = False


def declared(field: FieldInfo) -> Setting | None:
    return next((each for each in field.metadata if isinstance(each, Setting)), None)
