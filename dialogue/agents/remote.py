"""An agent that is a lab's own HTTP service. `docs/remote-agents.md` has the protocol."""

import json
import time
from dataclasses import asdict

from dialogue.agents import transport
from dialogue.agents.endpoints import Endpoint
from dialogue.agents.interface import AgentTurn
from dialogue.agents.refusals import Refused
from dialogue.domains.domain import Domain
from dialogue.errors import Outage, PartFailure
from dialogue.responder import ModelRequest
from dialogue.worlds.mcp_server import load_sdk

_MOST_BYTES, _LONGEST_VERSION = 100_000, 40
# The service is away, or is not set up for us. Any other error is the system's own.
_OUTAGES = (301, 302, 307, 308, 401, 402, 403, 404, 408, 429, 502, 503, 504)


class Remote:
    def __init__(
        self, domain: Domain | None, endpoint: str, speculative: bool = False, rewards: bool = False
    ) -> None:
        """With `rewards`, the site sends the service each call's reward."""
        if not isinstance(rewards, bool):
            raise ValueError("rewards is true or false.")
        self._domain, self._endpoint, self.speculative = domain, endpoint, speculative
        load_sdk()

    def warm_up(self) -> None:
        transport.warm_up(Endpoint.for_call(self._endpoint))

    def reply(self, turn: AgentTurn) -> str:
        endpoint = Endpoint.for_call(self._endpoint)
        address = turn.tools.address() if turn.tools.definitions else None
        start, content = time.perf_counter(), self._post(endpoint, turn, address)
        try:
            answer = json.loads(content)
            text, turn.ends_call = endpoint.without_key(answer["reply"]), answer.get("end") is True
            text = text.replace(address.rpartition("/")[2], "…") if address else text
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
            raise PartFailure('The service must answer with JSON that has a "reply".') from None
        model = "remote"
        if (version := answer.get("version")) not in (None, ""):
            model += f"/{endpoint.without_key(str(version))[:_LONGEST_VERSION]}"
        turn.requests.append(ModelRequest(model, answer=text, secs=time.perf_counter() - start))
        return text

    def _post(self, endpoint: Endpoint, turn: AgentTurn, address: str | None) -> str:
        body = {
            "call": turn.call,
            "turn": len(turn.history) + 1,
            "domain": self._domain.name if self._domain else None,
            "language": turn.language.code,
            "mcp_url": address,
            "instructions": turn.tools.instructions,
            "greeting": turn.greeting,
            "history": [{"caller": past.said, "system": past.reply} for past in turn.history],
            "text": turn.said,
            "heard": list(map(asdict, turn.heard)),
        }
        try:
            return transport.fetch(endpoint, "", body, turn.progress, _MOST_BYTES)
        except transport.Unreachable:
            raise Outage(f"The endpoint '{endpoint.name}' could not be reached.") from None
        except transport.Dropped:
            # A server whose code raises may simply hang up. That is no outage.
            raise PartFailure("The service hung up without an answer.") from None
        except Refused as error:
            if error.status not in _OUTAGES:
                raise PartFailure(f"The service answered with status {error.status}.") from None
            why = f"{error.reason_by_status} ({error.status})"
            raise Outage(f"The endpoint '{endpoint.name}' {why}.") from None
