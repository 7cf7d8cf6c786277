"""A domain's own page: how it sounds, a chat with it, and updating or removing it."""

from functools import lru_cache

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from callroom.parts import catalogue
from dialogue.acts import TextHypothesis
from dialogue.errors import InputError
from dialogue.pipeline.generation import greeting
from dialogue.pipeline.simulation.preview import preview
from dialogue.pipeline.state import State
from dialogue.pipeline.system import DialogueSystem
from dialogue.responder import MAX_TURNS
from policy.baselines import HandWritten
from trial_site.domains import removing
from trial_site.domains.adding import is_own
from trial_site.domains.upload_views import KIND_NAMES, take_upload
from trial_site.live.protocol import MAX_TEXT_CHARACTERS
from trial_site.web.roles import for_staff
from trial_site.web.text import plain_text


@for_staff
def chat(request: HttpRequest, name: str) -> HttpResponse:
    """The page carries the lines so far, and the same lines always get the same replies."""
    if name not in catalogue.domain_names():
        raise Http404
    context = {
        "name": name,
        "version": (version := removing.version_of(name)),
        "may_change": _may_change(request, name),
        "studies": len(removing.studies_using(name)),
    }
    try:
        system = _system(name, version)
    except InputError as error:
        return render(request, "staff/domain_chat.html", context | {"error": error})
    lines = [plain_text(line, MAX_TEXT_CHARACTERS) for line in request.POST.getlist("line")]
    domain, state, turns = system.domain, State(), []
    for line in filter(None, lines[-2 * MAX_TURNS :]):
        turns.append(answer := system.answer(state, [TextHypothesis(line, 1.0)]))
        state = State() if answer.exchange.ends_call else answer.exchange.state
    context |= {
        "domain": domain,
        "greeting": greeting(domain).text,
        "turns": turns,
        "preview": preview(domain, system.policy),
        "searched": [(domain.slots[slot].label, each) for slot, each in domain.informable.items()],
        "asked": [
            (domain.slots[s].label, KIND_NAMES.get(domain.slots[s].kind or ""))
            for s in domain.requestable
        ],
    }
    return render(request, "staff/domain_chat.html", context)


@lru_cache(maxsize=4)
def _system(name: str, version: str) -> DialogueSystem:
    domain = catalogue.find_domain(name)
    return DialogueSystem(domain, catalogue.find_understanding(domain), HandWritten())


def _may_change(request: HttpRequest, name: str) -> bool:
    """An admin may, and whoever made it."""
    made = removing.uploads_of(name).filter(owner=request.user.pk, arguments__made=True)
    return is_own(name) and (request.user.is_superuser or made.exists())


@require_POST
@for_staff
def change(request: HttpRequest, name: str) -> HttpResponse:
    if name not in catalogue.domain_names():
        messages.error(request, f"The domain '{name}' has been removed.")
        return redirect("domains")
    if not _may_change(request, name):
        raise PermissionDenied
    if upload := request.FILES.get("table"):
        return take_upload(request, upload, name, update=True)
    try:
        if "sure" not in request.POST:
            raise InputError("Choose a table, or tick the box to remove the domain.")
        if request.POST.get("version") != removing.version_of(name):
            raise InputError(
                "The domain has changed since that page was drawn. Nothing was removed."
            )
        removing.remove_domain(name)
    except InputError as error:
        messages.error(request, str(error))
        return redirect("domain-chat", name)
    messages.success(request, f"The domain '{name}' is removed.")
    return redirect("domains")
