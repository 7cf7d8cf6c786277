"""A worker whose id has expired takes part once, and no hash of it outlasts the study."""

import shutil

import pytest
from django.test import Client

from tests.trial_site.calling import step, submit
from tests.trial_site.tabs import Tab
from tests.trial_site.test_retention import a_day_of_notice, held_anywhere, last_seen
from tests.trial_site.test_worker_path import PAGE, agree, arrive
from trial_site.design.lifecycle import act
from trial_site.review.expiry import expire
from trial_site.store.automatic_backups import backup_path, backups_folder
from trial_site.studies.models import FormerWorkers, Participant


@pytest.fixture
def study(paid_study):
    return paid_study(starting_policy="empty", keep_platform_ids_days=7)


def expired(name, agrees=True, **then):
    """Their browser and their page, from before their id was erased."""
    browser, page = arrive(name)
    if agrees:
        page = submit(page, "consent", agree="yes")
    Participant.objects.filter(platform_id=name).update(**then)
    last_seen(Participant.objects.get(platform_id=name), 8)
    a_day_of_notice()
    assert not Participant.objects.filter(platform_id=name).exists()
    return browser, page


def test_the_consent_tells_of_the_hash(study):
    assert "a keyed hash" in arrive()[1].text


def test_they_are_turned_away_from_any_browser(study):
    own, _ = expired("ann")
    for browser in (own, Client()):
        assert step(arrive("ANN", browser, SESSION_ID="another")[1]) == "took-part"
    assert Participant.objects.count() == 1
    assert step(arrive("bob")[1]) == "consent"


def test_the_hashes_keep_no_order_of_arrival(study):
    for name in ("ann", "bob", "cat", "dan"):
        expired(name)
    hashes = FormerWorkers.objects.get().hashes
    assert len(hashes) == 4 and hashes == sorted(hashes)


def test_closing_forgets_them_and_opening_again_says_so(study, admin_client):
    expired("ann")
    act(study, "close")
    assert not FormerWorkers.objects.exclude(hashes=[]).exists()
    question = Tab(admin_client, "/staff/studies/paid/settings/").press("Open the study")
    assert "1 worker are erased, so they could take part again" in question.text


def test_no_hash_is_kept_against_an_earlier_consent(study):
    expired("ann", consent_text="We erase your platform id 7 days after you last take part.")
    assert not FormerWorkers.objects.exists()


def test_nobody_goes_on_working_with_no_id_to_pay(study):
    browser, _ = expired("ann")
    assert step(browser.get(PAGE)) == "over"


def test_a_visitor_whose_id_has_gone_starts_again_from_prolific(study):
    browser, _ = expired("ann", agrees=False)
    assert step(agree(browser, text=study.plan.consent_in_full)) == "bad-link"
    assert step(arrive("ann", browser)[1]) == "consent"


def test_closing_takes_them_out_of_the_sites_own_backups(study, command, tmp_path):
    expired("ann")
    (hashed,) = FormerWorkers.objects.get().hashes
    command("backup", tmp_path / "own.tar")
    shutil.copy(tmp_path / "own.tar", backup_path("tar"))
    try:
        assert held_anywhere(hashed)
        act(study, "close")
        expire()
        assert not held_anywhere(hashed)
    finally:
        shutil.rmtree(backups_folder())
