"""Making a study's draft on Prolific once, keeping it up to date, or taking over one made there."""

from typing import Any

from django.conf import settings
from django.urls import reverse

from dialogue.errors import InputError
from dialogue.languages.language import Language
from trial_site.prolific.api import Prolific, RemoteStudy, is_mock
from trial_site.prolific.terms import (
    currency_code,
    is_in_another_language,
    needed_places,
    shared_settings,
)
from trial_site.review.models import Listing
from trial_site.store.database import one_at_a_time
from trial_site.studies.models import Study

_FLUENT = "fluent-languages"


def obstacle(study: Study) -> str:
    """Why this study cannot use the API that the site is given, or ""."""
    if study.plan.platform != "prolific":
        return "This study's platform is not Prolific."
    if study.is_rehearsal and not is_mock():
        return "A rehearsal goes only on the mock, and this site talks to Prolific itself."
    return ""


def _internal_name(study: Study) -> str:
    """By which a draft is found again, if the answer that named it was lost."""
    return f"Callroom {study.slug} {study.created_at:%Y-%m-%d %H:%M:%S}"


def create_draft(api: Prolific, listing: Listing, project: str, places: int) -> None:
    study, name = listing.study, _internal_name(listing.study)
    if not (settings.PUBLIC_URL or is_mock()):
        raise InputError("Workers could not reach this site. Set CALLROOM_URL first.")
    workspace = _in_our_currency(api, study, api.workspace_of(project))
    fields = shared_settings(study) | {
        "internal_name": name,
        "project": project,
        "total_available_places": places,
        "peripheral_requirements": ["audio", "microphone"],
    }
    fields |= _for_speakers(api, study)
    earlier = (each for each in api.studies_in(project) if each.internal_name == name)
    _keep(listing, (next(earlier, None) or api.create_study(fields)).id, workspace)


def update_draft(api: Prolific, listing: Listing, remote: RemoteStudy) -> None:
    """Places that were the quota's follow it. Any others were an admin's choice, and stay."""
    _in_our_currency(api, listing.study, listing.workspace)
    needed, fields = (
        needed_places(listing.study),
        shared_settings(listing.study, remote.description),
    )
    if needed and needed != listing.needed_places:
        follows = listing.places == listing.needed_places
        fields["total_available_places"] = needed if follows else min(needed, listing.places)
    api.change_study(listing.prolific_id, fields | _for_speakers(api, listing.study, remote))
    note_places_set(listing)


def _for_speakers(api: Prolific, study: Study, remote: RemoteStudy | None = None) -> dict[str, Any]:
    """Any other filters were an admin's choice, and stay. So was one on a draft in English."""
    filters = (remote.filters if remote else None) or ()
    others = [each for each in filters if each.get("filter_id") != _FLUENT]
    if (language := Language(study.plan.language)).is_english:
        has_changed = remote and is_in_another_language(study.plan, remote.description)
        return {"filters": others} if has_changed else {}
    if not (choice := api.choices_of(_FLUENT).get(language.name)):
        raise InputError(
            f"Prolific has no filter for speakers of {language.name}. Make the study there, with "
            "screening of your own, and give its id in this study's settings."
        )
    return {"filters": [*others, {"filter_id": _FLUENT, "selected_values": [choice]}]}


def note_places_set(listing: Listing) -> None:
    listing.needed_places = needed_places(listing.study)
    listing.save(update_fields=["needed_places"])


def link_existing(api: Prolific, listing: Listing) -> None:
    """To the study that the plan's `prolific_study` names."""
    study = listing.study
    remote = api.study(study.plan.prolific_study)
    # A clone or a copied file may still name the study of another, whose workers are not ours.
    if reverse("study", args=[study.slug]) not in (remote.external_study_url or ""):
        raise InputError("That study on Prolific does not lead to this one. Check its link and id.")
    if not remote.project:
        raise InputError("Prolific does not say which project that study is in.")
    _keep(listing, remote.id, _in_our_currency(api, study, api.workspace_of(remote.project)))


def _in_our_currency(api: Prolific, study: Study, workspace: str) -> str:
    """Sums go to Prolific with no currency, and are taken to be in the workspace's."""
    if (there := api.balance(workspace).currency_code) != currency_code(study.plan):
        raise InputError(
            f"That workspace pays in {there}, and this study in {study.plan.currency}."
        )
    return workspace


def _keep(listing: Listing, prolific_id: str, workspace: str) -> None:
    listing.prolific_id, listing.workspace = prolific_id, workspace
    with one_at_a_time():
        listing.save(update_fields=["prolific_id", "workspace"])
        note_places_set(listing)
        if not is_mock():
            # A secure link is checked against these.
            listing.study.refresh_from_db()
            listing.study.definition |= {
                "prolific_study": prolific_id,
                "prolific_workspace": workspace,
            }
            listing.study.save(update_fields=["definition"])
