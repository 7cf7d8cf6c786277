"""A restore brings back data, and never undoes a later decision."""

import shutil
import sqlite3
import tarfile
from contextlib import closing

import pytest
from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command
from django.db import connection
from django.test import Client

from tests.trial_site.calling import joined, process, step, submit, typed_call
from trial_site.calls.models import Call, ModelUse
from trial_site.design.lifecycle import act, delete_draft, revise
from trial_site.design.rehearsal import discard_rehearsal, rehearsal_of
from trial_site.learning.rebuilding import set_exclusion
from trial_site.operations.restore_hold import unconfirmed_restore
from trial_site.privacy.withdrawal import withdraw
from trial_site.review import pay
from trial_site.store.automatic_backups import automatic_backups, backups_folder
from trial_site.studies.models import FormerWorkers, Participant, Payment, Study
from trial_site.studies.plan import parse_plan
from trial_site.upkeep.decisions.record import recorded_rows
from trial_site.web.sign_in import sign_in_path

LINK = "/s/paid/?PROLIFIC_PID=new&STUDY_ID=s&SESSION_ID=new"
# A restore takes these from the backup.
DATA = """
    django_admin_log auth_group auth_permission django_content_type
    calls_answerset calls_lateanswer calls_note calls_rating calls_score calls_storedrequest
    calls_transcript calls_turn learning_erasure learning_sentreward learning_update
    learning_verdict
    operations_attempt operations_heartbeat operations_job review_notice studies_problemreport
    listening_label listening_listener listening_round listening_roundcall preferences_preference
    recordings_recording scenarios_endstate scenarios_toolcall scenarios_turninhand
"""


@pytest.fixture
def study(paid_study):
    study = paid_study(arms=["objective"], starting_policy="empty")
    for name in ("stayer", "leaver"):
        worker = joined(study, platform_id=name)
        for _ in range(2):
            process(typed_call(worker, f"korean food for {name}zq"))
    study.refresh_from_db()
    yield study
    shutil.rmtree(backups_folder(), ignore_errors=True)


@pytest.fixture
def backed_up(command, tmp_path):
    """It makes a backup, and gives a function that restores it."""

    def back_up():
        command("backup", backup := tmp_path / "backup.tar")
        return lambda *flags: command("restore", backup, "--replace", *flags)

    return back_up


def signed_in(user):
    browser = Client()
    browser.get(sign_in_path(user))
    assert is_signed_in(browser)
    return browser


def is_signed_in(browser):
    return browser.get("/staff/").status_code == 200


def lose_the_home():
    call_command("flush", interactive=False)
    shutil.rmtree(settings.MEDIA_ROOT)


def withdraw_and_pay(study):
    withdraw(study.participants.get(platform_id="leaver"))
    pay.mark_paid(study, [line.key for line in pay.due(study)], by="admin")


def test_every_table_is_either_data_or_a_record_of_decisions():
    recorded = {rows.model._meta.db_table for rows in recorded_rows()}
    unchosen = {each._meta.db_table for each in apps.get_models()} - recorded - set(DATA.split())
    assert not unchosen, "Add each to DATA above, or keep it in trial_site/upkeep/decisions/."


def test_a_deleted_admin_stays_out(study, backed_up):
    gone = User.objects.create_superuser("gone", password="right")
    browser, link = signed_in(gone), sign_in_path(User.objects.get())
    restore = backed_up()
    gone.delete()
    restore()
    assert not is_signed_in(browser)
    assert Client().get(link).status_code == 403
    assert not Client().login(username="gone", password="right")


def test_users_keep_their_later_names_roles_passwords_and_studies(study, backed_up):
    ann, bo = (User.objects.create_superuser(name) for name in ("ann", "bo"))
    study.researchers.add(ann)
    restore = backed_up()
    for user, name in ((ann, "x"), (bo, "ann"), (ann, "bo")):
        User.objects.filter(pk=user.pk).update(username=name, password=name, is_superuser=False)
    study.researchers.set([User.objects.create_user("new", is_staff=True)])
    before = list(User.objects.order_by("pk").values())
    restore()
    assert list(User.objects.order_by("pk").values()) == before
    assert [each.username for each in study.researchers.all()] == ["new"]
    assert User.objects.create_user("next").pk > before[-1]["id"]


