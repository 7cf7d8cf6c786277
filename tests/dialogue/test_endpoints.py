"""What providers are reported to do, on a mock. The replies and errors are model-written."""

import ctypes
import itertools
import json
from concurrent.futures import Future

import pytest

import callroom
from benchmarks.services import free_port
from dialogue.agents import progress
from dialogue.agents.answerer import AgentAnswerer, Follower
from dialogue.agents.language_model import LanguageModel
from dialogue.agents.remote import Remote
from dialogue.errors import Outage, PartFailure, Unresponsive
from dialogue.guard import Guard
from dialogue.turn_taking.answerer import Waiting
from dialogue.worlds.mcp_server import ServedLog
from dialogue.worlds.search_tool import SearchTool
from dialogue.worlds.tools import Tools
from reward.transcript_judge import TranscriptJudge
from tests.conftest import eventually
from trial_site.rehearsal.mock_endpoint import Chunk, Refusal, mock_endpoint

CREDIT = Refusal(400, "Your credit balance is too low to access the API.")
BAD_KEY = Refusal(400, body=[{"error": {"code": 400, "message": "API key not valid."}}])


@pytest.fixture
def endpoint(monkeypatch):
    with mock_endpoint(lambda request: ["Hello."]) as server:
        monkeypatch.setenv("CALLROOM_MODEL_LAB_URL", server.url)
        yield server


@pytest.fixture
def ask(endpoint, domain, understanding):
    """One turn. A script that is no function is the answer to every request."""

    def turn(script, said="thai", limit_secs=10, agent=None, **options):
        endpoint.script = script if callable(script) else lambda request: script
        agent = agent or LanguageModel(domain, "lab", "mock", **options)
        tools, follower = Tools(SearchTool(domain), ServedLog()), Follower(domain, understanding)
        answerer = AgentAnswerer(agent, Guard("The agent", limit_secs), tools, follower)
        billed, turn.sentences = Future(), []
        waiting = Waiting("call", "Hello.", bill=lambda _, requests: billed.set_result(requests))
        draft = answerer.draft([], (callroom.TextHypothesis(said, 1.0),), waiting)
        turn.requests = billed.result(60)
        while not draft.is_whole():
            before = draft.reply.text
            if draft.grow():
                turn.sentences.append(draft.reply.text.removeprefix(before).strip())
        return draft.reply

    return turn


@pytest.fixture
def judge(endpoint, domain):
    def verdict(steps):
        endpoint.script, verdict.requests = lambda request: steps, []
        call = callroom.Observation(None, requests=verdict.requests)
        return TranscriptJudge(domain, "lab", "mock").judge(call).probability

    return verdict


def call_of(name, arguments, **more):
    function = {"name": name, "arguments": arguments}
    return Chunk({"tool_calls": [{"id": "a", "function": function, **more}]})


def in_turn(*answers):
    waiting = list(answers)
    return lambda request: waiting.pop(0)


def test_a_message_goes_back_with_all_that_came_in_it(ask, endpoint):
    signature = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    thought = [Chunk({"role": "assistant", "reasoning_content": each}) for each in ("Th", "ai.")]
    ask(in_turn([*thought, call_of("search", "{}"), Chunk({"tool_calls": [signature]})], ["Hi."]))
    call = {"id": "a", "type": "function", "function": {"name": "search", "arguments": "{}"}}
    assert endpoint.requests[1]["messages"][-2] == {
        "role": "assistant",
        "content": "",
        "reasoning_content": "Thai.",
        "tool_calls": [call | signature],
    }


def test_calls_that_share_an_index_stay_apart(ask, endpoint):
    calls = [call_of("search", {"food": each}, id=each, index=0) for each in ("thai", "greek")]
    ask(in_turn(calls, ["Two."]))
    results = endpoint.requests[1]["messages"][-2:]
    assert [json.loads(each["content"])["first"][0]["food"] for each in results] == [
        "thai",
        "greek",
    ]


