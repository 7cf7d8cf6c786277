import shutil
from collections import Counter

import pytest
from django.core.files.storage import default_storage

from callroom.parts import catalogue
from tests.trial_site.calling import typed_call
from trial_site.calls.models import Call
from trial_site.learning import versions
from trial_site.learning.tasks import judge_call
from trial_site.live.admission import obstacle


def test_calls_are_spread_evenly_over_learners(make_study):
    study = make_study(arms=("active_gp", "objective"), learners=2)
    assert set(Counter(typed_call(study).learner for _ in range(8)).values()) == {2}


def test_a_study_keeps_its_domain_when_the_shipped_one_changes(make_study, monkeypatch, tmp_path):
    study = make_study()
    monkeypatch.setattr(catalogue, "SHIPPED_DOMAINS", tmp_path)
    assert "Korean" in typed_call(study, "korean food").turns.get().reply


def test_a_study_pauses_while_a_pinned_file_is_missing(make_study, client, tmp_path):
    study = make_study()
    path = default_storage.path(f"components/{study.components['understanding']}")
    shutil.move(path, tmp_path / "kept")
    page = client.get("/s/trial/")
    shutil.move(tmp_path / "kept", path)
    assert page.status_code == 503 and "paused" in page.text and "components/" not in page.text
    assert client.get("/s/trial/").status_code == 200


def test_no_other_speech_model_is_substituted(make_study, models, settings, tmp_path):
    study = make_study(recogniser="whisper")
    settings.CALLROOM_MODELS = tmp_path
    assert "fetch_models whisper" in obstacle(study)
    (tmp_path / "whisper").mkdir()
    (tmp_path / "whisper" / "fingerprint.txt").write_text("another")
    assert "not the one that it began with" in obstacle(study)


def test_a_nearly_full_disk_admits_no_new_call(make_study, client, settings):
    make_study()
    client.get("/s/trial/")
    settings.MIN_FREE_BYTES = 10**18
    assert client.post("/s/trial/calls/", {"task": 1}).status_code == 503


def test_a_double_click_starts_one_call_and_a_stale_tab_none(make_study, client):
    make_study()
    client.get("/s/trial/")
    statuses = [client.post("/s/trial/calls/", {"task": task}).status_code for task in (7, 1, 1)]
    assert (statuses, Call.objects.count()) == ([409, 200, 200], 1)


@pytest.mark.parametrize("path", ["/", "/s/trial/"])
def test_pages_load_nothing_from_elsewhere(make_study, client, path):
    make_study()
    assert "default-src 'self'" in client.get(path).headers["Content-Security-Policy"]


def test_a_study_pauses_and_its_calls_wait_while_a_learners_file_is_missing(make_study, tmp_path):
    study = make_study()
    call = typed_call(study)
    path = default_storage.path(versions.latest_version(call.learner).file)
    shutil.move(path, tmp_path / "kept")
    for _ in range(4):
        judge_call(call.pk)
    assert "learner's file" in obstacle(study) and Call.objects.get().stage == "ended"
    shutil.move(tmp_path / "kept", path)
    judge_call(call.pk)
    assert obstacle(study) == "" and Call.objects.get().stage == "judged"
