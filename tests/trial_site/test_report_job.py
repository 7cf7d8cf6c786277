"""The report is written in the background, and held until it is replaced or must be erased."""

import io
from zipfile import ZipFile

import pytest

from tests.trial_site.calling import joined
from trial_site.operations.models import Job
from trial_site.privacy.withdrawal import withdraw
from trial_site.report import jobs
from trial_site.store.files import read_stored, stored_under
from trial_site.upkeep.sweep import run_job

PAGE = "/staff/studies/paid/report/"


@pytest.fixture
def study(paid_study):
    return paid_study()


def written(client):
    client.post(PAGE)
    run_job(Job.objects.get().pk)
    return Job.objects.get()


def test_the_page_shows_progress_and_then_the_download(study, admin_client):
    assert "<progress" in admin_client.post(PAGE, follow=True).text
    job = written(admin_client)
    assert f"{PAGE}{job.pk}.zip" in admin_client.get(PAGE).text
    served = admin_client.get(f"{PAGE}{job.pk}.zip")
    assert "paid-report.zip" in served["Content-Disposition"]
    assert "paid-report/report.html" in ZipFile(io.BytesIO(read_stored(job.file))).namelist()


def test_a_new_report_replaces_the_last_and_its_link_leads_to_the_page(study, admin_client):
    first, second = written(admin_client), written(admin_client)
    assert list(stored_under("exports")) == [second.file]
    assert admin_client.get(f"{PAGE}{first.pk}.zip").url == PAGE


def test_a_report_is_not_among_the_exports(study, admin_client):
    job = written(admin_client)
    assert "None yet" in admin_client.get("/staff/studies/paid/exports/").text
    assert admin_client.get(f"/staff/studies/paid/exports/{job.pk}/").status_code == 404


def test_the_withdrawal_of_a_worker_without_calls_removes_it(study, admin_client):
    worker = joined(study)
    written(admin_client)
    withdraw(worker)
    assert not list(stored_under("exports"))
    assert "Removed after a withdrawal" in admin_client.get(PAGE).text


def test_a_withdrawal_while_it_is_written_starts_it_again(study, admin_client, monkeypatch):
    worker, bundle = joined(study), jobs.bundle
    monkeypatch.setattr(jobs, "bundle", lambda *given: (bundle(*given), withdraw(worker))[0])
    assert written(admin_client).state == "queued"
    assert not list(stored_under("exports"))
