"""The mock's account: its studies, submissions and money, and the API's rules for them."""

import re
import secrets
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from babel import Locale

Json = dict[str, Any]
WORKSPACE, PROJECT = "a" * 24, "b" * 24
# Made up, and near to what Prolific charges academics.
_FEE, _VAT_ON_FEE = 1 / 3, 0.2
_USUAL_PAGE, _LARGEST_PAGE = 20, 100
_REVIEW_PERIOD = timedelta(days=21)
_COMPLETED = ("AWAITING REVIEW", "APPROVED", "SCREENED OUT")
_REQUIRED = ["name", "description", "external_study_url", "prolific_id_option", "reward"]
_REQUIRED += ["total_available_places", "estimated_completion_time"]
_LANGUAGES = "ar de en es fa fr he hi it ja ko nl pl pt ru sv tr uk ur zh"
_MOVES = {
    ("UNPUBLISHED", "PUBLISH"): "ACTIVE",
    ("ACTIVE", "PAUSE"): "PAUSED",
    ("PAUSED", "START"): "ACTIVE",
    ("ACTIVE", "STOP"): "COMPLETED",
    ("PAUSED", "STOP"): "COMPLETED",
}


class Rejected(Exception):
    def __init__(self, status: int, detail: str | Json) -> None:
        self.status, self.detail = status, detail


@dataclass(frozen=True)
class Payout:
    submission: str
    kind: str
    cents: int
    # By the monotonic clock.
    shown_from: float = 0


def _now() -> str:
    return datetime.now(UTC).isoformat()


def _with_fees(cents: float) -> int:
    return round(cents * (1 + _FEE * (1 + _VAT_ON_FEE)))


def _found(among: dict[str, Any], key: str) -> Any:
    if key not in among:
        raise Rejected(404, "Not found.")
    return among[key]


def _page_of(rows: list[Json], query: Json) -> Json:
    size, page = (
        min(int(query.get("page_size", _USUAL_PAGE)), _LARGEST_PAGE),
        int(query.get("page", 1)),
    )
    return {"results": rows[(page - 1) * size : page * size]}


def _from_offset(rows: list[Json], query: Json) -> Json:
    size = min(int(query.get("limit", _USUAL_PAGE)), _LARGEST_PAGE)
    return {"results": rows[int(query.get("offset", 0)) :][:size]}


def _screening(codes: list[Json]) -> Json:
    """The action that pays those who are screened out, or an empty one."""
    return next((action for code in codes for action in code["actions"] if "slots" in action), {})


