"""What passes between the site and a part's process. None of it is ever stored."""

import copyreg
import io
import pickle
from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from random import Random
from typing import Any, NamedTuple

from callroom.parts.hosting.peers import SitesTools
from dialogue.agents.interface import AgentTurn
from dialogue.domains.domain import Domain
from dialogue.worlds.tools import Tools
from policy.learning import Episode
from reward.arm import Observation

# The exit status of a process whose part went on after it was told to stop.
WOULD_NOT_STOP = 86
# What these give stays in the process, and the site gets its `Outline`.
GIVE_OBJECTS = ("make", "greedy", "stream")
# In a part's process, the domain that it was started for.
DOMAINS: list[Domain | None] = []


class Frame(NamedTuple):
    # A request's number. An object has that of the request which made it.
    number: int
    kind: str
    # Packed apart, so that one which cannot be unpacked fails only its own request.
    content: bytes = b""


class Outline(NamedTuple):
    methods: list[str]
    values: dict[str, object]


def pack_request(target: int, method: str, arguments: Sequence[object]) -> bytes:
    packer = pickle.Pickler(packed := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
    packer.dispatch_table = copyreg.dispatch_table | {
        Domain: lambda domain: (_own_domain, ()),
        Episode: _with_situations,
        Tools: lambda own: (SitesTools, (own.instructions, own.definitions, own.changes_things)),
    }
    packer.dump((target, method, arguments))
    return packed.getvalue()


def _own_domain() -> Domain | None:
    return DOMAINS[0]


def _with_situations(episode: Episode) -> tuple[Any, ...]:
    given = {each.name: getattr(episode, each.name) for each in fields(episode)}
    given["find_situations"] = partial(list, episode.situations)
    return Episode, tuple(given.values())


def changes_to(argument: object) -> Any:
    """A part may change these arguments."""
    match argument:
        case Random():
            return argument.getstate()
        case Observation():
            return argument.requests
        case AgentTurn():
            return argument.requests, argument.ends_call, argument.cut
    return None


def take_changes(argument: object, changes: Any) -> None:
    match argument:
        case Random():
            argument.setstate(changes)
        case Observation():
            argument.requests[:] = changes
        case AgentTurn():
            argument.requests[:], argument.ends_call, cut = changes
            argument.cut = argument.cut or cut
