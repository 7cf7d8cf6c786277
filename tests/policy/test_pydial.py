"""Callroom inside PyDial's simulator. The tests that need a copy of it skip without one."""

from pathlib import Path
from random import Random

import pytest
from django.conf import settings

from benchmarks import pydial
from benchmarks.against_rules import return_of
from benchmarks.pydial.acts import for_pydial
from benchmarks.pydial.callers import PyDialCallers
from dialogue.acts import Act
from policy.baselines import AtRandom, HandWritten


def test_the_benchmark_skips_without_a_copy(settings):
    settings.CALLROOM_PYDIAL = ""
    assert "CALLROOM_PYDIAL" in pydial.run(0)["skipped"]


@pytest.mark.parametrize(
    ("reply", "written"),
    [
        (
            [("offer", "name", 'The "Oak"'), ("inform", "area", "north"), ("unknown", "phone")],
            'inform(name="The \'Oak\'",area="north",phone="not available")',
        ),
        (
            [("canthelp", "food", "thai"), ("canthelp.exception", "name", "oak")],
            'inform(name=none,name!="oak",food="thai")',
        ),
        ([("expl-conf", "food", "dontcare")], 'confirm(food="dontcare")'),
        (
            [("select", "area", "east"), ("select", "area", "west")],
            'select(area="east",area="west")',
        ),
        ([("request", "food")], "request(food)"),
        ([("help",)], "hello()"),
    ],
)
def test_a_reply_is_written_as_pydial_writes_it(reply, written):
    assert for_pydial(tuple(Act(*each) for each in reply)) == written


def calls_in_pydial(copy):
    """For each policy and call: our return, the evaluator's, and how many turns were misheard."""
    callers, found = PyDialCallers(copy, "env6-hdc-CR", "CamRestaurants"), {}
    for policy in (HandWritten(), AtRandom()):
        for seed in range(100):
            call = callers.call(policy, Random(seed))
            turns = zip(call.said, call.exchanges, strict=True)
            misheard = sum(said != turn.caller[0].acts for said, turn in turns)
            row = (return_of(call), callers._judge.total_reward, misheard, len(call.said))
            found.setdefault(type(policy), []).append(row)
    return found


@pytest.fixture(scope="module")
def calls(corpora):
    if not settings.CALLROOM_PYDIAL:
        pytest.skip("CALLROOM_PYDIAL names no copy of PyDial.")
    return pydial.in_own_process(calls_in_pydial, Path(settings.CALLROOM_PYDIAL))


def test_a_calls_return_is_what_pydials_evaluator_gave(calls):
    assert all(ours == theirs for rows in calls.values() for ours, theirs, *_ in rows)


def test_the_rules_get_through_pydials_errors_and_chance_does_not(calls):
    rules, _, misheard, turns = map(sum, zip(*calls[HandWritten], strict=True))
    assert 0.24 < misheard / turns < 0.34
    assert rules / 100 > 9.5
    assert sum(row[0] for row in calls[AtRandom]) / 100 < 5
