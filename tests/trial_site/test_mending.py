"""Learners of `shared_gp`'s retired design: they stay as they are until their owner mends them."""

from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pytest
from django.core.files.storage import default_storage
from django.core.management import CommandError

from callroom.parts.saved_policies import SavedPolicy
from policy.choice_features import NAMES
from policy.shared_designs import RETIRED
from policy.shared_gp import is_retired, shared_gp
from tests.trial_site.calling import process, typed_call
from trial_site.calls.models import Turn
from trial_site.dashboard.health import health_of
from trial_site.learning import versions
from trial_site.learning.mending import mending_notice, mending_statement
from trial_site.learning.models import Update
from trial_site.learning.records import record_of
from trial_site.studies.models import Learner, Study


@pytest.fixture
def earlier(make_study):
    """A study with three calls, stored as the retired design stored them."""
    with patch("policy.shared_gp.WarySettings", type("Before", (), {"__new__": lambda _: RETIRED})):
        study = make_study(arms=["objective"], starting_policy="empty")
    for _ in range(3):
        process(typed_call(study))
    for turn in Turn.objects.all():
        turn.policy_features = turn.policy_features[: len(NAMES)]
        turn.save()
    return study


def latest_policy():
    return versions.load(versions.latest_version(Learner.objects.get())).policy


def taught_the_same_calls(domain):
    policy = shared_gp(domain)
    for update in Update.objects.order_by("pk"):
        episode = record_of(update.call).episode
        policy.learn(replace(episode, success=update.reward))
    return pytest.approx(policy.to_arrays()["trace_sums"])


def lose(*stored):
    for version in stored:
        Path(default_storage.path(version.file)).unlink()


def test_it_keeps_its_settings_and_its_owner_is_told(earlier, command):
    process(typed_call(earlier))
    command("rebuild", "trial")
    assert command("verify", "trial", "--json")[0]["updates"] == 4
    assert latest_policy().settings == RETIRED
    notice = command("status", "trial", "--json")[0]["notice"]
    assert "rebuild trial --mend" in notice
    assert notice in health_of(earlier).troubles


def test_a_new_study_has_no_notice(make_study):
    assert mending_notice(make_study()) == ""


def test_mending_teaches_the_new_design_the_same_calls(earlier, command, domain):
    expected = taught_the_same_calls(domain)
    (done,) = command("rebuild", "trial", "--mend", "--json")[0]["learners"]
    assert done["mended"]
    assert latest_policy().to_arrays()["trace_sums"] == expected
    assert mending_notice(earlier) == ""
    assert "after 3 of its calls" in mending_statement(earlier.arms.get())


def test_a_mended_learner_goes_on_learning_and_verifies_from_stored_features(earlier, command):
    command("rebuild", "trial", "--mend")
    process(typed_call(earlier))
    with patch("policy.shared_gp.ChoiceFeatures.__call__", side_effect=AssertionError):
        assert command("verify", "trial", "--json")[0]["updates"] == 4


def test_an_evaluated_policy_stays_and_can_be_exported_mended(earlier, command, domain, tmp_path):
    Study.objects.update(evaluating=True)
    with pytest.raises(CommandError, match="export_policy trial --mend"):
        command("rebuild", "trial", "--mend")
    command("export_policy", "trial", "--mend", "--out", tmp_path / "mended.npz")
    exported = SavedPolicy.read(tmp_path / "mended.npz").arrays
    assert exported["trace_sums"] == taught_the_same_calls(domain)
    assert latest_policy().settings == RETIRED


@pytest.mark.parametrize("mended", [False, True])
@pytest.mark.parametrize("latest_too", [False, True])
def test_lost_versions_come_back_in_the_design_that_they_had(earlier, command, mended, latest_too):
    command("rebuild", "trial", *["--mend"] * mended)
    learner = Learner.objects.get()
    lose(learner.versions.get(number=0), *[versions.latest_version(learner)] * latest_too)
    command("rebuild", "trial")
    assert is_retired(latest_policy().to_arrays()) != mended
