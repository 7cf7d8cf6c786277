"""Workers and an admin act in any order, from new tabs and old ones, through backups and restores.

Each worker is owed what they agreed to, is paid at most once, and once erased stays erased.
"""

import gzip
import re
import shutil
import sqlite3
import sys
from collections import defaultdict
from contextlib import closing
from decimal import Decimal
from functools import cache
from itertools import count
from pathlib import Path

import pytest
from django.conf import settings
from django.db import connection
from django.test import Client, override_settings
from hypothesis import Phase, seed
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from dialogue.acts import TextHypothesis
from dialogue.speech.audio import from_pcm
from tests.trial_site.calling import process, step
from tests.trial_site.promises import Mark, Worker
from tests.trial_site.tabs import Tab
from trial_site.calls.ending import end_call
from trial_site.calls.models import Call, Turn
from trial_site.live.conversation import Conversation
from trial_site.review import pay
from trial_site.store.automatic_backups import automatic_backups
from trial_site.studies.models import Participant, Payment, Study
from trial_site.upkeep import backups, copying
from trial_site.upkeep.restoring import restore
from trial_site.upkeep.sweep import run_job

pytestmark = pytest.mark.skipif(connection.vendor != "sqlite", reason="It copies SQLite's files.")

STAFF = "/staff/studies/paid/"
BUTTONS = {"pay": ("Pay after all", "Refuse"), "exclusion": ("Include again", "Exclude")}
WORKERS = st.sampled_from(["ann", "bob", "cat"])
# How many times the page has been opened since this tab was.
AGES = st.sampled_from([0, 1, 0, 2, 3])
ENDS = st.sampled_from(["hung_up", None, "connection", "microphone"])
AMOUNTS = st.sampled_from(["4.00", "3.00", "350.00", "2.50"])
CHOICES = st.sampled_from(["old_reward", "new_reward"])


def words_in(path):
    content = path.read_bytes()
    content = gzip.decompress(content) if path.suffix == ".gz" else content
    return {word.decode() for word in re.findall(rb"zq\d{4}xq", content)}


@cache
def words_in_archive(path, modified_at):
    return words_in(path)


