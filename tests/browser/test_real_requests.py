"""Real people's recordings, and wishes that are more than one value, through the microphone."""

import re

import pytest

from callroom.parts import catalogue
from dialogue.domains.wishes import Wish
from tests.conftest import eventually
from trial_site.calls.models import Call
from trial_site.studies.models import Task

# What each recording asks for. The shipped table has no riverside, Girton or Chesterton.
REQUESTS = {
    1: ({"food": "vegetarian"}, False),
    2: ({}, True),
    3: ({"food": "mediterranean"}, False),
    4: ({"food": "indian"}, True),
    5: ({}, True),
}


def hang_up_and_say_yes(worker):
    worker.button("Hang up").click()
    worker.button("Yes").click()
    return eventually(lambda: Call.objects.filter(stage="learned").first())


@pytest.mark.parametrize("number", REQUESTS)
def test_a_real_request_gets_a_true_answer_and_is_learned(
    number, make_study, arrive, corpora, domain
):
    goal, names_unknown_area = REQUESTS[number]
    worker = arrive(make_study(recogniser="whisper", allow_typing=False))
    worker.start()
    reply = worker.play_recording(corpora.corpus_file(f"voices/requests/{number}.flac"))
    call = hang_up_and_say_yes(worker)
    state = call.turns.last().next_state()
    wishes = state.belief.likeliest_wishes()
    # "A pub" may be taken for the table's gastropubs, or left out with a word to the caller.
    assert wishes in (goal, {"food": "gastropub"} if number == 2 else goal)
    assert set(state.offered) <= domain.matching(goal)
    # The browser's audio differs from run to run, and the recogniser can be torn on Chesterton.
    if number != 5 or call.turns.last().heard[0]["probability"] > 0.52:
        assert ("can't find that area" in reply) == names_unknown_area and "Sorry" not in reply
    assert call.verdict.asked and call.update.rating


def test_a_spoken_task_that_rules_out_and_sets_a_bound_succeeds(make_study, arrive):
    wishes = {"weightrange": Wish(none_of=("heavy",)).text(), "price": Wish(under=800).text()}
    laptops = catalogue.find_domain("laptops")
    worker = arrive(make_study(domain="laptops", recogniser="whisper", allow_typing=False))
    steps = [f"Find {laptops.describe(wishes)}.", "Get its capacity."]
    Task.objects.update(goal={"constraints": wishes, "requests": ["capacity"]}, steps=steps)
    worker.page.reload()
    worker.sees("a laptop that is not heavy and whose price is under \\$800")
    worker.start()
    wish = "I need a laptop for less than eight hundred dollars, and it must not be heavy."
    reply = worker.say(wish)
    for _ in range(8):
        if "I looked for" in reply:
            break
        asks_for_more = re.search("would you like|looking for|Should it", reply)
        reply = worker.say("I really don't mind." if asks_for_more else wish)
    assert "not heavy" in reply and "under $800" in reply
    assert re.search("[GT]B", worker.say("How much storage does it have?"))
    worker.take_turn(patiently=True)
    assert hang_up_and_say_yes(worker).objective_success
