"""A study's terms as Prolific takes them, and where those that it holds are not the study's."""

import html
import math
import re
from typing import Any

from django.conf import settings
from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop, ngettext

from callroom.parts.catalogue import language_files_by_code
from dialogue.languages.language import ENGLISH
from trial_site.participants.places import most_at_once
from trial_site.participants.prolific import LINK_QUERY
from trial_site.prolific.api import CodeAction, RemoteStudy, cents, from_cents
from trial_site.review.models import Listing
from trial_site.review.submissions import SCREENED_OUT
from trial_site.studies.costs import counted, workers_needed
from trial_site.studies.models import Study
from trial_site.studies.plan_settings import StudyPlan
from trial_site.web.translation import in_language

_CURRENCIES = {"£": "GBP", "$": "USD", "US$": "USD"}
_ADVICE = gettext_noop(
    "You talk to it from your browser, and answer short questions. You need a microphone, "
    "speakers or headphones, and a quiet room. Your voice is recorded. Your pay does not depend "
    "on how well the calls go."
)


# What each placeholder of a statement may stand for.
_ANY = {
    "count": r"\d(?:[\d,.\xa0\u202f]*\d)?",
    "pay": r"[^<]*?\d[.,]\d\d[^<]*?",
    "contact": "[^<]*",
}
# Between them, these take every plural form of any language.
_COUNTS = (0, 1, 2, 3, 5, 11, 100)


def currency_code(plan: StudyPlan) -> str:
    return _CURRENCIES.get(plan.currency.upper(), plan.currency.upper())


def needed_places(study: Study) -> int:
    """Zero is no limit."""
    evaluation = workers_needed(study.plan, evaluation=True) if study.evaluating else 0
    return (workers_needed(study.plan) or 0) + (evaluation or 0)


def link_of(study: Study) -> str:
    # The mock sends nobody anywhere.
    site = settings.PUBLIC_URL or "http://localhost"
    return f"{site}{reverse('study', args=[study.slug])}?{LINK_QUERY}"


def codes_of(plan: StudyPlan) -> list[dict[str, Any]]:
    """No code approves by itself: anyone may have been told it. Screening's pays a small sum."""
    with in_language(plan.language):
        no_consent = _("You did not consent, or withdrew.")
        no_device = _("Your device could not make calls.")
    codes = [
        _code(plan.completion_code, "COMPLETED", "MANUALLY_REVIEW"),
        _code(plan.no_consent_code, "NO_CONSENT", "REQUEST_RETURN", return_reason=no_consent),
        _code(
            plan.unusable_device_code,
            "INCOMPATIBLE_DEVICE",
            "REQUEST_RETURN",
            return_reason=no_device,
        ),
    ]
    if plan.screens and plan.screened_out_code and plan.screening_pay:
        codes.append(screening_code(plan, cents(plan.screening_pay), plan.screening_places))
    return codes


def screening_code(plan: StudyPlan, reward_cents: int, places: int | None) -> dict[str, Any]:
    pays = {"fixed_screen_out_reward": reward_cents, "slots": places}
    return _code(plan.screened_out_code, "SCREENED_OUT", "FIXED_SCREEN_OUT_PAYMENT", **pays)


def _code(code: str | None, kind: str, action: str, **details: Any) -> dict[str, Any]:
    return {"code": code, "code_type": kind, "actions": [{"action": action, **details}]}


def _statements(plan: StudyPlan) -> dict[str, str]:
    """From the pattern of each term that a description states to the study's words for it."""
    with in_language(plan.language):
        screening = _("Screening questions come first. If you are screened out, you get %(pay)s.")
        contact, pay = _("Contact: %(contact)s"), plan.screening_pay
        counts = {_calls: plan.calls_per_worker, _minutes: plan.minutes}
        return {
            _pattern(*map(words, _COUNTS)): words(count) % {"count": plan.number_for_workers(count)}
            for words, count in counts.items()
        } | {
            _pattern(screening): screening % {"pay": plan.money_for_workers(pay)} if pay else "",
            _pattern(contact): contact % {"contact": plan.contact},
        }


def _calls(count: int) -> str:
    return ngettext(
        "You will make %(count)s call to a voice assistant",
        "You will make %(count)s calls to a voice assistant",
        count,
    )


def _minutes(count: int) -> str:
    return ngettext("It takes about %(count)s minute", "It takes about %(count)s minutes", count)


def _pattern(*forms: str) -> str:
    """The longest comes first, since a singular may be the start of its plural."""
    patterns = []
    for form in sorted(set(forms), key=lambda each: (-len(each), each)):
        parts = enumerate(re.split(r"%\((\w+)\)s", form))
        patterns.append("".join(_ANY[e] if n % 2 else re.escape(html.escape(e)) for n, e in parts))
    return "|".join(patterns)


def _sentences(plan: StudyPlan, language: str) -> set[str]:
    with in_language(language):
        return {_pattern(_(_ADVICE)), *_statements(plan.model_copy(update={"language": language}))}


def _other_languages(plan: StudyPlan) -> re.Pattern[str]:
    """Of a paragraph that Callroom would have written before the study's language was changed."""
    every = (_sentences(plan, code) for code in (ENGLISH.code, *language_files_by_code()))
    others = sorted(set().union(*every) - _sentences(plan, plan.language))
    return re.compile(rf"<p>(?:(?:{'|'.join(others)})\.? ?){{1,2}}</p>")


def is_in_another_language(plan: StudyPlan, description: str) -> bool:
    is_stated = re.search(next(iter(_statements(plan))), description)
    return not is_stated and bool(_other_languages(plan).search(description))