class Trial(RuleBasedStateMachine):
    def __init__(self, admin, folder):
        super().__init__()
        self.admin, self.folder, self.numbers = admin, folder, count()
        self.workers = {name: Worker(name) for name in ("ann", "bob", "cat")}
        shared = Client()
        self.browsers = {"ann": shared, "bob": shared, "cat": Client()}
        self.tabs = defaultdict(list)
        self.offer = self.reward = Decimal("3.00")
        self.code = "DONE42"
        # The words that the site must hold, and those that it must not.
        self.kept, self.erased = set(), set()
        # Each with the words that were kept when it was made.
        self.backups = []
        self.turns = []

    def tab(self, key, age, new):
        """An old tab of that page, or else a new one, which then stays open."""
        tabs = self.tabs[key]
        if not (age and tabs):
            tabs.append(new())
        return tabs[-min(age or 1, len(tabs))]

    def staff_tab(self, page, age=0):
        return self.tab(page, age, lambda: Tab(self.admin, f"{STAFF}{page}/"))

    def worker_tab(self, name, page, age):
        def new():
            self.arrive(name)
            return Tab(self.browsers[name], f"/s/paid/{page}/")

        return self.tab((name, page), age, new)

    def review_tab(self, name, purpose, age):
        who = Participant.objects.get(platform_id=name)
        return self.staff_tab(f"review/{purpose}/{who}", age)

    def word(self, worker):
        worker.words.add(word := f"zq{next(self.numbers):04}xq")
        self.kept.add(word)
        return word

    def erase(self, words):
        self.kept -= words
        self.erased |= words

    def arrive(self, name):
        link = f"/s/paid/?PROLIFIC_PID={name}&STUDY_ID=s&SESSION_ID={name}"
        page = Tab(browser := self.browsers[name], "/s/paid/", browser.get(link, follow=True))
        if step(page.response) == "question":
            page.press("Yes", **{"question-1": self.word(self.workers[name])})
            return self.arrive(name)
        self.tabs[name, step(page.response)].append(page)
        return page

    @initialize(ends=st.tuples(ENDS, ENDS, ENDS), amount=AMOUNTS, choice=CHOICES)
    def begin(self, ends, amount, choice):
        """With workers on two sets of terms."""
        self.call("ann", ends[0])
        self.change_pay(0, amount, choice)
        self.call("bob", ends[1])
        self.call("cat", ends[2])
        self.back_up()

    def teardown(self):
        """Unless a step has failed: pay everyone, and go back to before anyone was paid."""
        if not sys.exception():
            self.stop_those_at_work(closing=False)
            for kind in ("approval", "bonus"):
                self.mark_paid(0, kind)
            self.restore(0)
            assert not pay.due(Study.objects.get())
            self.each_is_owed_what_they_agreed_to_and_paid_once()
            self.what_was_erased_is_nowhere_and_the_rest_is_there()

    @rule(name=WORKERS, age=AGES, answer=st.sampled_from(["I agree", "I don"]))
    def answer_consent(self, name, age, answer):
        worker, tabs = self.workers[name], self.tabs[name, "consent"]
        if not (age and tabs):
            self.arrive(name)
        if not tabs or worker.withdrawn:
            return
        tab = tabs[-min(age or 1, len(tabs))]
        after = tab.press(answer).response
        if after.status_code != 200:
            return
        if answer == "I don":
            worker.end_call()
            if worker.standing in ("outside", "at work"):
                worker.standing = "left"
        elif step(after) == "call":
            shown = Decimal(re.search(r"<dd>£([\d.]+)", tab.text)[1])
            assert shown == (worker.terms or self.offer) or worker.standing == "at work"
            worker.terms, worker.standing = worker.terms or shown, "at work"

    @rule(name=WORKERS, end=ENDS)
    def call(self, name, end):
        """After whatever else the pages ask for. With no `end`, the call stays open."""
        worker, page = self.workers[name], self.arrive(name)
        if step(page.response) == "left":
            page = page.press("want to go on" if "want to go on" in page.text else "try again")
            worker.standing = "at work" if step(page.response) == "call" else "outside"
        if step(page.response) == "consent":
            self.answer_consent(name, 0, "I agree")
        page = self.arrive(name)
        if not (worker.in_a_call or (worker.standing == "at work" and not worker.withdrawn)):
            assert step(page.response) in ("done", "over", "withdrawn")
            assert (self.code in page.text) == (worker.standing == "finished")
            return
        task = re.search(r'data-task="(\d+)"', page.text)[1]
        fields = {"task": task, "typed": "", "participant": page.response.context["participant"]}
        call = Call.objects.get(
            pk=page.client.post("/s/paid/calls/", fields).json()["call"].split("/")[2]
        )
        if not worker.in_a_call:
            said, voiced = self.word(worker), self.word(worker)
            conversation = Conversation(call, "test", typed=True)
            prepared = conversation.prepare((TextHypothesis(f"korean food {said}", 1.0),))
            conversation.store(prepared, from_pcm(voiced.encode()))
            self.turns.append((call.pk, {said, voiced}))
            worker.in_a_call = True
        if end:
            end_call(call.pk, end)
            worker.end_call(paid=end != "microphone")
            process(call)
            self.arrive(name)

    @rule(name=WORKERS, age=AGES)
    def give_up(self, name, age):
        worker, tabs = self.workers[name], self.tabs[name, "call"]
        if not (age and tabs):
            self.arrive(name)
        if tabs and "get this to work" in (tab := tabs[-min(age or 1, len(tabs))]).text:
            after = tab.press("get this to work").response
            if worker.standing == "at work" and step(after) == "left":
                worker.end_call(paid=False)
                worker.standing = "left"

    @rule(name=WORKERS, age=AGES)
    def report_a_problem(self, name, age):
        tab = self.worker_tab(name, "problem", age)
        if "What went wrong?" in tab.text:
            word = self.word(self.workers[name])
            if "have your report" not in tab.press("Send", text=word).text:
                self.erase({word})

    @rule(name=WORKERS, age=AGES, by_admin=st.booleans())
    def withdraw(self, name, age, by_admin):
        worker = self.workers[name]
        if worker.withdrawn or not worker.terms:
            return
        if by_admin:
            self.review_tab(name, "pay", age).press("Erase").press("Confirm")
        elif self.worker_tab(name, "withdraw", age).press("Withdraw").response.status_code != 200:
            return
        worker.end_call()
        worker.withdrawn, worker.excluded = True, False
        self.erase(worker.words)

    @rule(which=st.integers(0, 5))
    def redact(self, which):
        call, words = self.turns[which % len(self.turns)]
        if turn := Turn.objects.filter(call=call).exclude(call__stage="open").first():
            self.admin.post(f"/staff/turns/{turn.pk}/redaction/")
            self.erase(words)

    @rule()
    def export(self):
        arguments = {"format": "jsonl", "audio": True}
        run_job(Study.objects.get().jobs.create(kind="export", arguments=arguments).pk)

    @rule()
    def open_tabs(self):
        self.staff_tab("payments")

    @rule(age=AGES, amount=AMOUNTS, choice=CHOICES)
    def change_pay(self, age, amount, choice):
        page = self.staff_tab("edit", age).press("Save", pay=amount)
        republished = choice == "new_reward" and "Which reward" in page.text
        if "Is this pay right?" in page.text:
            page = page.press("Confirm", choice=choice)
        assert age or "are saved" in page.text
        if "are saved" in page.text:
            self.offer = Decimal(amount)
            self.reward = self.offer if republished else self.reward

    @rule(age=AGES)
    def change_code(self, age):
        code = f"CODE{next(self.numbers)}X"
        if "are saved" in self.staff_tab("edit", age).press("Save", completion_code=code).text:
            self.code = code

    @rule(name=WORKERS, age=AGES, purpose=st.sampled_from(["exclusion", "pay"]))
    def decide(self, name, age, purpose):
        worker = self.workers[name]
        if worker.withdrawn or not worker.terms:
            return
        tab = self.review_tab(name, purpose, age)
        if "cannot be refused" in tab.text:
            return
        against = 'name="undo"' not in tab.text
        button = BUTTONS[purpose][against]
        if "Nothing was changed" not in tab.press(button, reason="Odd").text:
            setattr(worker, "refused" if purpose == "pay" else "excluded", against)

    @rule(age=AGES, kind=st.sampled_from(["bonus", "approval"]))
    def mark_paid(self, age, kind):
        tab = self.staff_tab("payments", age)
        lists = dict(re.findall(r'<textarea id="(\w+)".*?>(.*?)</textarea>', tab.text, re.DOTALL))
        if kind not in lists:
            return
        question = tab.press("as paid", nth=list(lists).index(kind))
        if "Have you paid" not in question.text:
            assert age
            return
        question.press("Confirm")
        for name, _, amount in (line.partition(",") for line in lists[kind].split()):
            if f"{name} is left out" not in question.text:
                mark = Mark(kind, Decimal(amount or self.reward), self.reward)
                self.workers[name].marks.append(mark)

    @precondition(lambda self: any(each.marks for each in self.workers.values()))
    @rule(which=st.integers(0, 5))
    def undo_a_mark(self, which):
        marks = [(each, n) for each in self.workers.values() for n in range(len(each.marks))]
        worker, nth = marks[which % len(marks)]
        self.review_tab(worker.name, "pay", 0).press("Undo", nth).press("Confirm")
        del worker.marks[nth]

    @rule(closing=st.booleans())
    def stop_those_at_work(self, closing):
        """By closing the study for a moment, or by listing those who have gone for part pay."""
        self.lose_connections()
        if closing:
            self.staff_tab("settings").press("Close").press("Confirm").press("Open")
        else:
            with override_settings(PLACE_SECS=0):
                if "List them" in (tab := self.staff_tab("payments")).text:
                    tab.press("List them").press("Confirm")
        for worker in self.workers.values():
            if worker.standing == "at work" and not worker.withdrawn:
                worker.standing = "finished" if closing else "listed" if worker.calls else "at work"

    def lose_connections(self):
        for call in Call.objects.filter(stage="open"):
            end_call(call.pk, "connection")
        for worker in self.workers.values():
            worker.end_call()

    @rule()
    def back_up(self):
        backups.back_up(file := self.folder / f"{next(self.numbers)}.tar")
        self.backups.append((file, set(self.kept)))

    @rule(which=st.integers(0, 5))
    def restore(self, which):
        (file, words), earlier = self.backups[which % len(self.backups)], set(automatic_backups())
        restore(file, replace=True, report=str)
        self.backups += [(made, self.kept) for made in set(automatic_backups()) - earlier]
        self.kept = words - self.erased
        for worker in self.workers.values():
            worker.end_call()

    @invariant()
    def each_is_owed_what_they_agreed_to_and_paid_once(self):
        study, due, marked = Study.objects.get(), defaultdict(list), defaultdict(list)
        for line in pay.due(study):
            due[line.payee].append(Mark(line.kind, line.amount, self.reward))
        standing = Payment.objects.filter(undone_at=None).order_by("marked_at")
        for name, *mark in standing.values_list("participant__platform_id", "kind", "amount"):
            marked[name].append(mark)
        for name, worker in self.workers.items():
            assert marked[name] == [[each.kind, each.amount] for each in worker.marks]
            worker.check_pay(due[name])
        plan = study.plan
        assert (plan.pay, plan.approval_pay, plan.completion_code) == (
            self.offer,
            self.reward,
            self.code,
        )

    @invariant()
    def the_excluded_teach_nothing(self):
        excluded = {name for name, worker in self.workers.items() if worker.excluded}
        marked = Participant.objects.exclude(excluded_for="")
        assert set(marked.values_list("platform_id", flat=True)) == excluded
        learned = Call.objects.filter(stage="learned")
        for name, withheld in learned.values_list("participant__platform_id", "update__withheld"):
            assert withheld == (name in excluded)

    @invariant()
    def what_was_erased_is_nowhere_and_the_rest_is_there(self):
        database, home = Path(connection.settings_dict["NAME"]), settings.CALLROOM_HOME
        live, copies = set(), set()
        for path in (*database.parent.glob(f"{database.name}*"), *home.rglob("*")):
            if path.suffix in (".tar", ".gz"):
                copies |= words_in_archive(path, path.stat().st_mtime_ns)
            elif path.is_file() and "components" not in path.parts:
                live |= words_in(path)
        assert not self.erased & (live | copies)
        assert self.kept <= live


