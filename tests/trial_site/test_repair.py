"""Damaged learner files, `rebuild`, and a `verify` that tells damage from a study at work."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.db import connection

from tests.trial_site.calling import joined, process, spoken_call, typed_call
from trial_site.calls.models import Turn
from trial_site.dashboard.health import health_of
from trial_site.learning import versions
from trial_site.learning.models import ModelVersion
from trial_site.learning.replaying import are_alike
from trial_site.learning.tasks import learn_calls
from trial_site.live.admission import obstacle
from trial_site.participants.places import is_full
from trial_site.privacy.withdrawal import withdraw
from trial_site.upkeep import verification

DAMAGE = {
    "truncated": lambda content: content[: len(content) // 2],
    "empty": lambda content: b"",
    "one bit": lambda content: content[:9000] + bytes([content[9000] ^ 1]) + content[9001:],
}


def damage(version, kind="truncated"):
    path = Path(default_storage.path(version.file))
    path.write_bytes(DAMAGE[kind](path.read_bytes()))


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_damaged_learner_takes_no_calls_until_it_is_rebuilt(make_study, command, kind):
    study = make_study(learners=2, arms=["objective"])
    broken = process(typed_call(study)).learner
    sound = process(typed_call(study)).learner
    before = versions.load(versions.latest_version(broken))
    damage(versions.latest_version(broken), kind)

    assert {process(typed_call(study)).learner for _ in range(4)} == {sound}
    assert obstacle(study) == "" and list(versions.out_of_rotation(study)) == [broken.pk]
    damages = [each["damage"] for each in command("status", "trial", "--json")[0]["learners"]]
    assert [bool(each) for each in damages] == [broken.number == 1, broken.number == 2]
    assert any("1 learner takes no calls" in each for each in health_of(study).troubles)
    damage(versions.latest_version(sound), kind)
    assert "Run `rebuild`" in obstacle(study)
    with pytest.raises(CommandError, match="is damaged"):
        command("verify", "trial")

    (done,) = command("rebuild", "trial", "--json")
    assert sorted(each["replaced"] for each in done["learners"]) == [[1], [5]]
    assert are_alike(before, versions.load(versions.latest_version(broken)))
    assert typed_call(study).learner == broken
    command("verify", "trial")


def test_places_follow_the_calls_that_can_still_count(paid_study):
    study = paid_study(learners=2, quota=2, arms=["objective"])
    joined(study), joined(study, excluded_for="Odd")
    assert not is_full(study)
    damage(ModelVersion.objects.first())
    assert is_full(study)


def test_a_call_waits_for_its_damaged_learner_and_is_not_set_aside(make_study, command):
    call = typed_call(make_study(arms=["objective"]))
    damage(versions.latest_version(call.learner))
    assert {process(call).stage for _ in range(4)} == {"ended"}
    command("rebuild", "trial")
    assert process(call).stage == "learned"


@pytest.mark.parametrize("learners", [1, 2])
def test_version_0_is_made_again(make_study, command, learners):
    learner = process(typed_call(make_study(learners=learners)), rating=True).learner
    first = versions.read_version(learner.versions.get(number=0))
    for version in learner.versions.all():
        damage(version)
    command("rebuild", "trial")
    assert versions.read_version(learner.versions.get(number=0)) == first
    assert command("verify", "trial", "--json")[0]["updates"] == 1


def test_no_other_version_0_is_substituted(make_study, command):
    study = make_study(arms=["objective"])
    learner = process(typed_call(study)).learner
    # As if a later release shipped another starting policy.
    study.definition["starting_policy"] = "empty"
    study.save()
    damage(learner.versions.get(number=0))
    with pytest.raises(CommandError, match="from a backup"):
        command("rebuild", "trial")


def test_rebuild_brings_a_learner_into_line_with_its_log_and_then_leaves_it(make_study, command):
    process(typed_call(make_study(arms=["objective"])))
    Turn.objects.update(action="pardon")
    runs = [command("rebuild", "trial", "--json")[0] for _ in range(2)]
    assert [run["learners"][0]["changed"] for run in runs] == [True, False]
    command("verify", "trial")


def elsewhere(work):
    with ThreadPoolExecutor(1) as other:
        other.submit(work).result()
        other.submit(lambda: connection.close()).result()


def test_verify_finds_no_damage_in_a_study_that_goes_on(make_study, command, monkeypatch):
    study = make_study(arms=["objective"])
    calls = [process(spoken_call(study)) for _ in range(3)]

    def interrupt(module, name, work):
        real = getattr(module, name)

        def after_work(*arguments):
            monkeypatch.setattr(module, name, real)
            elsewhere(work)
            return real(*arguments)

        monkeypatch.setattr(module, name, after_work)

    interrupt(versions, "read_version", lambda: [process(typed_call(study)) for _ in range(4)])
    interrupt(verification, "_is_whole", lambda: withdraw(calls[1].participant))
    assert command("verify", "trial", "--json")[0]["updates"] == 7
    assert command("verify", "trial", "--json")[0]["rebuilding"] == 1
    learn_calls(calls[0].learner_id)
    assert command("verify", "trial", "--json")[0]["updates"] == 6
