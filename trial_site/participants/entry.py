"""Who is arriving at a study's link."""

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest
from django.utils.translation import gettext as _

from dialogue.errors import InputError
from trial_site.live.admission import obstacle
from trial_site.operations.rate_limits import NEW_PARTICIPANTS, address
from trial_site.participants import prolific
from trial_site.participants.bot_links import admits_bot
from trial_site.participants.former_workers import has_taken_part
from trial_site.participants.places import turned_away
from trial_site.store.database import one_at_a_time
from trial_site.studies.models import DEMO, Participant, Study, new_pseudonym
from trial_site.studies.sessions import find_participant, remember


class TooMany(Exception):
    """Too many newcomers from one address."""


class TookPart(Exception):
    """They have been in the study before, under an id that has since been erased."""


def identify(request: HttpRequest, study: Study) -> Participant | None:
    """None for a stranger who can have no place: the page that says so sets no cookie."""
    known = find_participant(study, request.session)
    is_bot = admits_bot(study, request.GET.get("bot", ""))
    if "bot" in request.GET and not is_bot:
        raise PermissionDenied
    if not is_bot and not known:
        require_welcome(request, study)
    on_prolific = study.plan.platform == "prolific"
    if on_prolific and (not known or "PROLIFIC_PID" in request.GET):
        participant = _from_prolific(request, study, known, is_bot)
    elif not (known or is_bot) and (obstacle(study) or turned_away(study)):
        return None
    else:
        participant = known or _newcomer(request, study, is_bot)
    if participant != known:
        remember(participant, request.session)
    return participant


def require_welcome(request: HttpRequest, study: Study) -> None:
    """Only previews and bots enter a rehearsal, and only staff the demo of a public site."""
    private = study.slug == DEMO and settings.PUBLIC_URL and not request.user.is_staff
    if study.is_rehearsal or private:
        raise Http404


def _from_prolific(
    request: HttpRequest, study: Study, known: Participant | None, is_bot: bool
) -> Participant:
    if not request.GET:
        raise InputError(
            _(
                "Either this link lacks your Prolific id, or this browser does not keep cookies. "
                "Allow cookies for this site, then open the study from Prolific."
            )
        )
    arrival = prolific.read_arrival(request.GET)
    # The back button brings an old link, whose token has expired.
    is_back = known and (known.accepted_at or known.submission_id == arrival.submission)
    if known and is_back and known.platform_id == arrival.worker:
        _bind_if_reset(known, arrival)
        return known
    if not is_bot:
        require_welcome(request, study)
    if signed := study.plan.secure_link and not is_bot:
        site = settings.PUBLIC_URL or request.build_absolute_uri("/")[:-1]
        prolific.check_secure_link(study.plan, site + request.path, request.GET)
    participant = study.participants.filter(platform_id=arrival.worker).first()
    if not participant and has_taken_part(study, arrival.worker):
        raise TookPart
    participant = participant or _newcomer(request, study, is_bot, arrival)
    if participant.submission_id != arrival.submission:
        _rebind(participant, arrival, same_browser=participant == known)
    _bind_if_reset(participant, arrival)
    # Other researchers know a worker's id, and can have it signed. Only the worker has the
    # submission's too, or a link that was signed in the study's own workspace.
    vouched_for = signed and study.plan.prolific_workspace
    if participant.submission_id != arrival.submission and not vouched_for:
        raise InputError(
            _(
                "You began this study under another submission. "
                "Open it in the browser that you used then, or write to the researcher."
            )
        )
    return participant


def _rebind(participant: Participant, arrival: prolific.Arrival, same_browser: bool) -> None:
    """Until consent, the latest link holds. A new pseudonym shuts out whoever had the last one."""
    unbound = Participant.objects.filter(
        pk=participant.pk, accepted_at=None, withdrawn_at=None, calls=None
    )
    pseudonym = participant.pseudonym if same_browser else new_pseudonym()
    with one_at_a_time():
        unbound.update(submission_id=arrival.submission, pseudonym=pseudonym, outcome="")
    participant.refresh_from_db()


def _bind_if_reset(participant: Participant, arrival: prolific.Arrival) -> None:
    """An admin has emptied their submission. Of two links that race for it, the first holds."""
    if not participant.submission_id:
        reset = Participant.objects.filter(pk=participant.pk, submission_id="")
        reset.update(submission_id=arrival.submission)
        participant.refresh_from_db()


def _newcomer(
    request: HttpRequest, study: Study, is_bot: bool, arrival: prolific.Arrival | None = None
) -> Participant:
    if not (is_bot or NEW_PARTICIPANTS.take(address(request))):
        raise TooMany
    if arrival is None:
        return study.participants.create(is_bot=is_bot)
    defaults = {"submission_id": arrival.submission, "is_bot": is_bot}
    return study.participants.get_or_create(defaults=defaults, platform_id=arrival.worker)[0]
