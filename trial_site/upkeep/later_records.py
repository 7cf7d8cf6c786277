"""What a restore must not undo: the work was done and the money has left, backup or no backup."""

from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from typing import Any, TypeVar

from django.contrib.auth.models import User
from django.db import DatabaseError
from django.db.models import Model, Q, QuerySet

from trial_site.calls.ending import end_call
from trial_site.calls.models import Call, EndReason, Stage, Turn
from trial_site.learning import versions
from trial_site.learning.models import ModelVersion
from trial_site.learning.rebuilding import apply_exclusion
from trial_site.privacy.retention import Kept
from trial_site.review.models import Expiry, Listing, Transfer
from trial_site.review.prolific.transfers import doubt_after_restore
from trial_site.studies.models import (
    COMPLETE,
    Learner,
    Outcome,
    Participant,
    Payment,
    Study,
    StudyArm,
)
from trial_site.studies.pinned import Unavailable
from trial_site.studies.plan import CODES

_Row = TypeVar("_Row")
# These go with the calls, which are the backup's, or with a wait that is over.
_NOT_PAY = ("answers", "erased_at", "waiting_since", "waits_for_capacity")
_DECISIONS = ("pay_refused_for", "excluded_for")
# A worker can come back from any other.
_FINAL = (*COMPLETE, Outcome.PART_PAID, Outcome.SCREENED_OUT)
_TERMS = ("pay", "minutes", "prolific_reward")
# Their other halves are on the platform, which no restore turns back.
_LINKS = (*CODES, "screened_out_code", "secure_link", "prolific_study", "prolific_workspace")


@dataclass(frozen=True)
class LaterRecords:
    studies: list[Study]
    # Each a study's id and a username.
    researchers: list[tuple[int, str]]
    arms: list[StudyArm]
    learners: list[Learner]
    first_versions: list[ModelVersion]
    workers: list[Participant]
    # The ids of those whose open call has yet to be credited.
    in_a_call: list[int]
    payments: list[Payment]
    listings: list[Listing]
    transfers: list[Transfer]
    # Each a call's id and a turn's number.
    redacted: list[tuple[Any, int]]
    # Each a pseudonym, what was erased on time, and when.
    expiries: list[tuple[str, str, datetime]]
    # False if some rows were damaged.
    is_whole: bool

    @staticmethod
    def read(unreadable: set[str]) -> "LaterRecords":
        """All that can be read. The names of tables that are damaged are added to `unreadable`."""

        def rows(query: "QuerySet[Any, _Row]") -> list[_Row]:
            found = []
            try:
                # One by one, so that those before the damage are kept.
                for row in query.order_by("pk").iterator(1):
                    found.append(row)
            except (DatabaseError, ValueError):
                unreadable.add(str(query.model._meta.verbose_name_plural))
            return found

        visitors = Q(accepted_at=None, agreed_pay=None, outcome="", withdrawn_at=None)
        return LaterRecords(
            rows(Study.objects.all()),
            rows(Study.researchers.through.objects.values_list("study", "user__username")),
            rows(StudyArm.objects.all()),
            rows(Learner.objects.all()),
            rows(ModelVersion.objects.filter(number=0)),
            rows(Participant.objects.exclude(visitors)),
            rows(Call.objects.filter(stage=Stage.OPEN).values_list("participant", flat=True)),
            rows(Payment.objects.all()),
            rows(Listing.objects.exclude(prolific_id="")),
            rows(Transfer.objects.all()),
            rows(Turn.objects.filter(redacted=True).values_list("call", "number")),
            rows(Expiry.objects.values_list("participant__pseudonym", "kept", "erased_at")),
            is_whole=not unreadable,
        )

    def keep_pay(self) -> list[Study]:
        """Write it into the restored tables. Returns the studies that came back for its sake."""
        added, workers = [], dict[int, Participant]()
        listings, transfers = dict[int, Listing](), {e.payment_id: e for e in self.transfers}
        for before in self.studies:
            own = [each for each in self.workers if each.study_id == before.pk]
            study = Study.objects.filter(created_at=before.created_at).first()
            if not study and own and self._pays(before, own):
                added.append(study := self._add_study(before))
            if study:
                _keep_terms(study, before)
                workers |= {each.pk: _keep_worker(study, each) for each in own}
                listed = (each for each in self.listings if each.study_id == before.pk)
                listings |= {each.pk: _keep_listing(study, each) for each in listed}
        # In order, so that an approval is undone before the next one comes.
        for payment in sorted(self.payments, key=lambda each: each.marked_at):
            if worker := workers.get(payment.participant_id):
                kept, transfer = _keep_payment(worker, payment), transfers.get(payment.pk)
                if kept and transfer and transfer.listing_id in listings:
                    _keep_transfer(kept, listings[transfer.listing_id], transfer)
        ended = (each for each in self.workers if each.pk not in self.in_a_call)
        later = (e for e in ended if e.pk in workers and not _is_ahead(workers[e.pk], e))
        end_open_calls(already_credited={workers[each.pk].pk for each in later})
        doubt_after_restore(watched=self.listings if self.is_whole else ())
        return added

    def _pays(self, study: Study, workers: list[Participant]) -> bool:
        paid = {payment.participant_id for payment in self.payments}
        has_terms = study.plan.pay or study.plan.calls_per_worker
        return not study.is_rehearsal and bool(has_terms or any(w.pk in paid for w in workers))

    def _add_study(self, before: Study) -> Study:
        """Closed, and with its learners as they began: its calls are not in the backup."""
        names = (f"{before.slug}-{n}" if n > 1 else before.slug for n in count(1))
        slug = next(name for name in names if not Study.objects.filter(slug=name).exists())
        renamed = {"slug": slug, "definition": before.definition | {"name": slug}}
        closed = {"state": Study.State.CLOSED, "evaluating": False}
        study = Study.objects.create(**_fields(before) | renamed | closed)
        usernames = [name for pk, name in self.researchers if pk == before.pk]
        study.researchers.set(User.objects.filter(username__in=usernames))
        arms = {a.pk: study.arms.create(**_fields(a)) for a in self.arms if a.study_id == before.pk}
        firsts = {version.learner_id: version for version in self.first_versions}
        for old in (each for each in self.learners if each.arm_id in arms):
            learner, content = arms[old.arm_id].learners.create(number=old.number), b""
            # If it is lost, the restore goes on to repair it.
            with suppress(KeyError, Unavailable):
                content = versions.read_version(firsts[old.pk])
            versions.store_first_version(learner, content)
        return study


