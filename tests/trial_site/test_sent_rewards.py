"""A lab's own service is sent its rewards, and told to take them back."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.trial_site.calling import joined, process, typed_call
from trial_site.analysis.call_columns import load_columns
from trial_site.dashboard.curves import learning_curves
from trial_site.dashboard.health import health_of
from trial_site.design.rehearsal import rehearsal_of
from trial_site.learning import tasks
from trial_site.learning.models import SentReward
from trial_site.learning.rebuilding import set_exclusion
from trial_site.learning.tasks import learn_calls, send_rewards
from trial_site.privacy.withdrawal import withdraw
from trial_site.studies.models import Study
from trial_site.studies.plan import Mistakes

LEARNING = {"name": "remote", "endpoint": "mine", "rewards": True}


class _Service(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.last_path = self.path
        is_reward = self.path.endswith("rewards")
        (self.server.rewards if is_reward else self.server.turns).append(body)
        self.send_response(self.server.status if is_reward else 200)
        self.end_headers()
        if not is_reward:
            self.wfile.write(
                json.dumps({"reply": "Try Roma.", "version": self.server.own}).encode()
            )

    def log_message(self, *args):
        pass


@pytest.fixture
def service(monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Service)
    server.rewards, server.turns, server.status, server.own = [], [], 204, "a1"
    monkeypatch.setenv("CALLROOM_MODEL_MINE_URL", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(tasks, "_QUIET_SECS", 0)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def study(make_study, service):
    return make_study(arms=[{"agent": LEARNING}], learners=3)


def settled(call):
    learn_calls(call.learner_id)
    send_rewards(call.learner_id)
    return call


def test_such_an_arm_is_one_learner_and_the_consent_says_who_learns(study, make_study):
    arm = study.arms.get()
    assert (arm.learns, arm.learners.count(), arm.method) == (True, 1, "active_gp")
    consenting = study.plan.model_copy(update={"consent": "Hello.", "words_go_to": "Acme"})
    assert "A system of Acme learns from your ratings" in consenting.consent_in_full
    with pytest.raises(Mistakes, match="one learner"):
        make_study("other", arms=[{"agent": LEARNING, "learners": 2}])


def test_a_reward_is_sent_once_it_is_settled_and_again_until_it_is_accepted(study, service):
    call = settled(process(typed_call(study)))
    assert service.rewards == []
    service.status = 500
    settled(process(call, rating=False))
    assert any("status 500" in each for each in health_of(study).troubles)
    service.status = 200
    settled(settled(call))
    first, again = service.rewards
    assert first == again
    assert (first["call"], first["reward"]) == (service.turns[0]["call"], call.update.reward)


def test_an_agent_that_did_not_ask_is_sent_nothing(make_study, service):
    study = make_study(arms=[{"agent": LEARNING | {"rewards": False}, "method": "active_gp"}])
    call = settled(process(typed_call(study), rating=True))
    assert call.update.reward > 0.5 and service.rewards == []


def test_an_exclusion_takes_a_reward_back_and_undoing_it_sends_it_again(study, service):
    call = settled(process(typed_call(study), rating=True))
    for reason in ("careless", ""):
        set_exclusion(call.participant, reason)
        settled(call)
    first, second, third = service.rewards
    assert (second["reward"], third["reward"]) == (None, pytest.approx(first["reward"]))
    assert first["revision"] < second["revision"] < third["revision"]
    assert len({each["id"] for each in service.rewards}) == 3


def test_a_withdrawal_takes_rewards_back_and_corrects_those_that_it_shaped(study, service):
    leaver = joined(study)
    gone = [settled(process(typed_call(leaver), rating=False)) for _ in range(3)]
    stays = settled(process(typed_call(study), rating=True))
    service.rewards.clear()
    withdraw(leaver)
    settled(stays)
    held = {each["call"]: each["reward"] for each in service.rewards}
    assert held.pop(str(stays.pk)) > 0.9
    assert held == {str(call.pk): None for call in gone}
    assert list(SentReward.objects.values_list("pk", flat=True)) == [stays.pk]


def test_nothing_is_sent_until_an_evaluation_is_over(study, service):
    trained = settled(process(typed_call(study), rating=True))
    Study.objects.update(evaluating=True)
    study.refresh_from_db()
    settled(process(typed_call(study), rating=True))
    withdraw(trained.participant)
    settled(trained)
    assert len(service.rewards) == 1
    Study.objects.update(state=Study.State.CLOSED)
    settled(trained)
    assert [each["reward"] for each in service.rewards[1:]] == [None]


def test_a_rehearsals_rewards_go_apart_and_may_be_ignored(study, service):
    service.status = 404
    settled(process(typed_call(rehearsal_of(study)), rating=True))
    assert (service.last_path, service.rewards[0]["rehearsal"]) == ("/rehearsal-rewards", True)
    assert SentReward.objects.get().due_since is None


def test_the_curves_show_the_version_that_the_agent_named(study, service):
    for service.own in ("a1", "a1", 2):
        process(typed_call(study), rating=True)
    turns = next(each for each in learning_curves(load_columns(study), 10) if each.key == "turns")
    assert [row["agent_version"] for row in turns.rows] == ["a1", "a1", "2"]


def test_a_reward_that_goes_by_acts_is_refused_for_an_agent(make_study, service):
    with pytest.raises(Mistakes, match="an agent has none"):
        make_study(arms=[{"agent": LEARNING}], method="offline_rnn")
