"""A participant's pages, from the entry link to the code. `call_views` has the call itself."""

from typing import Any

from django.conf import settings
from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from dialogue.errors import InputError
from trial_site.calls.ending import end_call
from trial_site.calls.questionnaires import questionnaire_due
from trial_site.calls.steps import code_of, next_step
from trial_site.celery import wake
from trial_site.live.admission import obstacle, open_call
from trial_site.operations import rate_limits
from trial_site.participants import device_check, leaving, places, prolific
from trial_site.participants.answers import asked, read_answers
from trial_site.participants.call_views import call_page, has_more_to_give
from trial_site.participants.earnings import earned_in_all, price
from trial_site.participants.entry import TookPart, TooMany, identify, require_welcome
from trial_site.participants.former_workers import has_lost_id
from trial_site.participants.questionnaire_views import questionnaire_page
from trial_site.participants.stale_pages import (
    for_participant,
    is_for_another,
    someone_elses,
    stale,
)
from trial_site.privacy.withdrawal import withdraw
from trial_site.studies import sessions
from trial_site.studies.models import COMPLETE, DEMO, Outcome, Participant, Study
from trial_site.studies.pinned import Unavailable
from trial_site.studies.presence import note_presence
from trial_site.web.priorities import out_of_turn
from trial_site.web.text import plain_text

_TERMS_KEY = "terms"
_ID_ERASED = gettext_noop("We no longer have your Prolific id. Open the study from Prolific again.")


def _page(
    request: HttpRequest, name: str, who: Participant | Study, status: int = 200, **context: Any
) -> HttpResponse:
    study = who if isinstance(who, Study) else who.study
    money = study.plan.money_for_workers
    context |= {"study": study, "plan": study.plan, "pay": money(study.plan.pay)}
    context["screening_pay"] = study.plan.screening_pay and money(study.plan.screening_pay)
    if isinstance(who, Participant):
        token, code = sessions.return_token(who), code_of(who)
        on_prolific = study.plan.platform == "prolific"
        context |= {
            "participant": who,
            "code": code,
            "way_back": prolific.way_back(code) if code and on_prolific else "",
            "on_prolific": on_prolific,
            "is_complete": who.outcome in COMPLETE,
            "has_earned": bool(earned_in_all(who)),
            "lost_id": has_lost_id(who),
            "pay": money(price(who)),
            "earned": money(earned_in_all(who)),
            "minutes": _minutes(who),
            "private_link": request.build_absolute_uri(reverse("return", args=[study.slug, token])),
        }
    return render(request, f"studies/{name}.html", context, status=status)


def _minutes(participant: Participant) -> int:
    return participant.agreed_minutes or participant.study.plan.minutes


def _terms(participant: Participant) -> str:
    """All that the consent page offers, besides its text."""
    plan = participant.study.plan
    terms = f"{plan.money(price(participant))} {_minutes(participant)} {plan.calls_per_worker}"
    return (
        terms + f" screens {plan.screening_pay}" * plan.screens + " checks" * plan.checks_attention
    )


@require_safe
def home(request: HttpRequest) -> HttpResponse:
    shown = request.user.is_staff or not settings.PUBLIC_URL
    return render(request, "home.html", {"demo": shown and Study.objects.filter(slug=DEMO).first()})


@require_safe
@never_cache
def study_page(request: HttpRequest, slug: str) -> HttpResponse:
    study = get_object_or_404(Study, slug=slug)
    try:
        participant = identify(request, study)
    except TooMany:
        return rate_limits.too_many(request)
    except TookPart:
        return _page(request, "took_part", study, status=403)
    except InputError as error:
        return _page(request, "bad_link", study, status=400, cause=error)
    if request.GET:
        # Ids must not stay in the address bar, the history or a log.
        return redirect("study", slug)
    if participant is None:
        return _unavailable(request, study, obstacle(study))
    note_presence(participant)
    try:
        return _step_page(request, participant)
    except Unavailable as error:
        return _unavailable(request, participant, str(error))


