"""What a crowd of bots is told to do, and what the site tells them along the way."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random

from dialogue.agents.chat_model import ChatModel
from dialogue.domains.domain import Domain
from dialogue.languages.language import ENGLISH, Language
from dialogue.pipeline.simulation.raters import Rater
from dialogue.worlds.scenarios import Scenario
from trial_site.questionnaires.definition import Questionnaire
from trial_site.rehearsal.bots.speech import Mouth


@dataclass(frozen=True)
class Brief:
    # Each call and each reconnection goes to any of these.
    urls: Sequence[str]
    study: str
    token: str
    # None in a study with scenarios.
    domain: Domain | None
    raters: dict[Rater, float]
    seed: int = 0
    # None types.
    mouth: Mouth | None = None
    # From the start of one turn to the start of the next. Zero makes no pause.
    pace_secs: float = 0.0
    # The share of bots that leave for good, halfway through their calls.
    leave_share: float = 0.0
    # How long the site may be out of reach before a bot gives up.
    patience_secs: float = 60.0
    # A page does not say which answers pass, or which questions are reversed.
    questionnaires: Sequence[Questionnaire] = ()
    scenarios: Mapping[str, Scenario] = field(default_factory=dict)
    greeting: str = ""
    language: Language = ENGLISH
    # It plays the caller in a scenario. Without one, a bot follows the script.
    model: ChatModel | None = None


@dataclass
class Journal:
    """What the site acknowledged. Calls are known by their ids."""

    turns: list[tuple[str, int, str]] = field(default_factory=list)
    ratings: dict[str, bool] = field(default_factory=dict)
    counted: list[str] = field(default_factory=list)
    uncounted: list[str] = field(default_factory=list)
    # By each bot's made-up platform id.
    codes: dict[str, str] = field(default_factory=dict)
    left: list[str] = field(default_factory=list)
    reply_secs: list[float] = field(default_factory=list)
    stall_secs: list[float] = field(default_factory=list)
    reconnections: list[str] = field(default_factory=list)


class Board:
    """What the bots share: their brief, the calls still to be made, and the journal."""

    def __init__(self, brief: Brief, calls: int, progress: Callable[[], object] = bool) -> None:
        self.brief, self.journal, self.stopping = brief, Journal(), threading.Event()
        self._unclaimed, self._progress = threading.Semaphore(calls), progress
        self._calls_at, self._choosing = Counter[str](), threading.Lock()

    def claim(self) -> bool:
        """One of the calls that are still to be made."""
        return not self.stopping.is_set() and self._unclaimed.acquire(blocking=False)

    @contextmanager
    def least_busy(self, rng: Random) -> Iterator[str]:
        """The address with the fewest calls, as the deployment guide's proxy would choose."""
        with self._choosing:
            url = min(self.brief.urls, key=lambda each: (self._calls_at[each], rng.random()))
            self._calls_at[url] += 1
        try:
            yield url
        finally:
            with self._choosing:
                self._calls_at[url] -= 1

    def settle(self, call: str, counted: bool) -> None:
        if counted:
            self.journal.counted.append(call)
            self._progress()
        else:
            self.journal.uncounted.append(call)
            self.give_back()

    def give_back(self) -> None:
        self._unclaimed.release()
