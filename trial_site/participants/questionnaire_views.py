"""A questionnaire's page. It has no time limit, so it comes after a call's rating."""

from random import Random

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods

from trial_site.calls.questionnaires import Occasion, keep_answers, key_of, questionnaire_due
from trial_site.participants.answers import Asked, asked
from trial_site.participants.stale_pages import for_participant, stale
from trial_site.studies.blocks import calls_in_block
from trial_site.studies.models import Participant
from trial_site.studies.presence import note_presence


def questionnaire_page(
    request: HttpRequest, participant: Participant, due: Occasion, sent: list[Asked] | None = None
) -> HttpResponse:
    questions = sent or asked(due.questionnaire.items)
    if due.questionnaire.shuffle:
        Random(f"{participant.pseudonym} {due.key}").shuffle(questions)
    context = {
        "study": participant.study,
        "participant": participant,
        "occasion": due,
        "questionnaire": due.questionnaire,
        "questions": questions,
        "problems": [each for each in questions if each.problem],
        "block_calls": calls_in_block(participant.study.plan),
    }
    return render(request, "studies/questionnaire.html", context, status=400 if sent else 200)


@require_http_methods(["GET", "POST"])
@for_participant
def answer(request: HttpRequest, participant: Participant) -> HttpResponse | None:
    # After a page with problems, this is the address that a browser reloads.
    if request.method == "GET" or participant.withdrawn_at:
        return None
    key, due = request.POST.get("occasion", ""), questionnaire_due(participant)
    if due and due.key == key:
        note_presence(participant, answering=True)
        sent = asked(due.questionnaire.items, request.POST)
        if any(each.problem for each in sent):
            return questionnaire_page(request, participant, due, sent)
        if keep_answers(participant, due, [each.answer for each in sent]):
            return None
    for each in participant.study.plan.questionnaires:
        kept = participant.answer_sets.filter(questionnaire=each.name)
        for call, answers in kept.values_list("call", "answers"):
            if key_of(each.name, call) == key:
                if answers == [one.answer for one in asked(each.items, request.POST)]:
                    return None
                return stale(
                    request, participant, _("You had already answered. Those answers stand.")
                )
    return stale(request, participant, _("These questions are no longer asked of you."))
