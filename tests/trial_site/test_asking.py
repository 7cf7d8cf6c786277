"""The site draws whom to ask, and keeps each chance."""

from random import Random

from tests.trial_site.calling import process, typed_call
from trial_site.analysis.call_columns import load_columns
from trial_site.analysis.results import mean_row
from trial_site.learning import steps
from trial_site.learning.rebuilding import set_exclusion
from trial_site.learning.tasks import learn_calls
from trial_site.privacy.redaction import redact
from trial_site.studies.models import Learner
from trial_site.upkeep.verification import verify


def rated(study):
    return mean_row("active_gp", load_columns(study).of_arm("active_gp"), "rated")


def test_an_arm_that_asks_about_few_calls_has_a_rated_success_that_no_rebuild_changes(
    make_study, monkeypatch
):
    rng = Random(0)
    monkeypatch.setattr(steps, "SystemRandom", lambda: rng)
    study = make_study(starting_policy="empty")
    calls = [process(typed_call(study, "thai food"), rating=n % 3 > 0) for n in range(12)]
    chances = [call.verdict.rating_chance for call in calls]
    assert chances[:5] == [1] * 5 and all(0.02 <= each < 0.5 for each in chances[5:])
    before = rated(study)
    assert before["calls"] == 12 > before["ratings"]
    assert before["low"] < before["mean"] < before["high"]

    set_exclusion(calls[0].participant, "careless")
    learn_calls(calls[0].learner_id)
    assert rated(study) == before


def test_the_stored_chance_includes_the_spot_checks(make_study):
    call = process(typed_call(make_study(arms=["offline_rnn"], spot_check_rate=0.25)))
    assert call.verdict.rating_chance == 0.25
    assert call.verdict.predicted_rating == call.verdict.probability


def test_a_redaction_takes_the_words_out_of_the_reward_model(make_study):
    study = make_study(starting_policy="empty")
    call = process(typed_call(study, "my name is Zebedee", "thai food"), rating=True)
    redact(call.turns.first())
    assert Learner.stale().exists()
    learn_calls(call.learner_id)
    assert not verify(study).problems
