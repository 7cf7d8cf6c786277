"""Workers and an admin, who act from new tabs and old ones, through backups and restores."""

import gzip
import re
import shutil
import sys
from collections import defaultdict
from decimal import Decimal
from functools import cache, wraps
from itertools import count
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import connection
from django.test import Client, override_settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
)

from dialogue.speech.audio import from_pcm
from tests.trial_site.any_order.promises import Mark, Worker
from tests.trial_site.calling import process, step, take_turn
from tests.trial_site.tabs import Tab
from trial_site.calls.ending import end_call
from trial_site.calls.models import Call, Turn
from trial_site.operations.restore_hold import unconfirmed_restore
from trial_site.review import pay
from trial_site.store.automatic_backups import automatic_backups
from trial_site.studies.models import Participant, Payment, Study
from trial_site.upkeep import backups
from trial_site.upkeep.restoring import restore
from trial_site.upkeep.sweep import run_job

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


def words_in_the_database():
    """SQLite's files, with whatever lingers in them; or PostgreSQL's rows."""
    if connection.vendor == "sqlite":
        database = Path(connection.settings_dict["NAME"])
        return set().union(*map(words_in, database.parent.glob(f"{database.name}*")))
    tables = connection.introspection.table_names()
    with connection.cursor() as cursor:
        cursor.execute(" UNION ALL ".join(f"SELECT t::text FROM {name} t" for name in tables))
        return set(re.findall(r"zq\d{4}xq", str(cursor.fetchall())))


def unless_gone(act):
    @wraps(act)
    def by_the_worker(self, name, *arguments, **named):
        if not self.workers[name].is_gone:
            act(self, name, *arguments, **named)

    return by_the_worker


def decisions():
    """As far as no other check covers them."""
    return list(Study.objects.values()), list(User.objects.order_by("pk").values())