@pytest.mark.parametrize("arguments", ['{"food": "th', "[1]", '{"food": NaN}'])
def test_a_model_tries_again_after_arguments_that_are_not_json(ask, endpoint, arguments):
    assert ask(in_turn([call_of("search", arguments)], ["Sorry."])).text == "Sorry."
    *_, made, result = endpoint.requests[1]["messages"]
    assert made["tool_calls"][0]["function"]["arguments"] == "{}"
    assert "Try again" in result["content"]
    assert ask.requests[0].tool_calls[0]["arguments"] == arguments


@pytest.mark.parametrize(
    "answer",
    [
        [Chunk(fields={"error": {"code": "tool_use_failed", "failed_generation": "api key"}})],
        [b'event: error\ndata: {"error": {"message": "Failed to call a function."}}\n\n'],
        Refusal(500, "error parsing tool call: invalid character"),
        Refusal(400, "The prompt is too long."),
        [b"data: [[[\n\n"],
        [Chunk({"content": 7})],
    ],
)
def test_an_error_about_the_models_own_work_is_a_failure(ask, answer):
    with pytest.raises(PartFailure):
        ask(answer)


@pytest.mark.parametrize(
    ("answer", "reason", "requests"),
    [
        (CREDIT, "has no credit left", 1),
        (Refusal(402), "has no credit left", 1),
        (Refusal(429, body={"error": {"code": "insufficient_quota"}}), "has no credit left", 1),
        (BAD_KEY, "refused the key", 1),
        (Refusal(403), "refused the key", 1),
        (Refusal(429, "Rate limit reached. See billing.", {"retry-after-ms": "1"}), "rate", 3),
        (Refusal(429, headers={"retry-after": "60"}), "limits the rate", 1),
        (["It is. Or", Chunk(fields={"error": {"type": "overloaded_error"}})], "in service", 1),
    ],
)
def test_a_refusal_of_key_credit_or_rate_is_an_outage_with_its_reason(
    ask, endpoint, answer, reason, requests
):
    with pytest.raises(Outage, match=reason):
        ask(answer)
    assert len(endpoint.requests) == requests


def test_an_endpoint_that_cannot_be_reached_is_an_outage(ask, domain, monkeypatch):
    monkeypatch.setenv("CALLROOM_MODEL_LAB_URL", f"http://127.0.0.1:{free_port()}/v1")
    for agent in (None, Remote(domain, "lab")):
        with pytest.raises(Outage, match="could not be reached"):
            ask([], agent=agent, limit_secs=1)
        assert not ask.requests


@pytest.mark.parametrize(("why", "requests"), [("Cannot parse stream_options.", 3), ("No.", 4)])
def test_an_endpoint_that_refuses_stream_options_is_asked_without_them(
    ask, endpoint, domain, why, requests
):
    def script(request):
        return Refusal(422, why) if "stream_options" in request else ["Hello."]

    agent = LanguageModel(domain, "lab", "mock")
    assert [ask(script, agent=agent).text for _ in range(2)] == ["Hello."] * 2
    assert len(endpoint.requests) == requests


def test_a_kept_connection_that_was_closed_costs_nothing(ask, endpoint):
    class Keeping(endpoint.RequestHandlerClass):
        protocol_version, was_used = "HTTP/1.1", False

        def do_POST(self):
            self.close_connection, self.was_used = self.was_used, True
            if not self.close_connection:
                self.rfile.read(int(self.headers["Content-Length"]))
                whole = {"choices": [{"message": {"content": "Hi."}, "finish_reason": "stop"}]}
                body = json.dumps(whole).encode()
                self._begin(200, "application/json", {"Content-Length": str(len(body))})
                self.wfile.write(body)

    endpoint.RequestHandlerClass = Keeping
    assert [ask([]).text for _ in range(2)] == ["Hi."] * 2
    assert len(ask.requests) == 1


def test_a_model_that_would_search_for_ever_answers_from_what_it_found(ask, endpoint):
    answer = ask(lambda request: [{"food": "thai"}] if "tools" in request else ["Found."])
    assert answer.text == "Found."
    assert [each["role"] for each in endpoint.requests[3]["messages"]] == ["system", "user"]
    assert "01632" in endpoint.requests[3]["messages"][-1]["content"]