def test_staff_are_signed_out_and_a_used_link_stays_used(study, backed_up):
    link = sign_in_path(User.objects.create_superuser("ann"))
    restore = backed_up()
    (browser := Client()).get(link)
    restore()
    assert not is_signed_in(browser)
    assert Client().get(link).status_code == 403


def test_a_worker_who_came_since_can_still_withdraw_from_their_browser(study, backed_up):
    restore, browser = backed_up(), Client()
    submit(browser.get(LINK, follow=True), "consent", agree="yes")
    restore()
    assert step(browser.post("/s/paid/withdraw/", follow=True)) == "withdrawn"


@pytest.mark.parametrize("actions", [["close"], ["pause"], ["evaluate"], ["close", "open"]])
def test_a_study_keeps_its_later_state_and_settings(study, backed_up, command, actions):
    restore = backed_up()
    revise(study, study.plan.model_copy(update={"title": "Later", "token_budget": 7}))
    for action in actions:
        act(study, action)
    before = Study.objects.values().get()
    restore()
    assert Study.objects.values().get() == before
    assert not unconfirmed_restore()
    assert command("verify", "paid", "--json")[0]["updates"] == 4


def test_an_exclusion_before_a_later_evaluation_is_out_of_the_policy(study, backed_up, command):
    restore = backed_up()
    set_exclusion(study.participants.first(), "Lied")
    act(study, "evaluate")
    restore()
    assert command("verify", "paid", "--json")[0]["updates"] == 2


def test_tokens_that_were_spent_stay_spent(study, backed_up):
    ModelUse.objects.create(arm=study.arms.get(), tokens=10, cost=0.1)
    restore = backed_up()
    ModelUse.objects.update(tokens=900, cost=9)
    restore()
    assert list(ModelUse.objects.values_list("tokens", "cost")) == [(900, 9)]


def test_a_study_that_was_redefined_since_keeps_its_new_arms(paid_study, backed_up, command):
    study = paid_study(arms=["objective"], starting_policy="empty")
    restore = backed_up()
    revise(study, parse_plan(study.definition | {"arms": ["subjective", "hand_written"]}))
    restore()
    assert [arm.name for arm in study.arms.all()] == ["subjective", "hand_written"]
    assert process(typed_call(Study.objects.get()), rating=True).stage == "learned"
    command("verify", "paid")


def test_drafts_and_rehearsals_stay_deleted_and_new_drafts_stay(study, make_study, backed_up):
    def draft(name):
        made = make_study(name, arms=["objective"], starting_policy="empty")
        Study.objects.filter(pk=made.pk).update(state="draft")
        return made

    old = draft("old")
    typed_call(rehearsal_of(Study.objects.get(slug="old")))
    restore = backed_up()
    discard_rehearsal(old), delete_draft(old)
    draft("new")
    restore()
    assert dict(Study.objects.values_list("slug", "state")) == {"paid": "open", "new": "draft"}


def test_hashes_that_a_closing_erased_stay_erased(study, backed_up):
    FormerWorkers.objects.create(study=study, hashes=["abc"])
    restore = backed_up()
    act(study, "close"), act(study, "open")
    restore()
    assert FormerWorkers.objects.get().hashes == []


def test_a_restore_can_itself_be_undone(study, backed_up, command):
    restore = backed_up()
    process(typed_call(study))
    restore()
    command("restore", *automatic_backups(), "--replace")
    assert Call.objects.count() == 5
    assert not unconfirmed_restore()


def later_home(folder):
    shutil.copytree(settings.MEDIA_ROOT, folder / "files")
    with closing(sqlite3.connect(folder / "callroom.sqlite3")) as copy:
        connection.connection.backup(copy)