def _unavailable(request: HttpRequest, who: Participant | Study, reason: str = "") -> HttpResponse:
    study = who if isinstance(who, Study) else who.study
    why = "paused" if reason else places.turned_away(study) or "busy"
    return _page(request, "unavailable", who, status=503, why=why, reason=reason)


def _step_page(request: HttpRequest, participant: Participant) -> HttpResponse:
    study = participant.study
    if call := open_call(participant):
        if call.is_outdated:
            end_call(call.pk)
            return redirect("call-result", call.pk)
        return call_page(request, participant, call)
    if (last := participant.calls.first()) and has_more_to_give(last):
        return redirect("call-result", last.pk)
    step = next_step(participant)
    if step == "consent":
        if has_lost_id(participant):
            return _page(request, "bad_link", study, status=400, cause=_(_ID_ERASED))
        if reason := obstacle(study):
            raise Unavailable(reason)
        if places.turned_away(study):
            return _unavailable(request, participant)
        if study.plan.consent:
            key, terms = f"{_TERMS_KEY} {study.pk}", _terms(participant)
            if request.session.get(key) != terms:
                request.session[key] = terms
            return _page(request, step, participant, terms=terms)
        places.take_place(participant)
        step = next_step(participant)
    if step == "questionnaire":
        # Another tab may have answered it this instant.
        due = questionnaire_due(participant)
        return questionnaire_page(request, participant, due) if due else redirect(request.path)
    if step == "preference":
        return redirect("preference", study.slug)
    if step == "call":
        # A paid worker goes on to the waiting room, where the wait is paid and has an end.
        if not study.plan.calls_per_worker and (reason := obstacle(study)):
            raise Unavailable(reason)
        return call_page(request, participant, None)
    if step == "left":
        return _page(request, step, participant, kept=leaving.what_is_kept(participant))
    questions = asked([each.item for each in study.plan.questions_after("study")])
    return _page(request, step, participant, questions=questions, beeps=device_check.BEEP_COUNTS)


@require_safe
@never_cache
def come_back(request: HttpRequest, slug: str, token: str) -> HttpResponse:
    study = get_object_or_404(Study, slug=slug)
    if not (participant := sessions.by_return_token(study, token)):
        raise Http404
    sessions.remember(participant, request.session)
    return redirect("study", slug)


@require_POST
@for_participant
def consent(request: HttpRequest, participant: Participant) -> HttpResponse | None:
    answer, publish_voice = request.POST.get("agree"), "publish_voice" in request.POST
    if participant.withdrawn_at or (answer == "yes" and has_lost_id(participant)):
        return None
    if answer == "no":
        leaving.leave(participant, Outcome.DECLINED)
        if participant.outcome != Outcome.DECLINED:
            messages.info(request, _("Your part is over. To take back your consent, withdraw."))
            return redirect("withdraw", participant.study.slug)
    elif answer == "yes" and participant.accepted_at:
        if not publish_voice:
            Participant.objects.filter(pk=participant.pk).update(voice_may_be_published=False)
        elif not participant.voice_may_be_published:
            messages.info(
                request, _("Your earlier choice stands: your voice will not be published.")
            )
    elif answer == "yes" and _shows_the_terms(request, participant):
        places.take_place(participant, publish_voice)
    elif answer == "yes":
        messages.info(
            request, _("The terms have changed since you opened the page. Read them again.")
        )
    return None


def _shows_the_terms(request: HttpRequest, participant: Participant) -> bool:
    """A form that names no terms stands for the last that this browser was shown."""
    study, terms = participant.study, _terms(participant)
    shown = request.POST.get("terms", request.session.get(f"{_TERMS_KEY} {study.pk}", terms))
    text = plain_text(request.POST.get("text", ""), limit=30_000)
    return shown == terms and text.split() == study.plan.consent_in_full.split()


@require_POST
@for_participant
def try_again(request: HttpRequest, participant: Participant) -> None:
    if not has_lost_id(participant):
        leaving.come_back(participant, agrees=request.POST.get("agree") == "yes")


