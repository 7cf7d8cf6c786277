"""The calls to Prolific's API. Every failure says whether the request may have taken effect."""

import re
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from decimal import Decimal
from itertools import count
from typing import Annotated, Any, TypeVar
from urllib.parse import urlsplit

import requests
from django.conf import settings
from pydantic import AfterValidator, AliasChoices, BaseModel, Field, ValidationError
from urllib3.exceptions import NewConnectionError

from dialogue.errors import InputError

# Prolific's advice for one request.
BONUSES_AT_ONCE = 200
_PAGE_SIZE, _TRIES, _LONGEST_PAUSE_SECS = 200, 4, 5
_Shape = TypeVar("_Shape", bound=BaseModel)
# From a page's number, and how many rows came before it, to its query.
_Paging = Callable[[int, int], dict[str, int]]
_Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9]{1,64}$")]
# Prolific writes both TIMED-OUT and TIMED_OUT.
_State = Annotated[str, AfterValidator(lambda state: re.sub("[-_]", " ", state.lower())[:30])]
_Moment = Annotated[datetime, AfterValidator(lambda at: at.replace(tzinfo=at.tzinfo or UTC))]


class Refused(InputError):
    """Prolific did not do it, and would not if asked again."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class NotNow(InputError):
    """Prolific did not do it, but may later."""

    def __init__(self, message: str, wait_secs: int = 0) -> None:
        super().__init__(message)
        self.wait_secs = wait_secs


class InDoubt(InputError):
    """Prolific may have done it."""


class Named(BaseModel, frozen=True):
    id: _Id
    title: str = Field("", validation_alias=AliasChoices("title", "name"))
    internal_name: str | None = None


class CodeAction(BaseModel, frozen=True):
    fixed_screen_out_reward: float | None = None
    slots: int | None = None


class Code(BaseModel, frozen=True):
    code: str | None
    code_type: str = ""
    actions: tuple[CodeAction, ...] | None = None


class _Limits(BaseModel, frozen=True):
    max_concurrent_submissions: int | None = None


class RemoteStudy(BaseModel, frozen=True):
    id: _Id
    status: _State
    name: str
    description: str
    estimated_completion_time: float
    maximum_allowed_time: float | None = None
    submissions_config: _Limits | None = None
    reward: float
    total_available_places: int
    external_study_url: str | None = None
    completion_codes: tuple[Code, ...] = ()
    is_external_study_url_secure: bool = False
    project: _Id | None = None
    filters: tuple[dict[str, Any], ...] | None = Field(None, exclude=True)


class RemoteSubmission(BaseModel, frozen=True):
    id: _Id
    participant_id: str
    status: _State
    started_at: _Moment | None = None
    completed_at: _Moment | None = None
    return_requested: str | None = None


class Balance(BaseModel, frozen=True):
    currency_code: str
    available_balance: int


class BulkBonus(BaseModel, frozen=True):
    id: _Id
    amount: float | None = None
    # With fees and VAT.
    total_amount: float


class _Detail(BaseModel, frozen=True):
    status: _State
    bonus_payments: tuple[float, ...] = ()


class _Choices(BaseModel, frozen=True):
    choices: dict[str, str] = {}


class _Project(BaseModel, frozen=True):
    workspace: _Id


class _Cost(BaseModel, frozen=True):
    total_cost: float


class _Page(BaseModel, frozen=True):
    results: list[dict[str, Any]]


def cents(amount: Decimal) -> int:
    return int(amount * 100)


def from_cents(amount: float) -> Decimal:
    return Decimal(round(amount)) / 100


def without_ids(error: InputError) -> str:
    """For storing. Prolific's errors may name workers."""
    return re.sub(r"(?i)[0-9a-f]{12,}", "…", str(error))


def is_set_up() -> bool:
    return bool(settings.PROLIFIC_URL and settings.PROLIFIC_TOKEN)


