"""An admin's acts on a listing. Each reads the account first, and asks before it spends."""

from django.http import HttpRequest

from dialogue.errors import InputError
from trial_site.prolific import drafts, terms
from trial_site.prolific.api import (
    InDoubt,
    Prolific,
    from_cents,
)
from trial_site.prolific.spending import confirm, require_funds
from trial_site.prolific.syncing import read
from trial_site.prolific.watching import lease
from trial_site.review.models import Listing
from trial_site.store.database import one_at_a_time
from trial_site.studies import stale_forms as shown
from trial_site.studies.costs import counted, screening_in_words
from trial_site.studies.models import Study
from trial_site.studies.stale_forms import Confirmation

MOST_PLACES = 100_000
# From each move to Prolific's word for it, the states that allow it, and what then is so.
MOVES = {
    "publish": ("PUBLISH", ("unpublished",), "published"),
    "pause": ("PAUSE", ("active",), "paused"),
    "resume": ("START", ("paused",), "recruiting again"),
    "stop": ("STOP", ("active", "paused"), "stopped"),
}


def _places(request: HttpRequest) -> int:
    given = request.POST.get("places", "").strip()
    if not (given.isdecimal() and len(given) < 7 and 0 < int(given) <= MOST_PLACES):
        raise InputError(f"Give a number of places from 1 to {MOST_PLACES:,}.")
    return int(given)


def _price_of_places(api: Prolific, listing: Listing, reward: float, places: int) -> list[str]:
    """The reward is in cents."""
    money = listing.study.plan.money
    require_funds(api, listing, total := api.cost_cents(reward, places))
    return [
        f"{counted(places, 'place')} at {money(from_cents(reward))} each.",
        f"{money(from_cents(total))} in all with Prolific's fees and VAT, which it sets aside now.",
    ]


def _require_ready(listing: Listing) -> None:
    if (state := listing.study.effective_state) != Study.State.OPEN:
        raise InputError(f"The study here is {state}, and would turn workers away. Open it first.")
    if not listing.is_published and (differences := terms.differences(listing)):
        raise InputError("\n".join([*differences, "Update the draft first."]))


def create(request: HttpRequest, api: Prolific, listing: Listing) -> str:
    plan, places, projects = listing.study.plan, _places(request), api.projects()
    if not projects:
        raise InputError("This account has no project. Make one on Prolific first.")
    words = [
        f"{counted(places, 'place')} at {plan.money(plan.approval_pay)} each, with this study's "
        "link and codes, for workers who have a microphone.",
        "A draft costs nothing, and no worker sees it.",
    ]
    question = Confirmation(
        "Make the draft?",
        words,
        "Confirm and make it",
        choice="In which project?",
        options=projects,
    )
    shown.confirm(request, question)
    if (project := request.POST.get("choice", "")) not in projects:
        raise InputError("Nothing was changed: choose a project.")
    with lease(listing) as taken:
        listing.refresh_from_db()
        if listing.prolific_id or not taken:
            raise shown.Stale("Nothing was changed: the draft is made, or is being made.")
        try:
            drafts.create_draft(api, listing, project, places)
        except InDoubt as error:
            raise InDoubt(f"{error} Try again: if it made the draft, that one is used.") from error
    read(api, listing)
    return "The draft is on Prolific. Choose who may take part there, and then publish it here."


def link(request: HttpRequest, api: Prolific, listing: Listing) -> str:
    if not listing.study.plan.prolific_study:
        raise shown.Stale("Nothing was changed: the settings name no study on Prolific.")
    drafts.link_existing(api, listing)
    read(api, listing)
    return "The study is linked."


def update(request: HttpRequest, api: Prolific, listing: Listing) -> str:
    remote = read(api, listing).study
    if listing.is_published:
        raise shown.Stale("Nothing was changed: it is no longer a draft.")
    drafts.update_draft(api, listing, remote)
    read(api, listing)
    return f"The draft has this study's terms, and {counted(listing.places, 'place')}."