@dataclass
class MockAccount:
    """Each method of `ROUTES` takes the request's body or query, and then the id in its path."""

    currency: str = "GBP"
    funds_cents: int = 10_000_000
    bonus_delay_secs: float = 0
    # By id: the title of each workspace, and the workspace of each project.
    workspace_titles: dict[str, str] = field(default_factory=lambda: {WORKSPACE: "Mock workspace"})
    project_places: dict[str, str] = field(default_factory=lambda: {PROJECT: WORKSPACE})
    studies: dict[str, Json] = field(default_factory=dict)
    submissions: dict[str, Json] = field(default_factory=dict)
    bulks: dict[str, dict[str, int]] = field(default_factory=dict)
    payouts: list[Payout] = field(default_factory=list)

    def submit(
        self, study: str, worker: str, submission: str, status: str, began: datetime | None = None
    ) -> None:
        """A worker's own doing. Nothing takes back an approval."""
        new = {"id": submission, "study_id": study, "has_siblings": False, "completed_at": None}
        new |= {"participant": worker, "participant_id": worker, "return_requested": None}
        new |= {"started_at": began.isoformat() if began else _now()}
        found = self.submissions.setdefault(submission, new)
        if found.get("status") in ("APPROVED", status):
            return
        found |= {"status": status, "completed_at": _now() if status in _COMPLETED else None}
        if self.studies[study].get("status") == "ACTIVE" and self._is_out_of_slots(study):
            self.studies[study]["status"] = "PAUSED"

    def _is_out_of_slots(self, study: str) -> bool:
        slots = _screening(self.studies[study].get("completion_codes", [])).get("slots", 0)
        own = (each["status"] for each in self.submissions.values() if each["study_id"] == study)
        return bool(slots) and list(own).count("SCREENED OUT") >= slots

    def _approve_overdue(self) -> None:
        long_ago = (datetime.now(UTC) - _REVIEW_PERIOD).isoformat()
        for each in self.submissions.values():
            if each["status"] == "AWAITING REVIEW" and (each["completed_at"] or _now()) < long_ago:
                self.approve({"action": "APPROVE"}, each["id"])

    def _spend(self, cents: float) -> None:
        if _with_fees(cents) > self.funds_cents:
            raise Rejected(400, "The workspace has too little money.")
        self.funds_cents -= _with_fees(cents)

    def workspaces(self, query: Json) -> Json:
        rows = [{"id": key, "title": title} for key, title in self.workspace_titles.items()]
        return _from_offset(rows, query)

    def balance(self, _: Json, workspace: str) -> Json:
        _found(self.workspace_titles, workspace)
        return {"currency_code": self.currency, "available_balance": self.funds_cents}

    def projects(self, query: Json, workspace: str) -> Json:
        _found(self.workspace_titles, workspace)
        own = (key for key, place in self.project_places.items() if place == workspace)
        return _from_offset([self.project({}, key) for key in own], query)

    def project(self, _: Json, project: str) -> Json:
        workspace = _found(self.project_places, project)
        return {"id": project, "title": "Mock project", "type": "PRIVATE", "workspace": workspace}

    def studies_in(self, query: Json, project: str) -> Json:
        return _page_of([e for e in self.studies.values() if e["project"] == project], query)

    def filters(self, _: Json) -> Json:
        """Its ids are made up."""
        fluent = {"filter_id": "fluent-languages", "title": "Fluent languages", "type": "select"}
        names = filter(None, map(Locale("en").languages.get, _LANGUAGES.split()))
        choices = {str(number): name for number, name in enumerate(names)}
        return {"results": [fluent | {"data_type": "ChoiceID", "choices": choices}]}

    def cost(self, body: Json) -> Json:
        return {"total_cost": _with_fees(body["reward"] * body["total_available_places"])}

    def create_study(self, body: Json) -> Json:
        if missing := [name for name in _REQUIRED if name not in body]:
            raise Rejected(400, {name: ["This field is required."] for name in missing})
        study = {"project": PROJECT} | body | {"id": secrets.token_hex(12), "status": "UNPUBLISHED"}
        return self.studies.setdefault(study["id"], study)

    def study(self, _: Json, study: str) -> Json:
        return _found(self.studies, study)

    def change_study(self, body: Json, study: str) -> Json:
        found, places = _found(self.studies, study), "total_available_places"
        if found["status"] != "UNPUBLISHED" and body.keys() == {"completion_codes"}:
            self._add_slots(found, _screening(body["completion_codes"]).get("slots", 0))
            return found
        if found["status"] != "UNPUBLISHED":
            if body.keys() != {places} or body[places] < found[places]:
                raise Rejected(400, "A published study can only gain places.")
            self._spend(found["reward"] * (body[places] - found[places]))
            found["status"] = "ACTIVE" if found["status"] == "COMPLETED" else found["status"]
        found |= body
        return found

    def _add_slots(self, study: Json, slots: int) -> None:
        if not (action := _screening(study["completion_codes"])) or slots < action["slots"]:
            raise Rejected(400, "A published study's codes can only gain screen-out slots.")
        self._spend(action["fixed_screen_out_reward"] * (slots - action["slots"]))
        action["slots"] = slots

    def move_study(self, body: Json, study: str) -> Json:
        found = _found(self.studies, study)
        if not (status := _MOVES.get((found["status"], body["action"]))):
            raise Rejected(400, f"A study that is {found['status']} cannot {body['action']}.")
        if body["action"] == "START" and self._is_out_of_slots(study):
            raise Rejected(400, "The study has used all its screen-out slots.")
        if body["action"] == "PUBLISH":
            self._spend(found["reward"] * found["total_available_places"])
        found["status"] = status
        return found

    def list_submissions(self, query: Json) -> Json:
        study = _found(self.studies, query["study"])["id"]
        self._approve_overdue()
        return _page_of([e for e in self.submissions.values() if e["study_id"] == study], query)

    def submission(self, _: Json, submission: str) -> Json:
        own = (e for e in self.payouts if (e.submission, e.kind) == (submission, "bonus"))
        bonuses = [each.cents for each in own if each.shown_from <= time.monotonic()]
        return _found(self.submissions, submission) | {"bonus_payments": bonuses}

    def approve(self, body: Json, submission: str) -> Json:
        found = _found(self.submissions, submission)
        if body["action"] != "APPROVE" or found["status"] not in ("AWAITING REVIEW", "APPROVED"):
            raise Rejected(400, f"A submission that is {found['status']} cannot {body['action']}.")
        if found["status"] != "APPROVED":
            found["status"], reward = "APPROVED", self.studies[found["study_id"]]["reward"]
            self.payouts.append(Payout(submission, "approval", reward))
        return found

    def request_return(self, body: Json, submission: str) -> Json:
        found = _found(self.submissions, submission)
        if not body["request_return_reasons"] or found["status"] in ("APPROVED", "RETURNED"):
            raise Rejected(400, "A return needs a reason, and a submission that is still open.")
        found["return_requested"] = _now()
        return found

    def set_up_bonuses(self, body: Json) -> Json:
        bulk, key = {}, secrets.token_hex(12)
        for line in body["csv_bonuses"].splitlines():
            named, _, amount = line.partition(",")
            known = self.submissions.get(named, {}).get("study_id") == body["study_id"]
            if not (known and re.fullmatch(r"\d+(\.\d\d?)?", amount)):
                raise Rejected(400, {"csv_bonuses": [f"{line} is not a submission and a sum."]})
            bulk[named] = int(Decimal(amount) * 100)
        self.bulks[key], total = bulk, sum(bulk.values())
        return {"id": key, "amount": total, "total_amount": _with_fees(total)}

    def pay_bonuses(self, _: Json, bulk: str) -> str:
        """As on Prolific, every request pays, and the payments show only later."""
        amounts, later = _found(self.bulks, bulk), time.monotonic() + self.bonus_delay_secs
        self._spend(sum(amounts.values()))
        self.payouts += [Payout(each, "bonus", cents, later) for each, cents in amounts.items()]
        return "The bonuses will be paid."


