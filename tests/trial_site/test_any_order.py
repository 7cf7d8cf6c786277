"""Workers, staff, Prolific and the clock act in any order, through backups and restores.

Each worker is owed what they agreed to and is paid once. What is erased or decided stays so.
"""

import os
import shutil
from datetime import timedelta

import pytest
from django.apps import apps
from django.utils import timezone
from hypothesis import Phase, seed
from hypothesis import settings as hypothesis_settings
from hypothesis.stateful import run_state_machine_as_test

from tests.trial_site.any_order.expiry import Clock, WithExpiry
from tests.trial_site.any_order.staff import WithStaff
from tests.trial_site.any_order.transfers import ThroughProlific
from tests.trial_site.prolific.conftest import mock  # noqa: F401
from trial_site.store.database import forget_deleted_rows, sqlite_file
from trial_site.upkeep import backups, copying

# For a longer search, such as CALLROOM_TEST_ORDERS=200, each from the seed CALLROOM_TEST_SEED.
TRIALS = int(os.environ.get("CALLROOM_TEST_ORDERS", 3))
SEED = int(os.environ.get("CALLROOM_TEST_SEED", 0))


class PaidByHand(WithStaff, WithExpiry):
    pass


@pytest.fixture
def own_home(settings, tmp_path):
    settings.CALLROOM_HOME, settings.MEDIA_ROOT = tmp_path / "home", tmp_path / "home" / "files"
    return settings.CALLROOM_HOME


@pytest.fixture(scope="module")
def empty_tables(tmp_path_factory, django_db_setup, django_db_blocker):
    path = tmp_path_factory.mktemp("tables") / "empty.sqlite3"
    with django_db_blocker.unblock(), sqlite_file(path) as alias:
        copying.migrate(alias)
    return path


@pytest.fixture
def quick_backups(empty_tables, monkeypatch):
    """Most of a backup's time can go on making its empty tables, so they are made once."""

    def begun(path):
        return shutil.copy(empty_tables, path)

    monkeypatch.setattr(backups, "copy_to_file", lambda path: copying.copy_to_file(begun(path)))
    monkeypatch.setattr(backups, "sqlite_file", lambda path: sqlite_file(begun(path)))


@pytest.fixture
def clock(monkeypatch, settings):
    monkeypatch.setattr(timezone, "datetime", Clock)
    settings.SESSION_COOKIE_AGE = 300 * 86400

    def rewind():
        Clock.behind = timedelta(days=200)

    rewind()
    return rewind


@pytest.fixture
def new_trial(own_home, clock, paid_study, admin_user, quick_backups, tmp_path):
    """Each begins from a copy of one new study."""
    plan = {"questions": [{"text": "Why?", "after": "call"}], "spot_check_rate": 1}
    plan |= {"keep_recordings_days": 1, "keep_platform_ids_days": 1}
    paid_study(arms=["objective"], starting_policy="empty", **plan)
    start, folders = shutil.copytree(own_home, tmp_path / "start"), tmp_path / "operator"
    backups.copy_to_file(tables := tmp_path / "start.sqlite3")

    def new(kind=PaidByHand, *arguments):
        for folder in (own_home, folders):
            shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(start, own_home), folders.mkdir(), clock()
        with sqlite_file(tables) as alias:
            copying.copy_tables(apps, alias, "default")
        forget_deleted_rows()
        return kind(folders, *arguments)

    return new


def explore(new_trial):
    # Shrinking would take many minutes, and a failure prints its steps without it.
    size = hypothesis_settings(max_examples=TRIALS, stateful_step_count=20, phases=[Phase.generate])
    run_state_machine_as_test(seed(SEED)(lambda: new_trial()), settings=size)


def test_pay_erasure_and_access_hold_whatever_happens_in_whatever_order(new_trial):
    explore(new_trial)


def test_prolific_pays_each_worker_once_whatever_happens_in_whatever_order(new_trial, mock):  # noqa: F811
    explore(lambda: new_trial(ThroughProlific, mock))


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
    "an admin is deleted, and an id expires, between a backup and its restore elsewhere": [
        *(("give_role", "dee", "admin"), FINISH, FINISH, BACKUP, ("give_role", "dee", None)),
        *(("mark_paid", 0, "approval"), ("let_the_periods_run_out",)),
        ("restore_on_another_machine", 0),
    ],
}
LOST_ANSWER = ("keep_up", "/pay/", "cut_after", True)
SEND_BONUS = ("send", "Pay the bonuses", 0)
RETURNED = [FINISH, ("return_the_submission", "cat")]
PROLIFIC_ORDERS = {
    "a bonus that is queued in the backup has left, with no answer": [
        *(*RETURNED, SEND_BONUS, BACKUP, LOST_ANSWER, RESTORE, SEND_BONUS, ("keep_up",))
    ],
    "a bonus is on its way while its id runs out and the machine is lost": [
        *(*RETURNED, BACKUP, SEND_BONUS, LOST_ANSWER, ("let_the_periods_run_out",)),
        *(("restore_on_another_machine", 0), SEND_BONUS, ("keep_up",)),
    ],
}


def play(trial, order):
    for name, *arguments in order:
        getattr(trial, name)(*arguments)
        trial.check()


def test_pay_holds_in_the_rare_orders(new_trial):
    for title, order in ORDERS.items():
        print(title)
        play(new_trial(), order)


def test_prolific_pays_once_in_the_rare_orders(new_trial, mock):  # noqa: F811
    for title, order in PROLIFIC_ORDERS.items():
        print(title)
        play(trial := new_trial(ThroughProlific, mock), order)
        assert trial.had(trial.workers["cat"]) == 1.5
