"""A study file's mistakes are told all at once, and none that is only another's echo."""

import pytest

from trial_site.design.creation import new_plan
from trial_site.studies.plan import Mistakes, parse_plan

BASE = {"name": "x", "contact": "me"}


def mistakes(**given):
    with pytest.raises(Mistakes) as caught:
        new_plan(lambda: parse_plan(BASE | given))
    return caught.value.by_field


def feel(*subscales, **settings):
    questions = [{"text": "Good?", "subscale": each} for each in subscales]
    return {"name": "feel", "scale": 5, "questions": questions} | settings


def test_a_mistake_in_a_questionnaire_hides_no_other(db):
    found = mistakes(
        questionnaires=[{"use": "sassi"}, {"file": "gone.csv"}, feel("a", after="lunch")],
        quota=-1,
        baseline="nobody",
        domain="hotelz",
        platform="prolific",
        pay=1,
    )
    inner = {"questionnaires.1", "questionnaires.2", "questionnaires.3.after"}
    assert found.keys() == {*inner, "quota", "baseline", "domain", "pay"}


def test_each_faulty_question_is_named(db):
    questions = [{"text": "A", "reversed": True}, "B", {"text": "C", "min": 3, "max": 1}]
    (cause,) = mistakes(questionnaires=[{"name": "q", "questions": questions}]).values()
    assert "Question 1" in cause
    assert "Question 3" in cause


@pytest.mark.parametrize(
    ("given", "only"),
    [
        ({"calls_per_worker": "six", "block_calls": 3}, "calls_per_worker"),
        ({"calls_per_workr": 6, "block_calls": 3}, "calls_per_workr"),
        ({"arms": [{"name": "a", "quota": -1}, "random"], "baseline": "a"}, "arms.1.quota"),
        ({"arms": "two", "questions": [{"text": "Why?", "after": "call"}]}, "arms"),
    ],
)
def test_no_rule_is_judged_by_the_default_of_a_faulty_setting(db, given, only):
    assert list(mistakes(**given)) == [only]


def test_a_misspelt_policy_is_told_the_policies(db):
    (cause,) = mistakes(arms=["hand_writen"]).values()
    assert "Did you mean the policy 'hand_written'?" in cause
    assert "shared_gp" in cause


def test_subscales_that_differ_in_case_or_spacing_are_one():
    plan = parse_plan(BASE | {"questionnaires": [feel("speed", "SPEED.", "Fun  had", "fun_had")]})
    assert plan.questionnaires[0].subscales == {"speed": [0, 1], "Fun  had": [2, 3]}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"arms": [{"name": "Ours"}, {"name": "ours"}]}, "Two arms"),
        ({"questions": [{"text": "Tea?"}, {"text": "tea?"}]}, "Two questions"),
        ({"questionnaires": [feel("Total", "fun", total=True)]}, "The total is called"),
        (
            {"questionnaires": [feel(questions=[{"text": "A", "choices": ["Yes", "yes"]}])]},
            "Two choices",
        ),
        (
            {
                "questionnaires": [
                    feel(
                        questions=[
                            {"text": "A", "subscale": s, "scale": n}
                            for s, n in [("a", 5), ("A", 7)]
                        ]
                    )
                ]
            },
            "mixes scales",
        ),
    ],
)
def test_other_names_that_differ_only_in_case_are_refused(db, given, cause):
    assert cause in "".join(mistakes(**given).values())