# From a method and a path under /api/v1/ to what answers it, and the status of a success.
ROUTES: dict[tuple[str, str], tuple[Any, int]] = {
    ("GET", "workspaces/"): (MockAccount.workspaces, 200),
    ("GET", "workspaces/{workspace_id}/balance/"): (MockAccount.balance, 200),
    ("GET", "workspaces/{workspace_id}/projects/"): (MockAccount.projects, 200),
    ("GET", "projects/{project_id}/"): (MockAccount.project, 200),
    ("GET", "projects/{project_id}/studies/"): (MockAccount.studies_in, 200),
    ("GET", "filters/"): (MockAccount.filters, 200),
    ("POST", "study-cost-calculator/"): (MockAccount.cost, 200),
    ("POST", "studies/"): (MockAccount.create_study, 201),
    ("GET", "studies/{id}/"): (MockAccount.study, 200),
    ("PATCH", "studies/{id}/"): (MockAccount.change_study, 200),
    ("POST", "studies/{id}/transition/"): (MockAccount.move_study, 200),
    ("GET", "submissions/"): (MockAccount.list_submissions, 200),
    ("GET", "submissions/{id}/"): (MockAccount.submission, 200),
    ("POST", "submissions/{id}/transition/"): (MockAccount.approve, 200),
    ("POST", "submissions/{id}/request-return/"): (MockAccount.request_return, 200),
    ("POST", "submissions/bonus-payments/"): (MockAccount.set_up_bonuses, 201),
    ("POST", "bulk-bonus-payments/{id}/pay/"): (MockAccount.pay_bonuses, 202),
}
