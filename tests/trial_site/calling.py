"""Making calls and learning from them, without a socket or a worker."""

import re
import time

import numpy as np
from bs4 import BeautifulSoup
from django.utils import timezone

from dialogue.acts import TextHypothesis
from dialogue.responder import Turn, TurnTaken
from dialogue.turn_taking.answerer import Waiting
from trial_site.calls.models import Call
from trial_site.calls.question import take_rating
from trial_site.learning.tasks import judge_call, learn_calls
from trial_site.learning.versions import policy_of
from trial_site.live.admission import admit
from trial_site.live.lease import Lease
from trial_site.live.record import Record
from trial_site.scenarios.call_tools import tools_of
from trial_site.studies.models import Study
from trial_site.studies.pinned_arm import PinnedArm


def joined(study, **fields):
    return study.participants.create(
        accepted_at=timezone.now(), checked_at=timezone.now(), **fields
    )


def take_turn(call, said, samples=None):
    """Answer one turn as the socket would, without one. It returns the lease."""
    lease = Lease(call)
    lease.check()
    lease.take(call.load)
    record, heard = Record(lease), (TextHypothesis(said, 1.0),) if said else ()
    past = record.opening(None).turns
    tools = tools_of(call)
    answerer = PinnedArm(call.learner.arm).answerer(lambda: policy_of(call), tools)
    draft = answerer.draft(past, heard, Waiting(str(call.pk), call.greeting, bill=record.bill))
    while not draft.is_whole():
        draft.grow() or time.sleep(0.01)
    record.keep(TurnTaken(Turn(len(past) + 1, heard, draft.reply, samples is None), samples))
    return lease


def typed_call(who, *lines, end="hung_up", samples=None):
    """A call made without the socket, by a participant or by a new one in a study."""
    call = admit(joined(who) if isinstance(who, Study) else who, typed=True)
    for line in lines or ("korean food", "what is the phone number"):
        lease = take_turn(call, line, samples)
    if end:
        lease.end(end)
    return Call.objects.get(pk=call.pk)


def spoken_call(who, *lines):
    """The same, with a recording for each turn."""
    return typed_call(who, *(lines or ["korean food"]), samples=np.zeros(1600))


def process(call, rating=None):
    """Judge a call and learn from it, as the workers would."""
    judge_call(call.pk)
    if rating is not None:
        take_rating(call, rating)
    learn_calls(call.learner_id)
    return Call.objects.get(pk=call.pk)


def step(response):
    return re.search(r'data-step="(.*?)"', response.text)[1]


def form_of(page, selector):
    """The last form that matches, and its hidden fields."""
    form = BeautifulSoup(page.text, "html.parser").select(selector)[-1]
    return form, {each["name"]: each["value"] for each in form.select("input[type=hidden]")}


def submit(page, action, **fields):
    """Send the form that a page shows for this action, from the browser that got the page."""
    form, hidden = form_of(page, f'form[action$="/{action}/"]')
    return page.client.post(form["action"], hidden | fields, follow=True)


def click(page, words):
    link = BeautifulSoup(page.text, "html.parser").find("a", string=words)
    return page.client.get(link["href"], follow=True)
