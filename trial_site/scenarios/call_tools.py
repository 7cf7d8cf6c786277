"""The tools of a call on the site. All that they know of the call is in the database."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from uuid import UUID

import orjson
from django.conf import settings
from django.core.signing import BadSignature, Signer
from django.db import IntegrityError, connection, transaction
from django.db.models import OuterRef, Subquery

from dialogue.errors import Unresponsive
from dialogue.worlds.tools import CallIsOver, ToolLog, Tools, ToolUse
from trial_site.calls.models import Call, Stage, Turn
from trial_site.scenarios.models import ToolCall, TurnInHand
from trial_site.store.database import OUTAGES
from trial_site.studies.pinned_arm import PinnedArm

MCP_PATH = "/mcp/"
# Under "at", the host and port that this process was last reached on.
LISTENING: dict[str, str] = {}
# Each open call's last stored turn, and the one that its agent has in hand.
_OPEN = (
    Call.objects.select_for_update()
    .filter(stage=Stage.OPEN)
    .order_by()
    .values_list(
        *(
            Subquery(rows.filter(call=OuterRef("pk")).order_by("-number").values("number")[:1])
            for rows in (Turn.objects.all(), TurnInHand.objects.all())
        )
    )
)


def tools_of(call: Call) -> Tools:
    return Tools(PinnedArm(call.learner.arm).toolset(call.task.scenario), _StoredLog(call))


def tools_at(secret: str) -> Tools | None:
    """By the last part of an MCP address, while its call is open."""
    try:
        pk = UUID(_signer().unsign(secret))
    except BadSignature:
        return None
    with _own_connection():
        calls = Call.objects.select_related("learner__arm__study", "task")
        call = calls.filter(pk=pk, stage=Stage.OPEN).first()
        return tools_of(call) if call else None


def _signer() -> Signer:
    return Signer(salt="mcp", sep=".")


@contextmanager
def _own_connection() -> Iterator[None]:
    """An agent's thread is not Django's, so nothing else would give its connection back.

    SQLite has no pool to give it to, and takes longer to connect than a tool call may.
    """
    was_open = connection.connection is not None
    try:
        yield
    except OUTAGES as error:
        # Or it would pass for the agent's own failure.
        raise Unresponsive("The database could not be reached for a tool call.") from error
    finally:
        if not was_open and connection.vendor != "sqlite":
            connection.close()


class _StoredLog(ToolLog):
    def __init__(self, call: Call) -> None:
        super().__init__()
        self._call, self._is_shared = call, False

    def uses(self) -> Sequence[ToolUse]:
        with _own_connection():
            return [each.as_use() for each in ToolCall.objects.filter(call=self._call)]

    def add(self, use: ToolUse, number: int) -> bool:
        call, outcome = self._call, use.outcome
        try:
            with _own_connection(), transaction.atomic():
                # The lock on the call's row keeps this apart from the call's end.
                if not (turns := list(_OPEN.filter(pk=call.pk))):
                    raise CallIsOver
                ToolCall.objects.create(
                    call=call,
                    number=number,
                    turn=max(each or 0 for each in (use.turn, *turns[0])),
                    name=use.name,
                    arguments=orjson.dumps(use.arguments).decode(),
                    changes=orjson.dumps(outcome.changes).decode(),
                    answer=outcome.answer,
                    failed=outcome.failed,
                    secs=outcome.secs,
                )
        except IntegrityError:
            return False
        return True

    def enter_turn(self, number: int) -> None:
        self.turn = number
        if self._is_shared:
            self._share_turn()

    def replies(self) -> Iterable[str]:
        with _own_connection():
            return list(self._call.turns.values_list("reply", flat=True))

    def address(self, tools: Tools) -> str:
        if not self._is_shared:
            self._is_shared = True
            self._share_turn()
        return f"{_site()}{MCP_PATH}{_signer().sign(self._call.pk.hex)}"

    def _share_turn(self) -> None:
        with _own_connection(), transaction.atomic():
            if Call.objects.select_for_update().filter(pk=self._call.pk).exists():
                TurnInHand.objects.update_or_create(call=self._call, defaults={"number": self.turn})


def _site() -> str:
    return settings.PUBLIC_URL or f"http://{LISTENING.get('at', 'localhost')}"
