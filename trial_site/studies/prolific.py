"""Prolific's entry link, its secure form, and the way back."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import jwt
from django.conf import settings

from dialogue.errors import InputError
from trial_site.studies.plan import StudyPlan

PARAMETERS = ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID")
LINK_QUERY = "&".join(f"{name}={{{{%{name}%}}}}" for name in PARAMETERS)
_ISSUER = "https://www.prolific.com"
_CLOCK_SKEW_SECS = 30


@dataclass(frozen=True)
class Arrival:
    worker: str
    submission: str


def way_back(code: str) -> str:
    return f"https://app.prolific.com/submissions/complete?cc={code}"


def read_arrival(query: Mapping[str, Any]) -> Arrival:
    worker, _, submission = given = [query.get(name, "").strip() for name in PARAMETERS]
    # Taking a placeholder for an id would merge every worker into one.
    if any("{" in each or "%" in each for each in given):
        raise InputError(
            "This link still holds Prolific's placeholders where your id should be. "
            "Open the study from Prolific. If you did, tell the researcher."
        )
    if not all(re.fullmatch(r"[A-Za-z0-9]{1,64}", each) for each in (worker, submission)):
        raise InputError("This link lacks your Prolific id. Open the study from Prolific.")
    return Arrival(worker.lower(), submission.lower())


def check_secure_link(plan: StudyPlan, arrival: Arrival, token: str) -> None:
    try:
        claims = jwt.decode(
            token,
            _keys(settings.PROLIFIC_KEYS_URL).get_signing_key_from_jwt(token),
            algorithms=["RS256"],
            issuer=_ISSUER,
            leeway=_CLOCK_SKEW_SECS,
            # Anyone can have Prolific sign our address. Only the study's id shows it is ours.
            options={"require": ["exp"], "verify_aud": False},
        )
        signed = [str(claims["prolific"][name]).lower() for name in PARAMETERS]
    except jwt.PyJWKClientConnectionError as error:
        raise InputError("We could not reach Prolific to check your link. Try again.") from error
    except (jwt.PyJWTError, KeyError, TypeError) as error:
        raise InputError(
            "This link has expired or is not Prolific's. Open the study from Prolific again."
        ) from error
    if signed != [arrival.worker, plan.prolific_study.lower(), arrival.submission]:
        raise InputError("This link is for another study or worker. Open it from Prolific again.")


@cache
def _keys(url: str) -> jwt.PyJWKClient:
    return jwt.PyJWKClient(url, lifespan=86400, timeout=5, headers={"User-Agent": "callroom"})
