import socket

import pytest

from trial_site.design.creation import check_new, create_study
from trial_site.design.lifecycle import revise
from trial_site.studies.plan import Mistakes, parse_plan

BASE = {"name": "x", "contact": "a@example.org", "learners": 1, "words_go_to": "a lab"}
AGENT = {"agent": {"name": "remote", "endpoint": "lab"}}


@pytest.fixture(autouse=True)
def endpoint(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as own:
        monkeypatch.setenv("CALLROOM_MODEL_LAB_URL", f"http://127.0.0.1:{own.getsockname()[1]}")
        yield


@pytest.mark.parametrize(
    ("settings", "scorer"),
    [
        ({}, "acts"),
        ({"scorer": "NOTE"}, "note"),
        ({"arms": ["subjective", AGENT]}, "note"),
        ({"arms": [AGENT], "tasks": False}, "acts"),
    ],
)
def test_the_scorer_is_the_note_where_an_agent_has_tasks(settings, scorer):
    assert parse_plan(BASE | settings).model_dump()["scorer"] == scorer


@pytest.mark.parametrize(
    ("settings", "field"),
    [
        ({"arms": [AGENT], "scorer": "acts"}, "scorer"),
        ({"scorer": "note", "tasks": False}, "scorer"),
        ({"arms": [AGENT | {"method": "objective"}]}, "arms.1.method"),
        ({"arms": [AGENT | {"reward": "agreement"}]}, "arms.1.method"),
    ],
)
def test_a_scorer_that_cannot_judge_an_arm_is_refused(db, settings, field):
    with pytest.raises(Mistakes) as caught:
        check_new(parse_plan(BASE | settings))
    assert list(caught.value.by_field) == [field]


def test_an_agents_study_that_was_stored_with_acts_stays_editable(transactional_db):
    study = create_study(parse_plan(BASE | {"arms": [AGENT]}))
    study.definition["scorer"] = "acts"
    study.definition["arms"][0]["method"] = "objective"
    study.save()
    revise(study, parse_plan(study.definition | {"title": "Another"}))
    assert (study.title, study.plan.scorer) == ("Another", "acts")
