"""Prolific's entry link, its secure form, and the way back."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import jwt
from django.conf import settings
from django.utils.translation import gettext as _

from dialogue.errors import InputError
from trial_site.studies.plan_settings import StudyPlan
from trial_site.web.priorities import out_of_turn

PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
LINK_QUERY = "&".join(f"{name}={{{{%{name}%}}}}" for name in PARAMETERS)
_ISSUER = "https://www.prolific.com"
_CLOCK_SKEW_SECS = 30
# Prolific adds these to the link's own parameters.
_OWNERS = ("workspace_id", "organisation_id")


@dataclass(frozen=True)
class Arrival:
    worker: str
    submission: str


def way_back(code: str) -> str:
    return f"https://app.prolific.com/submissions/complete?cc={code}"


def read_arrival(query: Mapping[str, Any]) -> Arrival:
    worker, _study, submission = given = [query.get(name, "").strip() for name in PARAMETERS]
    # Taking a placeholder for an id would merge every worker into one.
    if any("{" in each or "%" in each for each in given):
        raise InputError(
            _(
                "This link still holds Prolific's placeholders where your id should be. "
                "Open the study from Prolific. If you did, tell the researcher."
            )
        )
    if not all(re.fullmatch(r"[A-Za-z0-9]{1,64}", each) for each in (worker, submission)):
        raise InputError(_("This link lacks your Prolific id. Open the study from Prolific."))
    return Arrival(worker.lower(), submission.lower())


def check_secure_link(plan: StudyPlan, address: str, query: Mapping[str, Any]) -> None:
    """Any researcher can have Prolific sign a link to our address, with any parameters.

    They cannot choose its `sub`, which is the submission's id, or its workspace.
    """
    claims = _signed_claims(query.get("prolific_token", ""))
    signed = claims["prolific"] if isinstance(claims["prolific"], dict) else {}
    pairs = [(signed.get(name), query.get(name)) for name in {*PARAMETERS, *signed} - {*_OWNERS}]
    pairs += [(claims["sub"], query["SESSION_ID"]), (signed.get("STUDY_ID"), plan.prolific_study)]
    if plan.prolific_workspace:
        pairs.append((signed.get("workspace_id"), plan.prolific_workspace))
    audiences = claims["aud"] if isinstance(claims["aud"], list) else [claims["aud"]]
    if not (
        all(str(given).strip().lower() == str(wanted).strip().lower() for given, wanted in pairs)
        and any(_leads_to(str(each), address) for each in audiences)
        and signed.get("workspace_id")
    ):
        raise InputError(
            _("This link is for another study or worker. Open it from Prolific again.")
        )


def _signed_claims(token: str) -> dict[str, Any]:
    try:
        with out_of_turn():
            key = _keys(settings.PROLIFIC_KEYS_URL).get_signing_key_from_jwt(token)
        return jwt.decode(
            token,
            key,
            algorithms=["RS256"],
            issuer=_ISSUER,
            leeway=_CLOCK_SKEW_SECS,
            # The audience is the study's link with its query, which no fixed string matches.
            options={"require": ["exp", "aud", "sub", "prolific"], "verify_aud": False},
        )
    except jwt.PyJWKClientConnectionError as error:
        raise InputError(_("We could not reach Prolific to check your link. Try again.")) from error
    except jwt.PyJWTError as error:
        raise InputError(
            _("This link has expired or is not Prolific's. Open the study from Prolific again.")
        ) from error


def _leads_to(audience: str, address: str) -> bool:
    """Whether it names this site, and no other page of it."""
    try:
        given, own = urlsplit(audience), urlsplit(address)
    except ValueError:
        return False
    same_site = given.netloc.lower().removesuffix(":443") == own.netloc.lower()
    return same_site and given.path.rstrip("/") in ("", own.path.rstrip("/"))


@cache
def _keys(url: str) -> jwt.PyJWKClient:
    return jwt.PyJWKClient(url, lifespan=86400, timeout=5, headers={"User-Agent": "callroom"})