@pytest.fixture
def own_home(settings, tmp_path):
    settings.CALLROOM_HOME, settings.MEDIA_ROOT = tmp_path / "home", tmp_path / "home" / "files"
    return settings.CALLROOM_HOME


@pytest.fixture
def quick_backups(transactional_db, tmp_path, monkeypatch):
    """Most of a backup's time goes on making its empty tables, so they are made once."""
    with copying.sqlite_file(empty := tmp_path / "empty.sqlite3") as alias:
        copying.migrate(alias)
    monkeypatch.setattr(
        backups, "copy_to_file", lambda path: copying.copy_to_file(shutil.copy(empty, path))
    )


@pytest.fixture
def new_trial(own_home, paid_study, admin_client, quick_backups, tmp_path):
    """Each begins from a copy of one new study."""
    questions = [{"text": "Why?", "after": "call"}]
    paid_study(arms=["objective"], starting_policy="empty", spot_check_rate=1, questions=questions)
    start, folders = shutil.copytree(own_home, tmp_path / "start"), tmp_path / "operator"
    with closing(sqlite3.connect(":memory:")) as tables:
        connection.connection.backup(tables)

        def new():
            for folder in (own_home, folders):
                shutil.rmtree(folder, ignore_errors=True)
            shutil.copytree(start, own_home), folders.mkdir()
            tables.backup(connection.connection)
            connection.connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            return Trial(admin_client, folders)

        yield new