@pytest.mark.parametrize("form", ["decisions", "backup", "home"])
def test_an_empty_home_takes_the_later_record_that_it_is_given(
    study, backed_up, command, tmp_path, form
):
    if form == "home" and connection.vendor != "sqlite":
        pytest.skip("Only SQLite's database is in the home.")
    gone, restore, later = User.objects.create_superuser("gone"), backed_up(), tmp_path / "later"
    withdraw_and_pay(study)
    act(study, "close"), gone.delete()
    if form == "home":
        later_home(later)
    else:
        command("backup", later, *["--decisions"] * (form == "decisions"))
    lose_the_home()
    restore("--later", later)
    assert not unconfirmed_restore()
    assert [call.participant.platform_id for call in Call.objects.all()] == ["stayer"] * 2
    assert (Study.objects.get().state, Payment.objects.count()) == ("closed", 2)
    assert not User.objects.exists()
    assert command("verify", "paid", "--json")[0]["updates"] == 2


def test_a_record_of_decisions_has_no_words_and_is_no_backup(study, command, tmp_path):
    typed_call(study, "zebediah", end=None)
    Participant.objects.update(answers={"Why?": "zebediah"})
    command("backup", record := tmp_path / "record.tar", "--decisions")
    with tarfile.open(record) as archive:
        content = archive.extractfile("callroom.sqlite3").read()
    assert b"stayer" in content
    assert not (b"stayerzq" in content or b"zebediah" in content)
    with pytest.raises(CommandError, match="decisions and no calls"):
        command("restore", record, "--replace")


def test_a_record_that_is_older_than_the_backup_is_refused(study, backed_up, command, tmp_path):
    command("backup", older := tmp_path / "older.tar", "--decisions")
    withdraw_and_pay(study)
    with pytest.raises(CommandError, match="is older than"):
        backed_up()("--later", older)


@pytest.fixture
def held(study, backed_up):
    """Restored into an empty home. It gives the function that restores again."""
    User.objects.create_superuser("gone", password="right")
    restore = backed_up()
    lose_the_home()
    restore()
    return restore


def test_without_the_later_record_nobody_is_admitted_until_it_is_confirmed(held, command):
    assert "This study is paused" in Client().get(LINK, follow=True).text
    assert Participant.objects.count() == 2
    command("restore", "--confirm")
    assert step(Client().get(LINK, follow=True)) == "consent"


def test_without_the_later_record_nobody_is_listed_for_pay(held, command):
    admin = signed_in(User.objects.get())
    for page in ("payments", "prolific"):
        text = admin.get(f"/staff/studies/paid/{page}/").text
        assert "restore --confirm" in text and "stayer" not in text
        assert admin.post(f"/staff/studies/paid/{page}/").status_code == 503
    command("restore", "--confirm")
    assert "stayer" in admin.get("/staff/studies/paid/payments/").text


def test_without_the_later_record_no_old_password_signs_in(held):
    (browser := Client()).post("/admin/login/", {"username": "gone", "password": "right"})
    assert not is_signed_in(browser)


def test_restoring_once_more_confirms_nothing(held):
    held()
    assert unconfirmed_restore()


def test_a_home_that_was_left_behind_is_no_later_record(study, command, tmp_path):
    command("backup", first := tmp_path / "first.tar")
    withdraw_and_pay(study)
    act(study, "close")
    command("backup", second := tmp_path / "second.tar")
    lose_the_home()
    command("restore", first, "--confirm")
    command("restore", second, "--replace")
    assert Study.objects.get().state == "closed"
    assert unconfirmed_restore()


def test_a_held_home_gives_way_to_a_newer_backup(study, command, tmp_path):
    command("backup", first := tmp_path / "first.tar")
    act(study, "pause")
    command("backup", second := tmp_path / "second.tar")
    lose_the_home()
    command("restore", first)
    command("restore", second, "--replace")
    assert Study.objects.get().state == "paused"
