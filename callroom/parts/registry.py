"""The parts that are installed, by their entry points. Only a registered name is ever loaded."""

import difflib
import inspect
import json
import threading
import tomllib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import invalidate_caches
from importlib.metadata import EntryPoint, distributions
from pathlib import Path
from typing import Any

from callroom.home import VERSION
from dialogue.domains.domain import Domain
from dialogue.errors import InputError
from dialogue.guard import Guard
from dialogue.worlds.runner import WorldRunner
from reward.arms import ARMS

# Each kind, with the methods that a part of it must have.
KINDS = {
    "policy": ("choose",),
    "reward": ("judge", "learn", "to_arrays", "restore"),
    "decoder": ("decode",),
    "tracker": ("update",),
    "generator": ("reply",),
    "recogniser": ("stream",),
    "voice": ("samples", "sample_rate"),
    "agent": ("reply",),
    "world": ("instructions", "tools", "start", "act"),
}
DEFAULT_POLICY = "shared_gp"
USUAL = {"decoder": "standard", "tracker": "bayesian", "generator": "templates"}
OWN_PACKAGE = "callroom"
_LEARNING = ("learn", "to_arrays", "restore")
_CHECKOUT = Path(__file__).parents[2] / "pyproject.toml"

# In a study file: a name, or a table of `name` and options.
Written = str | Mapping[str, Any]


@dataclass(frozen=True)
class Choice:
    name: str
    options: Mapping[str, Any] = field(default_factory=dict)

    @staticmethod
    def of(written: Written) -> "Choice":
        if isinstance(written, str):
            return Choice(written.lower())
        options = dict(written)
        return Choice(str(options.pop("name", "")).lower(), options)

    def __hash__(self) -> int:
        return hash((self.name, json.dumps(self.options, sort_keys=True)))

    def __str__(self) -> str:
        return " ".join([self.name, *(f"{k}={json.dumps(v)}" for k, v in self.options.items())])


@dataclass(frozen=True)
class Registered:
    kind: str
    entry: EntryPoint
    package: str
    version: str

    @property
    def is_outside(self) -> bool:
        return self.package != OWN_PACKAGE

    @property
    def label(self) -> str:
        return f"The {self.kind} '{self.entry.name}'"

    def make(self, options: Mapping[str, Any], domain: Domain | None, resources: object) -> Any:
        """The callable gets the domain, the options, and `resources` if it has that parameter.

        A world gets no domain, and comes inside the runner that keeps its states.
        """
        guard = Guard(self.label)
        factory = guard.run(self.entry.load)
        signature, given = guard.run(inspect.signature, factory), dict(options)
        first = () if self.kind == "world" else (domain,)
        if "resources" in signature.parameters:
            given["resources"] = resources
        try:
            signature.bind(*first, **given)
        except TypeError as error:
            raise InputError(f"{self.label} cannot take these options: {error}.") from error
        made = self._call(lambda: factory(*first, **given))
        needed = KINDS[self.kind] + _LEARNING * (self.kind == "policy" and hasattr(made, "learn"))
        if self.kind == "agent" and getattr(factory, "hears_for_itself", False):
            needed = ("open", "take", "close")
        if missing := [name for name in needed if not hasattr(made, name)]:
            raise InputError(f"{self.label} lacks {' and '.join(missing)}.")
        return self._call(lambda: WorldRunner(made, self.label)) if self.kind == "world" else made

    def _call(self, factory: Callable[[], Any]) -> Any:
        try:
            return factory()
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise Guard(self.label).failure(error) from error


_FOUND: dict[tuple[str, str], dict[str, Registered]] = {}
_LOOKING = threading.Lock()


def names_of(kind: str) -> list[str]:
    _look()
    return [name for own, name in _FOUND if own == kind]


def registered(kind: str, name: str) -> Registered:
    if (kind, name) not in _FOUND:
        known = ", ".join(names_of(kind))
        if (kind, name) not in _FOUND:
            raise InputError(
                f"There is no {kind} '{name}'.{_likely_meant(name)} Those installed are: {known}."
            )
    first, *others = by_package = _FOUND[kind, name]
    if others and first != OWN_PACKAGE:
        raise InputError(f"{first} and {others[0]} both have a {kind} '{name}'. Uninstall one.")
    return by_package[first]


def hears_for_itself(agent: str) -> bool:
    """As its class declares. What is wrong with an agent is told when it is made."""
    with suppress(InputError):
        source = registered("agent", agent)
        return bool(getattr(Guard(source.label).run(source.entry.load), "hears_for_itself", False))
    return False


def _likely_meant(name: str) -> str:
    kinds = {known: kind for kind, known in _FOUND}
    close = difflib.get_close_matches(name, kinds, n=1, cutoff=0.8)
    return "".join(f" Did you mean the {kinds[each]} '{each}'?" for each in close)


def _look() -> None:
    """It only adds: a package that is upgraded meanwhile still runs here as it was loaded."""
    global _FOUND
    with _LOOKING:
        invalidate_caches()
        found = {key: dict(packages) for key, packages in _FOUND.items()}
        for entry, package, version in _entry_points():
            group, _, kind = entry.group.partition(".")
            if group == OWN_PACKAGE and kind in KINDS:
                part = Registered(kind, entry, package, version)
                found.setdefault((kind, entry.name.lower()), {}).setdefault(package, part)
        _FOUND = found


def _entry_points() -> Iterator[tuple[EntryPoint, str, str]]:
    own = [
        EntryPoint(name, f"callroom.parts.shipped:rewards.{name}", "callroom.reward")
        for name in ARMS
    ]
    # `./run` uses a checkout without installing it.
    if _CHECKOUT.is_file():
        groups = tomllib.loads(_CHECKOUT.read_text(encoding="utf-8"))["project"]["entry-points"]
        own += [
            EntryPoint(name, to, group) for group in groups for name, to in groups[group].items()
        ]
    yield from ((entry, OWN_PACKAGE, VERSION) for entry in own)
    ours = (each for each in distributions() if "[callroom." in _declared(each))
    for package in sorted(ours, key=lambda each: each.name != OWN_PACKAGE):
        yield from ((entry, package.name, package.version) for entry in package.entry_points)


def _declared(package: Any) -> str:
    return package.read_text("entry_points.txt") or ""