def explore(new_trial, from_seed, trials, steps):
    # Shrinking would take many minutes, and a failure prints its steps without it.
    size = hypothesis_settings(
        max_examples=trials, stateful_step_count=steps, phases=[Phase.generate]
    )
    run_state_machine_as_test(seed(from_seed)(lambda: new_trial()), settings=size)


def test_pay_and_erasure_hold_whatever_happens_in_whatever_order(new_trial):
    explore(new_trial, from_seed=0, trials=6, steps=20)


PART_DONE = [("call", "cat", "hung_up"), ("give_up", "cat", 0)]
FINISH, BACKUP, RESTORE = ("call", "cat", "hung_up"), ("back_up",), ("restore", 0)
BONUS, OLD_BONUS = ("mark_paid", 0, "bonus"), ("mark_paid", 2, "bonus")
# Orders that once broke a promise, and that a short search seldom meets.
ORDERS = {
    "a call is open only in the backup": [
        *(FINISH, ("call", "cat", None), BACKUP, ("give_up", "cat", 0), RESTORE)
    ],
    "the code is newer than the backup": [FINISH, BACKUP, ("change_code", 0), RESTORE, FINISH],
    "a call is open only in the home": [FINISH, BACKUP, ("call", "cat", None), RESTORE],
    "they came back since the backup": [
        *(*PART_DONE, BACKUP, ("call", "cat", "microphone"), RESTORE)
    ],
    "an old list has part of what was approved": [
        *(*PART_DONE, ("open_tabs",), FINISH, ("mark_paid", 0, "approval"), OLD_BONUS)
    ],
    "an old list has what the reward now covers": [
        ("call", "ann", None),
        *(("change_pay", 0, "4.00", "old_reward"), FINISH, FINISH, ("open_tabs",)),
        *(("change_pay", 0, "350.00", "new_reward"), ("open_tabs",), OLD_BONUS),
    ],
    "the first of two part payments is undone": [
        *(*PART_DONE, BONUS, FINISH, BONUS, ("undo_a_mark", 0))
    ],
}


def test_pay_holds_in_the_rare_orders(new_trial):
    for title, order in ORDERS.items():
        print(title)
        trial = new_trial()
        for name, *arguments in order:
            getattr(trial, name)(*arguments)
            trial.each_is_owed_what_they_agreed_to_and_paid_once()