def test_only_the_text_parts_of_a_list_are_spoken(ask, judge):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "No, wait."}]}
    steps = [Chunk({"content": [thinking, {"type": "text", "text": "Yes"}]}), ", it is."]
    assert ask(steps).text == "Yes, it is."
    assert judge(steps) == 1


@pytest.mark.parametrize("size", [1, 7, 1000])
@pytest.mark.parametrize(
    "text",
    [
        "<thinking>Is it? No.\nYes.</thinking>It is open.",
        "<Reasoning type='short'>Hm. Yes.</Reasoning>\n<answer>It is open.</answer>",
        "[THINK]Hm. Yes.[/THINK]It is open.",
        'It is open.\n```json\n{"name": "search", "arguments": {"name": "A. B} C"}}\n```',
        '[{"name": "search", "parameters": {}}] It is open.',
        'It is open. <function=search>{"food": "thai"}</function>',
        'It is open. <tool_call>{"name": "sea',
    ],
)
def test_thinking_and_calls_written_as_text_are_not_spoken(ask, text, size):
    pieces = [text[at : at + size] for at in range(0, len(text), size)]
    assert ask(pieces, tools=False).text == "It is open."


def test_a_call_written_as_text_is_made(ask, endpoint):
    written = ['<tool_call>{"name": "search", ', '"arguments": {"food": "thai"}}</tool_call>']
    assert ask(in_turn(written, ["Found."])).text == "Found."
    assert '"food": "thai"' in endpoint.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize("rest", [" Call 01632 96", " It costs £4."])
def test_a_sentence_that_ran_out_of_tokens_is_not_spoken(ask, rest):
    answer = ask(["Try the Ivy.", rest, Chunk(finish_reason="length")])
    assert (answer.text, answer.cut) == ("Try the Ivy.", "length")
    with pytest.raises(PartFailure, match="ran out of tokens"):
        ask([rest, Chunk(finish_reason="length")])


def test_a_judge_is_not_read_by_its_thinking_or_a_broken_end(judge):
    assert judge(["<thinking>No, hm.</thinking>Yes"]) == 1
    assert judge(["They were told that there is no", Chunk(finish_reason="length")]) is None


@pytest.mark.parametrize(
    "usage",
    [
        {"completion_tokens": 20, "total_tokens": 5100},
        {"completion_tokens": 20, "completion_tokens_details": {"reasoning_tokens": 4980}},
        {"completion_tokens": 5000, "completion_tokens_details": {"reasoning_tokens": 4980}},
    ],
)
def test_thinking_is_counted_once(ask, judge, usage):
    steps = ["Yes.", Chunk(fields={"usage": {"prompt_tokens": 100} | usage})]
    ask(steps)
    judge(steps)
    for (request,) in (ask.requests, judge.requests):
        assert (request.tokens_in, request.tokens_out) == (100, 5000)


def test_a_count_that_comes_after_our_cut_is_taken(ask):
    usage = {"prompt_tokens": 1200, "completion_tokens": 10_000}
    answer = ask(["Word after word. " * 60, 0.4, "And more.", Chunk(fields={"usage": usage})])
    assert (answer.cut, ask.requests[0].tokens_out) == ("cap", 10_000)


def test_a_whole_reply_stands_although_its_count_never_comes(ask):
    assert ask(["Hello.", Chunk(finish_reason="stop"), 60.0], limit_secs=1).text == "Hello."


def test_a_request_that_is_closed_early_counts_as_much_as_the_last(ask, domain):
    agent = LanguageModel(domain, "lab", "mock")
    usage = {"prompt_tokens": 100, "completion_tokens": 3000}
    ask(["Yes.", Chunk(fields={"usage": usage})], agent=agent)
    with pytest.raises(PartFailure):
        ask([60.0], agent=agent, limit_secs=0.5)
    assert ask.requests[0].tokens_out == 3000


