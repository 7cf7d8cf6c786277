"""Studies with scenarios, and an agent that does as it is told."""

import json

from dialogue.worlds.scenario_files import read_scenarios
from trial_site.rehearsal.mock_endpoint import Chunk
from trial_site.studies.scenario_sources import keep_file

LAB = {"name": "language_model", "endpoint": "lab", "model": "mock"}


def kept(*rows):
    return keep_file("cards.jsonl", "\n".join(map(json.dumps, rows)).encode())


def scenarios_of(*rows):
    return read_scenarios("cards.jsonl", "\n".join(map(json.dumps, rows)).encode())


def tool_call(name, arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    return Chunk({"tool_calls": [{"id": "a", "function": function}]}, "tool_calls")


def order(action):
    return f"do {action.name} {json.dumps(action.arguments)}"


def obedient(request):
    """It makes the tool call that a turn spells out, and then reads the answer out."""
    last = request["messages"][-1]
    if last["role"] == "tool":
        return ["Done: " + "".join(c if c.isalnum() else " " for c in last["content"]) + "."]
    if (said := last["content"].rpartition("\n")[2]).startswith("do "):
        _, name, arguments = said.split(" ", 2)
        return [tool_call(name, json.loads(arguments))]
    return ["I see."]