class Trial(RuleBasedStateMachine):
    def __init__(self, folder):
        super().__init__()
        self.admin, self.folder, self.numbers = Client(), folder, count()
        self.sign_in()
        names = enumerate(("ann", "bob", "cat"), 9000)
        self.workers = {name: Worker(name, submission=f"zq{n}xq") for n, name in names}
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
        # The words that only a recording holds.
        self.voiced = set()

    def sign_in(self):
        self.admin.force_login(User.objects.get(username="admin"))

    def names(self):
        """By pseudonym, since an id may be erased."""
        for name, pseudonym in Participant.objects.values_list("platform_id", "pseudonym"):
            if name:
                self.workers[name].pseudonym = pseudonym
        return {each.pseudonym: each.name for each in self.workers.values()}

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
        self.names()
        return self.staff_tab(f"review/{purpose}/{self.workers[name].pseudonym}", age)

    def word(self, worker):
        worker.words.add(word := f"zq{next(self.numbers):04}xq")
        self.kept.add(word)
        return word

    def erase(self, words):
        self.kept -= words
        self.erased |= words

    def arrive(self, name):
        link = f"/s/paid/?PROLIFIC_PID={name}&STUDY_ID=s&SESSION_ID={self.workers[name].submission}"
        page = Tab(browser := self.browsers[name], "/s/paid/", browser.get(link, follow=True))
        if step(page.response) == "note":
            field = re.search(r'<input type="text"[^>]* name="(.*?)"', page.text)[1]
            page.press("Save and go on", **{field: self.word(self.workers[name])})
            return self.arrive(name)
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

    def check(self):
        for each in self.invariants:
            each.function(self)

    def settle(self):
        self.stop_those_at_work(closing=False)
        for kind in ("approval", "bonus"):
            self.mark_paid(0, kind)

    def teardown(self):
        """Unless a step has failed: pay everyone, and go back to before anyone was paid."""
        if not sys.exception():
            self.settle()
            self.restore(0)
            assert all(not line.participant.platform_id for line in pay.due(Study.objects.get()))
            self.check()

    @rule(name=WORKERS, age=AGES, answer=st.sampled_from(["I agree", "I don"]))
    @unless_gone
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
    @unless_gone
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
            take_turn(call, f"korean food {said}", from_pcm(voiced.encode()))
            self.turns.append((call.pk, {said, voiced}))
            self.voiced.add(voiced)
            worker.in_a_call = True
        if end:
            end_call(call.pk, end)
            worker.end_call()
            process(call)
            self.arrive(name)

    @rule(name=WORKERS, age=AGES)
    @unless_gone
    def give_up(self, name, age):
        worker, tabs = self.workers[name], self.tabs[name, "call"]
        if not (age and tabs):
            self.arrive(name)
        if tabs and "get this to work" in (tab := tabs[-min(age or 1, len(tabs))]).text:
            after = tab.press("get this to work").response
            if worker.standing == "at work" and after.status_code == 200:
                worker.end_call()
                worker.standing = "finished" if worker.standing == "finished" else "left"

    @rule(name=WORKERS, age=AGES)
    @unless_gone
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
        if by_admin or worker.is_gone:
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
        if 'id="question"' in page.text:
            page = page.press(
                "Confirm", **{"choice": choice} if "Which reward" in page.text else {}
            )
        assert age or "are saved" in page.text
        if "are saved" in page.text:
            self.offer = Decimal(amount)
            self.reward = self.offer if republished else self.reward

    @rule(age=AGES)
    def change_code(self, age):
        code = f"CODE{next(self.numbers)}X"
        page = self.staff_tab("edit", age).press("Save", completion_code=code)
        if "are saved" in (page.press("Confirm") if 'id="question"' in page.text else page).text:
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
    def stop_those_at_work(self, closing, reopening=True):
        """By closing the study for a moment, or by listing those who have gone for part pay."""
        self.lose_connections()
        if closing:
            self.staff_tab("settings").press("Close").press("Confirm")
            if reopening:
                self.staff_tab("settings").press("Open")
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

    @rule(which=st.integers(0, 5), closed=st.booleans())
    def restore(self, which, closed=False):
        """Over the home as it is. A study that is closed at the time is then opened again."""
        if closed:
            self.stop_those_at_work(closing=True, reopening=False)
        self.restored(which, lambda file: restore(file, replace=True, report=str))
        if closed:
            self.staff_tab("settings").press("Open")

    @rule(which=st.integers(0, 5))
    def restore_on_another_machine(self, which):
        """It is held, until it is restored again with the record of decisions."""

        def after_a_loss(file):
            self.lose_connections()
            backups.back_up_decisions(record := self.folder / f"{next(self.numbers)}.tar")
            file = shutil.copy(file, self.folder / "only.tar")
            call_command("flush", interactive=False)
            shutil.rmtree(settings.MEDIA_ROOT)
            restore(file, replace=False, report=str)
            assert self.browsers["cat"].get("/s/paid/").status_code == 503
            restore(file, replace=True, report=str, later=record)

        self.restored(which, after_a_loss, keeps_what_it_replaces=False)

    def restored(self, which, by, keeps_what_it_replaces=True):
        (file, words), earlier = self.backups[which % len(self.backups)], set(automatic_backups())
        before = decisions()
        by(file)
        after = decisions()
        for study in (*before[0], *after[0]):
            del study["erasures"]
        assert after == before and not unconfirmed_restore()
        if keeps_what_it_replaces:
            self.backups += [(made, self.kept) for made in set(automatic_backups()) - earlier]
        self.kept = words - self.erased
        for worker in self.workers.values():
            worker.end_call()
        assert self.admin.get("/staff/").status_code == 302
        self.sign_in()

    @invariant()
    def each_is_owed_what_they_agreed_to_and_paid_once(self):
        study, due, marked = Study.objects.get(), defaultdict(list), defaultdict(list)
        names = self.names()
        for line in pay.due(study):
            due[names[line.participant.pseudonym]].append(Mark(line.kind, line.amount, self.reward))
        standing = Payment.objects.filter(undone_at=None).order_by("marked_at")
        for who, *mark in standing.values_list("participant__pseudonym", "kind", "amount"):
            marked[names[who]].append(mark)
        for name, worker in self.workers.items():
            assert marked[name] == [[each.kind, each.amount] for each in worker.marks]
            worker.check_pay(due[name])
        terms = (study.plan.pay, study.plan.approval_pay, study.plan.completion_code)
        assert terms == (self.offer, self.reward, self.code)

    @invariant()
    def the_excluded_teach_nothing(self):
        excluded = {who for who, name in self.names().items() if self.workers[name].excluded}
        marked = Participant.objects.exclude(excluded_for="")
        assert set(marked.values_list("pseudonym", flat=True)) == excluded
        learned = Call.objects.filter(stage="learned")
        for name, withheld in learned.values_list("participant__pseudonym", "update__withheld"):
            assert withheld == (name in excluded)

    @invariant()
    def what_was_erased_is_nowhere_and_the_rest_is_there(self):
        live, copies = words_in_the_database(), set()
        for path in settings.CALLROOM_HOME.rglob("*"):
            if path.suffix in (".tar", ".gz"):
                copies |= words_in_archive(path, path.stat().st_mtime_ns)
            elif path.is_file() and "components" not in path.parts:
                live |= words_in(path)
        assert not self.erased & (live | copies)
        assert self.kept <= live