def _description(plan: StudyPlan, written: str) -> str:
    """With the study's terms in place of those that it states. What else was written stays."""
    calls, minutes, screening, contact = map(html.escape, _statements(plan).values())
    with in_language(plan.language):
        usual = (f"{calls}. {minutes}.", html.escape(_(_ADVICE)), screening, contact)
    if is_in_another_language(plan, written) or not written:
        rest = _other_languages(plan).sub("", written)
        written = "".join(f"<p>{each}</p>" for each in usual if each) + rest
    for pattern, words in _statements(plan).items():
        if len(parts := re.split(pattern, written)) > 1:
            written = html.escape(words).join(parts)
        elif words:
            written += f"<p>{html.escape(words)}</p>"
    return written


def _allowed_minutes(plan: StudyPlan) -> int:
    """Prolific's least allowance, by its documentation of the field, and the longest wait."""
    return math.ceil(2 + 2 * plan.minutes + 2 * math.sqrt(plan.minutes) + plan.max_wait_minutes)


def shared_settings(study: Study, description: str = "") -> dict[str, Any]:
    """Those that the two sides must agree on. The rest may be edited on Prolific."""
    plan, most = study.plan, most_at_once(study)
    limits = {"max_submissions_per_participant": 1, "max_concurrent_submissions": most}
    return {
        "name": plan.title,
        "description": _description(plan, description),
        "external_study_url": link_of(study),
        "prolific_id_option": "url_parameters",
        "is_external_study_url_secure": plan.secure_link,
        "completion_codes": codes_of(plan),
        "reward": cents(plan.approval_pay),
        "estimated_completion_time": plan.minutes,
        "maximum_allowed_time": _allowed_minutes(plan),
    } | ({"submissions_config": limits} if most else {})


def differences(listing: Listing) -> list[str]:
    """Between Prolific as last read and the study as it is now, so that an edit shows at once."""
    if not listing.terms:
        return []
    study, remote = listing.study, RemoteStudy.model_validate(listing.terms)
    plan, is_draft, needed = study.plan, not listing.is_published, needed_places(study)
    reward, most = from_cents(remote.reward), is_draft and most_at_once(study)
    at_once = remote.submissions_config and remote.submissions_config.max_concurrent_submissions
    allowed = remote.maximum_allowed_time or math.inf
    signs = {
        f"Prolific's title is “{remote.name}”, not “{plan.title}”.": remote.name != plan.title,
        f"Prolific pays in {listing.currency}, and this study in {plan.currency}.": (
            listing.currency != currency_code(plan)
        ),
        f"An approval pays {plan.money(reward)} on Prolific, not "
        f"{plan.money(plan.approval_pay)}.": reward != plan.approval_pay,
        f"Prolific says that it takes {remote.estimated_completion_time:g} minutes, not "
        f"{plan.minutes}.": remote.estimated_completion_time != plan.minutes,
        f"Prolific times a worker out after {allowed:g} minutes, and with waits they may need "
        f"{_allowed_minutes(plan)}.": allowed < _allowed_minutes(plan),
        f"The quota now takes {counted(needed, 'worker') if needed else 'any number of workers'}, "
        f"and Prolific has {counted(listing.places, 'place')}.": (
            listing.needed_places != needed and listing.places != needed
        ),
        f"Prolific does not keep to {most} workers at a time.": most and at_once != most,
        f"Prolific's link is not {link_of(study)}": remote.external_study_url != link_of(study),
        "Prolific does not sign the link, so nobody would be let in.": (
            plan.secure_link and not remote.is_external_study_url_secure
        ),
    }
    found = [text for text, holds in signs.items() if holds]
    return found + _in_description(plan, remote, is_draft) + _in_codes(plan, remote, is_draft)


def _in_description(plan: StudyPlan, remote: RemoteStudy, is_draft: bool) -> list[str]:
    """One that was published in other words altogether cannot be checked, or changed."""
    found = []
    for pattern, words in _statements(plan).items():
        stated = {html.unescape(each).strip() for each in re.findall(pattern, remote.description)}
        found += [f"Prolific's description says “{each}”." for each in sorted(stated - {words})]
        if is_draft and words and not stated:
            found.append(f"Prolific's description lacks “{words}”.")
    return found


def _in_codes(plan: StudyPlan, remote: RemoteStudy, is_draft: bool) -> list[str]:
    kinds = {each.code: each.code_type for each in remote.completion_codes}
    found = [
        f"Prolific lacks the code {each['code']}."
        for each in codes_of(plan)
        if each["code"] not in kinds or (is_draft and kinds[each["code"]] != each["code_type"])
    ]
    if plan.screening_pay and plan.screened_out_code in kinds:
        there = _screening(plan, remote)
        terms = there.fixed_screen_out_reward, there.slots
        if terms != (cents(plan.screening_pay), plan.screening_places):
            found.append(
                f"On Prolific, the code {plan.screened_out_code} does not pay "
                f"{plan.money(plan.screening_pay)} to each of {plan.screening_places} who are "
                "screened out."
            )
    return found


def _screening(plan: StudyPlan, remote: RemoteStudy) -> CodeAction:
    codes = (each for each in remote.completion_codes if each.code == plan.screened_out_code)
    actions = (action for code in codes for action in code.actions or () if action.slots)
    return next(actions, CodeAction())


def screening_on(listing: Listing) -> CodeAction:
    """Prolific's pay and places for those who are screened out, as last read."""
    if not listing.terms:
        return CodeAction()
    return _screening(listing.study.plan, RemoteStudy.model_validate(listing.terms))


def screening_is_used_up(listing: Listing) -> bool:
    return 0 < (screening_on(listing).slots or 0) <= listing.states.get(SCREENED_OUT, 0)
