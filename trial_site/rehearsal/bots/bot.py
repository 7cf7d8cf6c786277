"""One bot's way from the entry link to the code. It does whatever the page in front of it asks."""

import html
import io
import json
import re
import secrets
import time
from random import Random
from statistics import fmean
from urllib.parse import urlencode

import numpy as np
import requests
import soundfile
from pydantic import TypeAdapter

from dialogue.domains.goals import Goal, draw_goal
from dialogue.errors import InputError
from dialogue.speech.audio import SAMPLE_RATE, to_pcm
from trial_site.calls.notes import field_name
from trial_site.rehearsal.bots.answering import WRITTEN, made_up_answers, made_up_choice
from trial_site.rehearsal.bots.board import Board
from trial_site.rehearsal.bots.callers import Caller, GoalCaller, ModelCaller, ScriptedCaller
from trial_site.rehearsal.bots.calling import BREAKS, BotCall
from trial_site.rehearsal.bots.streaming import StreamedBotCall
from trial_site.rehearsal.phone import Phone

_GOAL: TypeAdapter[Goal | None] = TypeAdapter(Goal | None)
_RETRY_SECS = 0.3
# In a study with no set number of calls, a bot makes this many.
_USUAL_CALLS = 10
_MOST_UNCOUNTED = 10


