"""The networks that arms build on. Each is loaded when an arm first wants it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reward.embedding import Embedding
    from reward.rnn import SuccessClassifier

NAMES = ("embedding", "offline_rnn")


def shipped_path(name: str) -> Path:
    return Path(__file__).parent / "trained" / f"{name}.npz"


@dataclass(frozen=True)
class TrainedModels:
    # From one of NAMES to that network's file.
    read: Callable[[str], bytes] = lambda name: shipped_path(name).read_bytes()

    @cached_property
    def embedding(self) -> "Embedding":
        from reward.embedding import Embedding

        return Embedding.from_bytes(self.read("embedding"))

    @cached_property
    def offline_rnn(self) -> "SuccessClassifier":
        from reward.rnn import SuccessClassifier

        return SuccessClassifier.from_bytes(self.read("offline_rnn"))