@require_safe
@for_participant
def beeps(request: HttpRequest, participant: Participant) -> HttpResponse:
    return HttpResponse(device_check.beeps(participant), content_type="audio/wav")


@require_POST
@for_participant
def check(request: HttpRequest, participant: Participant) -> HttpResponse | None:
    step, calls = next_step(participant), str(participant.credited_calls)
    if "give_up" in request.POST and step in ("check", "call"):
        if request.POST.get("calls", calls) == calls:
            leaving.leave(participant, Outcome.NO_DEVICE)
        else:
            messages.info(request, _("You have made a call since that page, so you have not left."))
    elif step != "check":
        return None
    elif "typing" in request.POST and participant.may_type:
        device_check.pass_check(participant)
    elif not rate_limits.DEVICE_CHECKS.take(participant.pk):
        return JsonResponse({"error": _("That was too many tries. Wait ten minutes.")}, status=429)
    else:
        recording, rate = request.FILES.get("recording"), request.POST.get("rate", "")
        try:
            device_check.check_devices(
                participant,
                request.POST.get("beeps", ""),
                recording.read() if recording else b"",
                int(rate) if rate.isdecimal() and len(rate) < 7 else 0,
            )
        except InputError as error:
            return JsonResponse({"error": str(error)}, status=400)
        return JsonResponse({})
    return None


@require_POST
@for_participant
def survey(request: HttpRequest, participant: Participant) -> HttpResponse | None:
    answers = read_answers(participant.study.plan.questions_after("study"), request.POST)
    finished = participant.study.participants.filter(outcome__in=COMPLETE, withdrawn_at=None)
    finished.filter(pk=participant.pk, answers__isnull=True).update(answers=answers)
    participant.refresh_from_db()
    if participant.answers not in (None, answers):
        return stale(request, participant, _("You had already answered. Those answers stand."))
    return None


@require_safe
@for_participant
def private_link(request: HttpRequest, participant: Participant) -> HttpResponse:
    return _page(request, "private_link", participant)


@require_http_methods(["GET", "POST"])
@for_participant
def withdrawal(request: HttpRequest, participant: Participant) -> HttpResponse | None:
    if participant.withdrawn_at:
        return None
    if request.method == "GET":
        return _page(request, "withdraw", participant)
    try:
        with out_of_turn():
            withdraw(participant)
    except InputError as error:
        messages.error(request, str(error))
        return _page(request, "withdraw", participant, status=503)
    participant.refresh_from_db()
    if not participant.accepted_at:
        wake("expire")
    if participant.erased_at:
        return None
    # On a full disk, the study's page could not note their visit, nor the database the withdrawal.
    only_noted = not participant.withdrawn_at
    participant.withdrawn_at = participant.withdrawn_at or timezone.now()
    return _page(request, "withdrawn", participant, only_noted=only_noted)


@require_http_methods(["GET", "POST"])
@never_cache
def problem(request: HttpRequest, slug: str) -> HttpResponse:
    study = get_object_or_404(Study, slug=slug)
    participant = sessions.find_participant(study, request.session)
    if participant is None:
        require_welcome(request, study)
    if is_for_another(request, study, participant):
        return someone_elses(request, study)
    if text := plain_text(request.POST.get("text", "")):
        if not rate_limits.PROBLEM_REPORTS.take(str(participant or rate_limits.address(request))):
            return rate_limits.too_many(request)
        with transaction.atomic():
            # Locked, so that no report slips in behind an erasure.
            if participant and (fresh := participant.locked()).withdrawn_at:
                return _page(request, "problem", fresh, status=409, unsent=text)
            if not study.reports.filter(participant=participant, text=text).exists():
                study.reports.create(participant=participant, text=text)
        return redirect(f"{request.path}?sent")
    return _page(request, "problem", participant or study, sent="sent" in request.GET)


@require_safe
@never_cache
def latest_problem(request: HttpRequest) -> HttpResponse:
    """For error pages, which do not know their study."""
    if participant := sessions.latest_participant(request.session):
        return redirect("problem", participant.study.slug)
    return render(request, "studies/no_study.html")