@pytest.mark.parametrize("drip", [b"d", b": keep-alive\n\n", b""])
@pytest.mark.parametrize("kind", [LanguageModel, Remote])
def test_an_endpoint_that_stalls_has_failed_and_its_request_is_closed(
    ask, endpoint, domain, kind, drip, monkeypatch
):
    monkeypatch.setattr(progress, "stalled_secs", lambda: 0.0)
    with pytest.raises(PartFailure, match=r"longer than 0\.5 s"):
        ask(itertools.cycle([drip, 0.1]), agent=kind(domain, "lab"), limit_secs=0.5)
    eventually(lambda: not endpoint.open, 5)


def test_time_in_which_callroom_stood_still_is_not_the_endpoints(ask):
    def script(request):
        yield 0.1
        # Compiled code that keeps the interpreter's lock.
        ctypes.PyDLL(None).sleep(1)
        yield 60.0

    with pytest.raises(Unresponsive):
        ask(script, limit_secs=0.8)


@pytest.mark.parametrize("kind", [LanguageModel, Remote])
def test_an_endless_line_is_refused_early(ask, domain, kind):
    sent = itertools.count()
    with pytest.raises(PartFailure, match="sent over"):
        ask(
            (b"x" * 1_000_000 for _ in zip(sent, range(300), strict=False)),
            agent=kind(domain, "lab"),
        )
    assert next(sent) < 50


def test_an_address_is_one_sentence_wherever_the_stream_parts_it(ask):
    text = "Write to tennis.court@example.org or see example.org today."
    for at in range(1, len(text)):
        if "." in text[at - 1 : at + 1]:
            ask([text[:at], 0.02, text[at:]])
            assert ask.sentences == [text]


@pytest.mark.parametrize("gap", ["\u2011", "\u2010", "\u2013", "\u202f", "\u2212"])
def test_a_phone_number_is_said_in_digits_however_it_is_set(ask, gap):
    speech = ask([f"Call 01632{gap}960395."]).speech
    assert speech == "Call zero one six three two, nine six zero, three nine five."


def test_no_setting_for_another_service_is_sent(ask, endpoint, judge, monkeypatch):
    for name in ("API_KEY", "ORG_ID", "PROJECT_ID", "CUSTOM_HEADERS"):
        monkeypatch.setenv(f"OPENAI_{name}", "X-Other: private")
    ask(["Hello."])
    judge(["Yes."])
    assert "private" not in str(endpoint.headers_seen)


def test_a_judge_waits_for_spent_credit(judge):
    with pytest.raises(Outage, match="credit"):
        judge(CREDIT)


@pytest.mark.parametrize("said", ["goodbye", "it's a leaving do, we want to say goodbye properly"])
def test_our_decoder_does_not_end_an_agents_call(ask, said):
    assert not ask(["Which area?"], said).ends_call


def test_our_decoder_does_not_slow_an_agents_voice(ask):
    assert not ask(["Of course."], "please speak more slowly").is_slow


@pytest.mark.parametrize(
    ("steps", "tools", "reply"),
    [
        (["Enjoy!", call_of("hang_up", '{"goodbye": "Bye."}')], True, "Enjoy!"),
        ([call_of("hang_up", '{"goodbye": "Bye now."}')], True, "Bye now."),
        ([call_of("hang_up", "")], True, "Thanks for calling. Goodbye!"),
        (["Goodbye. [Hang", " up]"], False, "Goodbye."),
    ],
)
def test_a_model_hangs_up_itself(ask, endpoint, steps, tools, reply):
    answer = ask(steps, "that is all", tools=tools)
    assert (answer.text, answer.ends_call) == (reply, True)
    (request,) = endpoint.requests
    assert ("hang_up" if tools else "[hang up]") in json.dumps(request)


def test_a_model_that_only_thinks_of_hanging_up_stays(ask):
    assert not ask(["<think>[hang up]?</think>Anything else?"], tools=False).ends_call


def test_a_model_is_shown_again_the_rows_that_it_named(endpoint):
    endpoint.script = lambda request: ["Try apollo’s garden."]
    dialogue = callroom.Dialogue(agent={"name": "language_model", "endpoint": "lab"})
    for said in ("greek", "its number?"):
        dialogue.say(said)
    assert ["01632 960395" in str(each) for each in endpoint.requests] == [False, True]