def move(request: HttpRequest, api: Prolific, listing: Listing) -> str:
    action, account = request.POST["action"], read(api, listing)
    if listing.state not in MOVES[action][1]:
        raise shown.Stale(f"Nothing was changed: on Prolific it is {listing.state}.")
    if action in ("publish", "resume"):
        _require_ready(listing)
    if action == "publish":
        plan, needed = listing.study.plan, terms.needed_places(listing.study)
        words = _price_of_places(api, listing, account.study.reward, listing.places)
        words.append(
            f"Workers are told of {counted(plan.calls_per_worker, 'call')} in "
            f"{counted(plan.minutes, 'minute')}. Prolific lets none of its terms change later."
        )
        if needed and needed != listing.places:
            words.append(f"The quota takes {counted(needed, 'worker')}.")
        confirm(request, "Publish the study?", words + screening_in_words(plan), "publish")
    elif action == "resume" and terms.screening_is_used_up(listing):
        raise InputError("Nothing was changed: its screening places are used up. Add some first.")
    elif action == "resume" and (words := terms.differences(listing)):
        confirm(request, "Resume on these terms?", words, "resume")
    elif action == "stop":
        words = ["It recruits nobody more, unless you add places. Those at work may finish."]
        confirm(request, "Stop the study on Prolific?", words, "stop")
    return _move(api, listing, action)


def _move(api: Prolific, listing: Listing, action: str) -> str:
    word, allowed, done = MOVES[action]
    try:
        api.move_study(listing.prolific_id, word)
    except InDoubt:
        if read(api, listing).study.status in allowed:
            raise
    Listing.objects.filter(pk=listing.pk).update(paused_by_site=False)
    read(api, listing)
    return f"The study is {done} on Prolific."


def set_places(request: HttpRequest, api: Prolific, listing: Listing) -> str:
    """It names the new total, so that a second request adds none."""
    places, account = _places(request), read(api, listing)
    if listing.is_published and places != listing.places:
        if places < listing.places:
            raise shown.Stale(f"Nothing was changed: it has {listing.places}, and can only gain.")
        _require_ready(listing)
        words = _price_of_places(api, listing, account.study.reward, places - listing.places)
        listing.needed_places = terms.needed_places(listing.study)
        words += terms.differences(listing)
        confirm(request, f"Go up to {counted(places, 'place')}?", words, "add them")
    if places != listing.places:
        api.change_study(listing.prolific_id, {"total_available_places": places})
    drafts.note_places_set(listing)
    read(api, listing)
    return f"The study has {counted(places, 'place')} on Prolific."


def set_screening_places(request: HttpRequest, api: Prolific, listing: Listing) -> str:
    """As a new total too. A study that paused for want of them recruits again."""
    places, _ = _places(request), read(api, listing)
    study, there = listing.study, terms.screening_on(listing)
    if not (listing.is_published and there.slots and there.fixed_screen_out_reward):
        raise shown.Stale("Nothing was changed: Prolific has published no pay for screening.")
    if places < there.slots:
        raise shown.Stale(f"Nothing was changed: it has {there.slots}, and can only gain.")
    stalled = listing.state == "paused" and terms.screening_is_used_up(listing)
    resumes = stalled and places > there.slots and study.effective_state == Study.State.OPEN
    if places > there.slots:
        reward = there.fixed_screen_out_reward
        words = _price_of_places(api, listing, reward, places - there.slots)
        words += ["The study then recruits again."] * resumes
        confirm(request, f"Go up to {counted(places, 'screening place')}?", words, "add them")
        code = terms.screening_code(study.plan, round(reward), places)
        api.change_study(listing.prolific_id, {"completion_codes": [code]})
    with one_at_a_time():
        study.refresh_from_db()
        study.definition |= {"screening_places": places}
        study.save(update_fields=["definition"])
    if stalled and not resumes:
        Listing.objects.filter(pk=listing.pk).update(paused_by_site=True)
    read(api, listing)
    done = f"The study has {counted(places, 'screening place')} on Prolific."
    return f"{done} {_move(api, listing, 'resume')}" if resumes else done
