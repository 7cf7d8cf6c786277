"""An upload never puts old rows back, and removing one leaves its domain with its maker."""

import shutil

import pytest
import requests
from django.contrib.auth.models import User
from django.core.files.storage import default_storage

from callroom.parts import catalogue
from tests.trial_site.tabs import Tab
from tests.trial_site.test_domain_pages import HUTS, upload
from trial_site.domains.removing import version_of
from trial_site.operations.models import Job
from trial_site.upkeep.sweep import run_job

NEWER = "Hut,Grade,Fee\nDune,snug,3\nElm,grand,8\n"
CHANGE = "/staff/domains/huts/change/"
TICKS = {"column": ["grade", "fee"], "search": ["grade"], "ask": ["grade", "fee"]}


@pytest.fixture
def maker(transactional_db, client):
    """A researcher."""
    shutil.rmtree(catalogue.own_folder("huts"), ignore_errors=True)
    client.force_login(User.objects.create(username="maker", is_staff=True))
    yield client
    shutil.rmtree(catalogue.own_folder("huts"), ignore_errors=True)


def make(page):
    page.press("the domain", **TICKS)
    for job in Job.objects.filter(state="queued").order_by("pk"):
        run_job(job.pk)
    return page.path.partition("?")[0]


def names():
    return list(catalogue.find_domain("huts").names)


def test_the_latest_upload_can_change_the_columns(maker):
    path = make(upload(maker, HUTS))
    page = Tab(maker, f"{path}?change").press("Show how", noun="bothy", **TICKS)
    make(page)
    assert catalogue.find_domain("huts").nouns[0] == "bothy"


def test_an_earlier_upload_offers_no_change_of_columns(maker):
    first = make(upload(maker, HUTS))
    make(upload(maker, NEWER, CHANGE))
    assert "out of date" in Tab(maker, f"{first}?change").text


def test_an_old_tab_puts_no_old_rows_back(maker):
    old = Tab(maker, f"{make(upload(maker, HUTS))}?change")
    make(upload(maker, NEWER, CHANGE))
    make(old)
    assert names() == ["Dune", "Elm"]


def test_an_update_that_was_overtaken_in_the_queue_changes_nothing(maker):
    make(upload(maker, HUTS))
    first, second = upload(maker, NEWER, CHANGE), upload(maker, HUTS, CHANGE)
    first.press("the domain", **TICKS)
    make(second)
    assert names() == ["Dune", "Elm"]


def test_removing_an_upload_leaves_the_domain_with_its_maker(maker):
    Tab(maker, f"{make(upload(maker, HUTS))}?change").press("Remove this upload")
    assert "Update the domain" in upload(maker, NEWER, CHANGE).text


def test_removing_an_upload_deletes_its_file(maker):
    path = make(upload(maker, HUTS))
    file = Job.objects.get().file
    Tab(maker, f"{path}?change").press("Remove this upload")
    assert not default_storage.exists(file)


def test_its_maker_can_remove_a_domain_whose_upload_has_gone(maker):
    Tab(maker, f"{make(upload(maker, HUTS))}?change").press("Remove this upload")
    maker.post(CHANGE, {"sure": "on", "version": version_of("huts")})
    assert "huts" not in catalogue.domain_names()


def test_an_update_may_be_as_large_as_a_first_upload(site_without_workers):
    # It gets as far as the check of its form.
    assert requests.post(site_without_workers + CHANGE, b"x" * 3_000_000).status_code == 403