def is_mock() -> bool:
    return urlsplit(settings.PROLIFIC_URL).hostname in ("localhost", "127.0.0.1")


class Prolific(requests.Session):
    def __init__(self) -> None:
        if not is_set_up():
            raise InputError("Set CALLROOM_PROLIFIC_URL and CALLROOM_PROLIFIC_TOKEN first.")
        super().__init__()
        self.trust_env = not is_mock()
        # As a plain header, the token would give way to a .netrc file.
        self.auth = _with_token

    def projects(self) -> dict[str, str]:
        """From the id of each to its workspace's name and its own."""
        return {
            project.id: f"{workspace.title}: {project.title}"
            for workspace in self._all(Named, "workspaces/", _by_offset)
            for project in self._all(Named, f"workspaces/{workspace.id}/projects/", _by_offset)
        }

    def workspace_of(self, project: str) -> str:
        return _parsed(_Project, self._call("GET", f"projects/{project}/")).workspace

    def balance(self, workspace: str) -> Balance:
        return _parsed(Balance, self._call("GET", f"workspaces/{workspace}/balance/"))

    def choices_of(self, filter_id: str) -> dict[str, str]:
        """From the name of each to its id. The filters come all at once."""
        filters = _parsed(_Page, self._call("GET", "filters/")).results
        found = next((each for each in filters if each.get("filter_id") == filter_id), {})
        return {name: key for key, name in _parsed(_Choices, found).choices.items()}

    def cost_cents(self, reward_cents: float, places: int) -> float:
        """With fees and VAT."""
        body = {"reward": reward_cents, "total_available_places": places}
        return _parsed(_Cost, self._call("POST", "study-cost-calculator/", body)).total_cost

    def studies_in(self, project: str) -> list[Named]:
        return self._all(Named, f"projects/{project}/studies/", _by_page, ordering="-date_created")

    def study(self, study: str) -> RemoteStudy:
        return _parsed(RemoteStudy, self._call("GET", f"studies/{study}/"))

    def create_study(self, fields: Mapping[str, Any]) -> Named:
        return _parsed(Named, self._once("POST", "studies/", fields))

    def change_study(self, study: str, fields: Mapping[str, Any]) -> None:
        self._call("PATCH", f"studies/{study}/", fields)

    def move_study(self, study: str, action: str) -> None:
        self._once("POST", f"studies/{study}/transition/", {"action": action})

    def submissions(self, study: str) -> list[RemoteSubmission]:
        return self._all(
            RemoteSubmission, "submissions/", _by_page, study=study, ordering="started_at"
        )

    def state_of(self, submission: str) -> str:
        return self._detail(submission).status

    def bonuses_in_cents(self, submission: str) -> list[int]:
        return [round(each) for each in self._detail(submission).bonus_payments]

    def approve(self, submission: str) -> None:
        """Prolific ignores a second approval."""
        self._call("POST", f"submissions/{submission}/transition/", {"action": "APPROVE"})

    def request_return(self, submission: str, reason: str) -> None:
        body = {"request_return_reasons": [reason]}
        self._once("POST", f"submissions/{submission}/request-return/", body)

    def set_up_bonuses(self, study: str, cents_by_submission: Mapping[str, int]) -> BulkBonus:
        """This pays nothing, and gives the price."""
        lines = (f"{each},{from_cents(due):.2f}" for each, due in cents_by_submission.items())
        body = {"study_id": study, "csv_bonuses": "\n".join(lines)}
        bulk = _parsed(BulkBonus, self._call("POST", "submissions/bonus-payments/", body))
        if bulk.amount is not None and round(bulk.amount) != sum(cents_by_submission.values()):
            raise Refused("Prolific read these bonuses as another sum, so none was paid.", 400)
        return bulk

    def pay_bonuses(self, bulk: BulkBonus) -> None:
        """A second request would pay again."""
        self._once("POST", f"bulk-bonus-payments/{bulk.id}/pay/")

    def _detail(self, submission: str) -> _Detail:
        return _parsed(_Detail, self._call("GET", f"submissions/{submission}/"))

    def _all(self, shape: type[_Shape], path: str, paging: _Paging, **query: str) -> list[_Shape]:
        """The API states no largest page and no count, so the end is a page with nothing new."""
        found: dict[Any, dict[str, Any]] = {}
        for page in count(1):
            before = len(found)
            try:
                answer = self._call("GET", path, **paging(page, before), **query)
                found |= {each.get("id"): each for each in _parsed(_Page, answer).results}
            except Refused as error:
                if page == 1 or error.status != 404:
                    raise
            if len(found) == before:
                break
        return [_parsed(shape, each) for each in found.values()]

    def _call(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        """For a request that does no harm if it is repeated."""
        for attempt in range(_TRIES - 1):
            try:
                return self._once(method, path, body, **query)
            except (NotNow, InDoubt) as error:
                pause = error.wait_secs if isinstance(error, NotNow) else 0
                if pause > _LONGEST_PAUSE_SECS or isinstance(error.__cause__, requests.Timeout):
                    raise
                time.sleep(pause or 0.1 * 3**attempt)
        return self._once(method, path, body, **query)

    def _once(self, method: str, path: str, body: Any = None, **query: Any) -> Any:
        try:
            response = self.request(
                method,
                f"{settings.PROLIFIC_URL}/api/v1/{path}",
                params=query,
                json=body,
                timeout=settings.PROLIFIC_TIMEOUT_SECS,
                allow_redirects=False,
            )
        except requests.RequestException as error:
            cause = getattr(error.args[0], "reason", None) if error.args else None
            if isinstance(error, requests.ConnectTimeout) or isinstance(cause, NewConnectionError):
                raise NotNow(f"Nothing answers at {settings.PROLIFIC_URL}.") from error
            raise InDoubt("Prolific did not answer.") from error
        _check_status(response)
        return _json(response)


def _by_page(page: int, rows: int) -> dict[str, int]:
    return {"page": page, "page_size": _PAGE_SIZE}


def _by_offset(page: int, rows: int) -> dict[str, int]:
    """The OpenAPI files leave this out. Prolific's own command-line client pages so."""
    return {"offset": rows, "limit": _PAGE_SIZE}


def _with_token(request: requests.PreparedRequest) -> requests.PreparedRequest:
    request.headers["Authorization"] = f"Token {settings.PROLIFIC_TOKEN}"
    return request


def _check_status(response: requests.Response) -> None:
    status, wait = response.status_code, response.headers.get("Retry-After", "")
    if status == 429:
        secs = min(int(wait), 3600) if wait.isdecimal() else 0
        raise NotNow("Prolific asks us to slow down. Try again shortly.", secs)
    if status == 401:
        raise NotNow("Prolific does not accept CALLROOM_PROLIFIC_TOKEN.", 60)
    if 400 <= status < 500 and status != 408:
        raise Refused(f"Prolific refused ({status}): {_cause(_json(response))}", status)
    if status >= 300:
        raise InDoubt(f"Prolific failed ({status}).")


def _json(response: requests.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        return None


def _cause(answer: Any) -> str:
    error = answer.get("error", answer) if isinstance(answer, dict) else answer
    words = _words(error.get("detail") or error.get("title") if isinstance(error, dict) else error)
    return words.replace(settings.PROLIFIC_TOKEN, "…")[:500] or "it gave no reason."


def _words(detail: Any) -> str:
    if isinstance(detail, dict):
        return " ".join(f"{name}: {_words(each)}" for name, each in detail.items())
    return " ".join(map(_words, detail)) if isinstance(detail, list) else str(detail or "")


def _parsed(shape: type[_Shape], answer: Any) -> _Shape:
    try:
        return shape.model_validate(answer)
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"])) or "its form"
        raise InDoubt(f"Prolific's answer was not as documented: see {place}.") from None
