"""States, tools and their limits."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from callroom.testing import WorldContract
from dialogue.errors import InputError
from dialogue.worlds.changes import changed, changes_between, copy_of, recycled
from dialogue.worlds.playing import LocalWorld
from dialogue.worlds.runner import WorldRunner
from dialogue.worlds.scenarios import Scenario
from dialogue.worlds.tools import MAX_TOOL_CALLS, ToolLog, Tools

STATES = st.recursive(
    st.sampled_from([None, 2, 3, "a"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from("xyz"), inner),
)
SCENARIO = Scenario(id="one", card="Do it.")


class TestBookings(WorldContract):
    part = "bookings"


class Running:
    """Its one tool runs what the test has put in `does`."""

    instructions = ""
    tools = [{"name": "do", "description": "", "parameters": {"type": "object"}}]

    def __init__(self, does):
        self.does = does

    def start(self, scenario):
        return {"list": [1, 2], "table": {"a": {"n": 0}, "b": {"n": 0}}}

    def act(self, state, name, arguments):
        return self.does(state, **arguments)


def calls_in(does, limit_secs=5):
    """A function that begins a call."""
    world = LocalWorld(WorldRunner(Running(does), "The world"), limit_secs)
    return lambda: Tools(world.toolset(SCENARIO), ToolLog())


@given(STATES, STATES)
def test_changes_lead_from_one_state_to_the_other_and_alter_neither(before, after):
    kept = deepcopy((before, after))
    assert changed(before, json.loads(json.dumps(list(changes_between(before, after))))) == after
    assert recycled(copy_of(before), before, after) == after
    assert (before, after) == kept


def test_one_removal_from_a_long_list_is_one_change():
    before = list(range(1000))
    assert list(changes_between(before, before[:3] + before[4:])) == [["remove", [3]]]


def test_calls_at_once_never_see_each_others_changes():
    def add(state, item):
        state["list"].append(item)
        state["table"]["c"] = state["table"]["a"]
        state["table"].pop("b", None)
        return json.dumps(state["list"])

    begin = calls_in(add)
    calls = {number: begin() for number in range(20)}
    with ThreadPoolExecutor(8) as pool:
        last = pool.map(lambda n: [calls[n].run("do", {"item": n}) for _ in range(3)][-1], calls)
    assert list(map(json.loads, last)) == [[1, 2, n, n, n] for n in calls]


def _raises(state):
    raise KeyError("gone")


def _loops(state):
    while True:
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("ending", "error"),
    [
        (_raises, "KeyError: 'gone'"),
        (_loops, "took longer than 1 s"),
        (lambda state: None, "gave no text"),
        (lambda state: "x" * 100_001, "over 100,000 characters"),
        (lambda state: state.update(odd={1}) or "ok", "must stay plain data"),
        (lambda state: state.update(big="x" * 1_000_001) or "ok", "may change 1 MB"),
    ],
)
def test_a_tool_that_goes_wrong_changes_nothing_and_says_why(ending, error):
    def does(state, look=False):
        if look:
            return json.dumps(state)
        state["list"].clear()
        return ending(state)

    tools = calls_in(does, 1)()
    assert error in json.loads(tools.run("do", {}))["error"]
    assert json.loads(tools.run("do", {"look": True})) == Running(None).start(None)


@pytest.mark.parametrize(
    ("name", "arguments", "error"),
    [
        ("undo", {}, "Call one of: do"),
        ("do", '{"a": ', "not a JSON object"),
        ("do", [1], "not a JSON object"),
        ("do", {"a": "x" * 20_000}, "may have 20,000 bytes"),
    ],
)
def test_a_malformed_tool_call_is_logged_with_its_error(name, arguments, error):
    tools = calls_in(lambda state: "ok")()
    assert error in tools.run(name, arguments)
    assert [each.outcome.failed for each in tools.used()] == [True]


def test_a_call_has_a_limit_of_tool_calls():
    tools = calls_in(lambda state: "ok")()
    answers = [tools.run("do", {}) for _ in range(MAX_TOOL_CALLS + 1)]
    assert answers[-2] == "ok" and "only 300" in answers[-1]


def test_a_tool_with_a_broken_schema_is_named():
    world = Running(None)
    world.tools = [{"name": "do", "description": "", "parameters": {"required": "a"}}]
    with pytest.raises(InputError, match="tool 'do': Its parameters are no JSON Schema"):
        WorldRunner(world, "The world")


def test_score_fails_a_mute_agent_in_every_shipped_scenario(command, tmp_path):
    scenarios = TestBookings().read().values()
    mute = [{"scenario": each.id, "tool_calls": []} for each in scenarios]
    right = [
        {"scenario": e.id, "tool_calls": e.model_dump()["actions"], "note": e.answers}
        for e in scenarios
    ]
    (file := tmp_path / "calls.jsonl").write_text("\n".join(map(json.dumps, mute + right)))
    scores = command("score", file, "--world", "bookings", "--json")
    assert [each["success"] for each in scores] == [False] * 40 + [True] * 40
    assert sum(each["state_matches"] for each in scores[:40]) == 10
