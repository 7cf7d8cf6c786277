"""A learned policy as a file. It names its part and holds arrays, never code."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from callroom.parts import catalogue
from callroom.parts.assembling import Assembler
from callroom.parts.registry import Choice
from dialogue.arrays import Arrays, nest, pack, part, unpack
from dialogue.domains.domain import Domain
from dialogue.errors import InputError
from dialogue.guard import Guard
from dialogue.pipeline.actions import all_actions
from dialogue.pipeline.loop import Policy
from policy.learning import LearningPolicy

_FORMAT = ("saved-policy", 1)
MAX_BYTES = 500_000_000


@dataclass(frozen=True)
class SavedPolicy:
    choice: Choice
    domain: str
    # Of that domain. Another suits it if it has the same.
    actions: list[str]
    arrays: Arrays

    @staticmethod
    def of(choice: Choice, domain: Domain, policy: Policy) -> "SavedPolicy":
        arrays = policy.to_arrays() if isinstance(policy, LearningPolicy) else {}
        return SavedPolicy(choice, domain.name, list(map(str, all_actions(domain))), arrays)

    def load(self, assembler: Assembler) -> Policy:
        if list(map(str, all_actions(assembler.domain)))[: len(self.actions)] != self.actions:
            raise InputError(
                f"This policy was learned in '{self.domain}', which is searched by other columns "
                f"than '{assembler.domain.name}'."
            )
        policy = assembler.make("policy", self.choice)
        if isinstance(policy, LearningPolicy):
            Guard(f"The policy '{self.choice.name}'").run(policy.restore, self.arrays)
        return policy

    def to_bytes(self) -> bytes:
        about = {"name": self.choice.name, "options": self.choice.options}
        about |= {"domain": self.domain, "actions": self.actions}
        return pack(*_FORMAT, nest("policy", self.arrays) | {"about": np.array(json.dumps(about))})

    @staticmethod
    def from_bytes(content: bytes) -> "SavedPolicy":
        arrays = unpack(*_FORMAT, content)
        about = json.loads(str(arrays["about"]))
        choice = Choice(about["name"], about["options"])
        return SavedPolicy(choice, about["domain"], about["actions"], part("policy", arrays))

    @staticmethod
    def read(path: Path) -> "SavedPolicy":
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than {MAX_BYTES // 1_000_000} MB.")
        try:
            return SavedPolicy.from_bytes(path.read_bytes())
        except InputError as error:
            raise InputError(
                f"{path} is not a policy from `simulate --save` or `export_policy`, or is damaged."
            ) from error

    @staticmethod
    def named(name: str) -> "SavedPolicy":
        if name not in catalogue.policy_names():
            known = ", ".join(["empty", "simulated", *catalogue.policy_names()])
            raise InputError(f"Choose one of {known}. `add_policy NAME FILE` adds another.")
        return SavedPolicy.read(catalogue.policy_path(name))
