"""Contract tests, for the author of a part to inherit."""

from callroom.lab.contracts import (
    AgentContract,
    DecoderContract,
    GeneratorContract,
    PolicyContract,
    RecogniserContract,
    RewardContract,
    TrackerContract,
    VoiceAgentContract,
    VoiceContract,
)
from callroom.lab.world_contract import WorldContract

__all__ = [
    "AgentContract",
    "DecoderContract",
    "GeneratorContract",
    "PolicyContract",
    "RecogniserContract",
    "RewardContract",
    "TrackerContract",
    "VoiceAgentContract",
    "VoiceContract",
    "WorldContract",
]