class Bot:
    """It begins with one call claimed."""

    def __init__(self, board: Board, rng: Random) -> None:
        self._board, self._brief, self._rng = board, board.brief, rng
        self._phone, self._path = (
            Phone(self._brief.urls[0], self._brief.study),
            f"/s/{self._brief.study}/",
        )
        # Not from the seed: a second crowd must not be taken for the first coming back.
        self._id = f"bot{secrets.token_hex(10)}"
        (self._rater,) = rng.choices(list(self._brief.raters), list(self._brief.raters.values()))
        self._leaves = rng.random() < self._brief.leave_share
        self._call: BotCall | None = None
        self._claimed, self._made, self._entered = True, 0, False
        self._answer: bool | None = None
        self._drawn_for: dict[str, str] = {}
        # Of its counted calls.
        self._successes: list[bool] = []
        self._uncounted_in_a_row = 0

    def work(self) -> None:
        deadline = None
        while not self._board.stopping.is_set():
            self._phone.site = self._rng.choice(self._brief.urls)
            turns = self._call.turns if self._call else 0
            try:
                if not self._step():
                    break
                deadline = None
            except BREAKS as error:
                self._board.journal.reconnections.append(self._id)
                # A long call may meet many breaks, with the site answering in between.
                if self._call and self._call.turns > turns:
                    deadline = None
                deadline = deadline or time.monotonic() + self._brief.patience_secs
                if time.monotonic() > deadline:
                    cause = type(error).__name__
                    raise InputError(f"{self._phone.site} stopped answering: {cause}.") from error
                time.sleep(_RETRY_SECS)
        if self._claimed:
            self._board.give_back()
        self._phone.session.close()

    def _step(self) -> bool:
        """Whether there is more to do."""
        ids = {"PROLIFIC_PID": self._id, "STUDY_ID": "rehearsal", "SESSION_ID": self._id}
        entry = "" if self._entered else f"?{urlencode(ids | {'bot': self._brief.token})}"
        page = self._checked(
            self._phone.get(self._phone.call_path if self._call else self._path + entry)
        )
        self._entered, text = True, page.text
        hidden = re.findall(
            r'type="hidden" name="(participant|terms|occasion)" value="(.*?)"', text
        )
        self._drawn_for = {name: html.unescape(value) for name, value in hidden}
        match step := _find(r'data-step="([\w-]*)"', text):
            case "consent":
                shown = _find(r'name="text" value="(.*?)"', text)
                publish = {"publish_voice": "on"} if self._rng.random() < 0.7 else {}
                self._post("consent/", agree="yes", text=shown, **publish)
            case "check":
                self._pass_check()
            case "call":
                return self._make_call(text)
            case "note":
                self._write_note(text)
            case "question":
                self._rate(text)
            case "counted" | "uncounted":
                self._settle(step == "counted", text)
            case "questionnaire":
                self._fill_in(text)
            case "preference":
                sides = self._successes[-len(re.findall('<ol>|class="scenario-card"', text)) :]
                self._post("preference/", choice=made_up_choice(sides, self._rng))
            case "survey":
                self._post("survey/", **self._choices(text))
            case "done":
                self._board.journal.codes[self._id] = _find(r'id="code"[^>]*>(.*?)<', text)
                return False
            case _:
                raise InputError(f"A bot was shown: {_find(r'<h1>(.*?)</h1>', text)}")
        return True

    def _checked(self, response: requests.Response) -> requests.Response:
        if response.status_code >= 500:
            raise requests.HTTPError(response.status_code)
        if response.status_code in (403, 404) and not self._entered:
            raise InputError(
                f"{self._phone.site} does not know these bots. "
                "Run them with the site's own CALLROOM_HOME and DATABASE_URL."
            )
        return response

    def _post(self, path: str, **fields: str) -> requests.Response:
        return self._checked(self._phone.post(self._path + path, None, **self._drawn_for, **fields))

    def _pass_check(self) -> None:
        if not self._brief.mouth:
            self._post("check/", typing="")
            return
        wav = self._checked(self._phone.get(f"{self._path}beeps.wav")).content
        loud = np.flatnonzero(np.abs(soundfile.read(io.BytesIO(wav))[0]) > 0.1)
        beeps = 1 + np.count_nonzero(np.diff(loud) > SAMPLE_RATE // 10)
        files = {"recording": to_pcm(self._brief.mouth.samples("Hello, I am ready to call."))}
        self._checked(
            self._phone.post(f"{self._path}check/", files, beeps=str(beeps), rate=str(SAMPLE_RATE))
        )

    def _make_call(self, page: str) -> bool:
        wanted = int(_find(r'<progress max="(\d+)"', page) or 0)
        halfway = self._leaves and self._made >= (wanted or _USUAL_CALLS) // 2
        if not self._call:
            if not _find(r'data-call="([^"]+)"', page):
                if halfway and self._rng.random() < 0.5:
                    self._board.journal.left.append(self._id)
                    return False
                if not wanted and self._made >= _USUAL_CALLS:
                    return False
            if not (self._claimed or self._board.claim()):
                return False
            self._claimed = True
            if not self._dial(page):
                return True
        assert self._call
        with self._board.least_busy(self._rng) as self._phone.site:
            self._call.talk(walks_out=halfway)
        if halfway:
            # The site counts the call once it has waited for the page to come back.
            self._board.journal.left.append(self._id)
            self._board.settle(self._call.id, counted=True)
            self._claimed = False
        return not halfway

    def _dial(self, page: str) -> bool:
        fields = {"task": _find(r'data-task="(\d+)"', page)} | (
            {} if self._brief.mouth else {"typed": ""}
        )
        while (answer := self._post("calls/", **fields)).status_code == 202:
            if self._board.stopping.wait(1.5 if self._brief.pace_secs else _RETRY_SECS):
                break
        if answer.status_code == 200:
            self._phone.call_path = answer.json()["call"]
            kind = StreamedBotCall if "data-streams" in page else BotCall
            self._call = kind(self._board, self._phone, self._caller(page), self._rng)
            self._answer = None
        return answer.status_code == 200

    def _caller(self, page: str) -> Caller:
        brief, given = self._brief, dict(re.findall(r'<script id="(\w+)".*?>(.*?)</script>', page))
        if not brief.domain:
            scenario = brief.scenarios[json.loads(given["scenario"])]
            if brief.model:
                return ModelCaller(scenario, brief.greeting, brief.model, brief.language)
            return ScriptedCaller(scenario, brief.language)
        goal = _GOAL.validate_json(given.get("goal", "null")) or draw_goal(brief.domain, self._rng)
        scripts = brief.mouth.scripts if brief.mouth else ()
        script = self._rng.choice(scripts) if scripts else None
        return GoalCaller(brief.domain, goal, self._rng, script)

    def _write_note(self, page: str) -> None:
        written = self._call.caller.note() if self._call else {}
        fields = {field_name(key): text for key, text in written.items()}
        self._checked(
            self._phone.post(_find(r'action="(\S+/note/)"', page), None, done="", **fields)
        )

    def _rate(self, page: str) -> None:
        if self._answer is None:
            self._answer = self._rater.rate(
                bool(self._call and self._call.caller.succeeded), self._rng
            )
        fields = self._choices(page) | {"answer": "yes" if self._answer else "no"}
        fields["quality"] = str(
            self._rng.randint(3, 5) if self._answer else self._rng.randint(0, 2)
        )
        self._checked(self._phone.post(_find(r'action="(\S+/rating/)"', page), None, **fields))

    def _settle(self, counted: bool, page: str) -> None:
        assert self._call
        if self._answer is not None and "and your answer are saved" in page:
            self._board.journal.ratings[self._call.id] = self._answer
        self._board.settle(self._call.id, counted)
        self._successes += [self._call.caller.succeeded] * counted
        self._call, self._claimed, self._made = None, False, self._made + counted
        self._uncounted_in_a_row = 0 if counted else self._uncounted_in_a_row + 1
        if self._uncounted_in_a_row == _MOST_UNCOUNTED:
            raise InputError(
                f"{_MOST_UNCOUNTED} calls in a row by one bot did not count, so the bots have "
                "stopped. It may not have been heard: see how they ended, in the list of calls."
            )

    def _fill_in(self, page: str) -> None:
        name = self._drawn_for["occasion"].split()[0]
        found = [each for each in self._brief.questionnaires if each.name == name]
        if not found:
            raise InputError(f"A bot was shown the questionnaire '{name}', which it does not know.")
        about = int(_find(r"About your last (\d+) calls", page) or "About your last call" in page)
        calls = self._successes[-about:]
        answers = made_up_answers(found[0], fmean(calls) if calls else 0.5, self._rng)
        fields = {f"question-{n}": str(answer) for n, answer in enumerate(answers, start=1)}
        if self._post("questionnaire/", **fields).status_code == 400:
            raise InputError(f"A bot's answers to '{name}' were refused.")

    def _choices(self, page: str) -> dict[str, str]:
        options = re.findall(r'name="(question-\d+)" value="(.*?)"', page)
        self._rng.shuffle(options)
        texts = dict.fromkeys(re.findall(r'<textarea name="(question-\d+)"', page), WRITTEN)
        return {name: html.unescape(value) for name, value in options} | texts


def _find(pattern: str, page: str) -> str:
    found = re.search(pattern, page, re.DOTALL)
    return html.unescape(found[1]) if found else ""
