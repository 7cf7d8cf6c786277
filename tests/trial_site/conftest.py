import io
import json

import pytest
from django.core.management import call_command

from dialogue.acts import TextHypothesis
from trial_site.calls.admission import start_call
from trial_site.calls.conversation import Conversation


@pytest.fixture
def command(monkeypatch):
    """Run a command in this process, and return its standard output as lines of JSON."""

    def run(*arguments, stdin=""):
        output = io.StringIO()
        monkeypatch.setattr("sys.stdin", io.StringIO(stdin))
        call_command(*map(str, arguments), stdout=output, stderr=io.StringIO())
        return [json.loads(line) for line in output.getvalue().splitlines()]

    return run


def typed_call(study, *lines, end="hung_up"):
    """A call by a new participant, made without the socket."""
    call = start_call(study.participants.create())
    conversation = Conversation(call, "test")
    for line in lines or ("korean food", "what is the phone number"):
        conversation.store(conversation.prepare((TextHypothesis(line, 1.0),)), None)
    if end:
        conversation.end(end)
    call.refresh_from_db()
    return call
