from pathlib import Path

import pytest
from django.core.management import CommandError
from django.db import connection

from tests.trial_site.calling import joined, typed_call
from trial_site.learning import versions
from trial_site.studies import creation
from trial_site.studies.lifecycle import revise
from trial_site.studies.models import Learner, Study
from trial_site.studies.plan import Mistakes, parse_plan, read_plan
from trial_site.studies.rehearsal import rehearsal_of

SAMPLE = Path(__file__).parents[2] / "docs" / "study.toml"
BASE = 'name = "x"\ncontact = "a@example.org"\n'


def test_the_sample_file_makes_sus_trial(command, transactional_db):
    command("create_study", SAMPLE)
    study = Study.objects.get()
    assert (study.state, study.plan.spot_check_rate, study.plan.show_replies) == ("draft", 1, False)
    assert {arm.name: (arm.learners.count(), arm.quota) for arm in study.arms.all()} == {
        "active_gp_paper": (3, 850),
        "subjective": (3, 850),
        "offline_rnn": (3, 500),
        "agreement": (3, 850),
    }
    assert not versions.policy_at(Learner.objects.first().pk, 0).to_arrays()["return_sums"].any()
    with pytest.raises(CommandError, match="name: There is a study"):
        command("create_study", SAMPLE)


def test_vandykes_arms_each_have_their_own_reward_model(transactional_db):
    study = creation.create_study(read_plan(f'{BASE}preset = "vandyke2015"\npay = 3'.encode()))
    pool3, pool4 = (arm.components["offline_rnn"] for arm in study.arms.all())
    assert (study.domain, study.plan.one_call_at_a_time) == ("laptops", True) and pool3 != pool4


@pytest.mark.parametrize(
    ("text", "field"),
    [
        ("calls_per_workr = 3", "calls_per_workr"),
        ("spot_check_rate = 15", "spot_check_rate"),
        ("pay = 1.999", "pay"),
        ('platform = "prolific"', "pay"),
        ('preset = "su2019"', "preset"),
        ('domain = "hotelz"', "domain"),
        ('recogniser = "siri"', "recogniser"),
        ('arms = ["subjective", "subjective"]', "arms"),
        ('arms = ["subjective", "gp"]', "arms.2.method"),
        ('tasks = false\narms = ["objective"]', "arms.1.method"),
        ('[[arms]]\nmethod = "offline_rnn"\nreward_model = "mine"', "arms.1.reward_model"),
        ('[[questions]]\ntext = "Why?"\nafter = "lunch"', "questions.1.after"),
    ],
)
def test_a_mistake_is_named_by_its_field(db, text, field):
    with pytest.raises(Mistakes) as caught:
        creation.create_study(read_plan((BASE + text).encode()))
    assert list(caught.value.by_field) == [field] and not Study.objects.exists()


def test_the_form_creates_a_study_without_holding_up_calls(
    transactional_db, admin_client, monkeypatch
):
    def pin(content, real=creation.pin):
        assert not connection.in_atomic_block, "Live calls would wait for the database's lock."
        return real(content)

    monkeypatch.setattr(creation, "pin", pin)
    fields = {"name": "pilot", "contact": "a@example.org", "consent": "Yes?", "tasks": "on"}
    fields |= {"arms-1-method": "subjective", "arms-3-method": "objective", "arms-3-learners": "x"}
    page = admin_client.post("/staff/new-study/", fields)
    assert 'id="id_arms-3-learners_error"' in page.text
    admin_client.post("/staff/new-study/", fields | {"arms-3-learners": "2"})
    study = Study.objects.get()
    assert [arm.learners.count() for arm in study.arms.all()] == [3, 2]
    assert read_plan(admin_client.get("/staff/studies/pilot/settings.toml").content) == study.plan


def test_the_experiment_locks_at_the_first_real_call_and_not_at_a_rehearsal(paid_study):
    study = paid_study()

    def change(**fields):
        study.refresh_from_db()
        revise(study, parse_plan(study.definition | fields))

    typed_call(rehearsal_of(study))
    change(arms=["subjective"], learners=2)
    assert [str(each) for each in Learner.objects.all()] == [
        f"paid / subjective {n}" for n in (1, 2)
    ]
    typed_call(joined(study))
    with pytest.raises(Mistakes, match="spot_check_rate: This defines the experiment"):
        change(spot_check_rate=0.5)
    with pytest.raises(Mistakes, match=r"pay: .* only rise"):
        change(pay="2.00")
    change(pay="4.00", title="Better paid")
    assert (Study.objects.get().plan.pay, Study.objects.get().title) == (4, "Better paid")
