"""The networks that arms build on. Each is loaded when an arm first wants it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from reward.networks import TrainedEmbedding, TrainedRNN

NAMES = ("embedding", "offline_rnn")


def shipped_path(name: str) -> Path:
    return Path(__file__).parent / "trained" / f"{name}.npz"


@dataclass(frozen=True)
class TrainedModels:
    # From one of NAMES to that network's file.
    read: Callable[[str], bytes] = lambda name: shipped_path(name).read_bytes()

    @cached_property
    def embedding(self) -> TrainedEmbedding:
        return TrainedEmbedding(self.read("embedding"))

    @cached_property
    def offline_rnn(self) -> TrainedRNN:
        return TrainedRNN(self.read("offline_rnn"))