def end_open_calls(already_credited: Container[int] = ()) -> None:
    """As lost, and so paid. But a later record of a worker says how their call really ended."""
    for call in Call.objects.filter(stage=Stage.OPEN).select_related("participant"):
        end_call(call.pk, EndReason.CONNECTION)
        if call.participant_id in already_credited:
            call.participant.save()


def _is_ahead(restored: Participant, before: Participant) -> bool:
    """The home may itself have come from an older backup than this one."""
    return restored.last_seen_at > before.last_seen_at


def _fields(row: Model, but: Iterable[str] = ()) -> dict[str, Any]:
    """All but its key and its references, which another database numbers differently."""
    own = (each for each in row._meta.concrete_fields if not (each.primary_key or each.is_relation))
    return {each.name: getattr(row, each.name) for each in own if each.name not in but}


def _keep_terms(study: Study, before: Study) -> None:
    """A corrected price stays corrected, and what an approval pays is the platform's doing."""
    alike = study.definition.get("calls_per_worker") == before.definition.get("calls_per_worker")
    kept = _TERMS * alike + _LINKS * (study.plan.platform == before.plan.platform)
    terms = {name: value for name, value in before.definition.items() if name in kept}
    # Workers may since have been promised a shorter period, or a mistyped one corrected.
    terms |= {each.setting: days for each in Kept if (days := each.days(before.plan))}
    Study.objects.filter(pk=study.pk).update(definition=study.definition | terms)


def _keep_worker(study: Study, before: Participant) -> Participant:
    fields = _fields(before, but=_NOT_PAY)
    same_id = Q(platform_id=before.platform_id) & ~Q(platform_id="")
    worker = study.participants.filter(pseudonym=before.pseudonym).first()
    # The platform pays one person once, even if they came in again under another pseudonym.
    if not (worker := worker or study.participants.filter(same_id).first()):
        return study.participants.create(**fields)
    if _is_ahead(worker, before):
        fields = {name: getattr(worker, name) or fields[name] for name in _DECISIONS}
    else:
        fields["credited_calls"] = max(worker.credited_calls, before.credited_calls)
        fields["outcome"] = before.outcome or (worker.outcome if worker.outcome in _FINAL else "")
        study.participants.filter(same_id).exclude(pk=worker.pk).update(platform_id="")
    # Until consent, a later link takes a new pseudonym, which shuts out whoever had this one.
    if worker.accepted_at or worker.calls.exists():
        fields["pseudonym"] = worker.pseudonym
    fields["withdrawn_at"] = worker.withdrawn_at or before.withdrawn_at
    apply_exclusion(worker, fields.pop("excluded_for"))
    study.participants.filter(pk=worker.pk).update(**fields)
    return worker


def _keep_payment(worker: Participant, before: Payment) -> Payment | None:
    fields = _fields(before)
    same = worker.payments.filter(kind=before.kind, marked_at=before.marked_at)
    # What either side knows of it holds, such as that it was undone.
    if not same.update(**{name: value for name, value in fields.items() if value}):
        # Two homes may each have marked the one approval.
        Payment.objects.bulk_create([Payment(participant=worker, **fields)], ignore_conflicts=True)
    return same.first()


def _keep_listing(study: Study, before: Listing) -> Listing:
    return study.listings.update_or_create(address=before.address, defaults=_fields(before))[0]


def _keep_transfer(payment: Payment, listing: Listing, before: Transfer) -> None:
    """Whichever side has seen it further holds."""
    restored = Transfer.objects.filter(payment=payment).first()
    states = Transfer.State.values
    if not restored or states.index(restored.state) <= states.index(before.state):
        Transfer.objects.update_or_create(_fields(before) | {"listing": listing}, payment=payment)
