from tests.conftest import eventually
from trial_site.calls.models import Call
from trial_site.rehearsal.mock_endpoint import mock_endpoint

REPLY = "Try <b>Apollo's Garden</b>. It is cheap."


def test_a_caller_hears_a_model_think_and_can_interrupt_its_stream(make_study, arrive, monkeypatch):
    scripts = [
        [2.5, *REPLY.partition("It")],
        ["It is at 93 Clock Lane.", 4.0, " Never heard."],
        ["Bye. [hang up]"],
    ]
    with mock_endpoint(lambda request: scripts.pop(0)) as endpoint:
        monkeypatch.setenv("CALLROOM_MODEL_SPOKEN_URL", endpoint.url)
        worker = arrive(
            make_study(arms=[{"agent": {"name": "language_model", "endpoint": "spoken"}}])
        )
        worker.start()
        worker.take_turn()
        worker.play("I am looking for cheap Greek food.")
        worker.status_is("is thinking")
        worker.sees("It is cheap")
        assert worker.transcript()[-1] == REPLY and len(worker.transcript()) == 3
        worker.take_turn(patiently=True)
        worker.play("What is the address?")
        worker.sees("93 Clock Lane")
        worker.status_is("is speaking")
        worker.say("Thank you, goodbye.")
        call = eventually(lambda: Call.objects.filter(end_reason="goodbye").first())
    assert [turn.reply for turn in call.turns.all()] == [REPLY, "It is at 93 Clock Lane.", "Bye."]
    assert all(turn.audio for turn in call.turns.all()) and len(endpoint.requests) == 3
    assert "greek" in endpoint.requests[0]["messages"][-1]["content"].lower()
