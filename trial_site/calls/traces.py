"""The columns of a turn that hold the pipeline's trace, with the features that learning needs."""

from dataclasses import asdict
from typing import Any

from dialogue.pipeline.loop import Exchange
from dialogue.pipeline.trace import Trace
from policy.learning import features_of
from reward.features import TurnView, turn_features


def trace_fields(trace: Trace | None) -> dict[str, Any]:
    """A turn without one keeps the columns' defaults."""
    if not (trace and (exchange := trace.exchange)):
        return {}
    followed = {
        "caller_acts": [asdict(each) for each in trace.caller],
        "state": asdict(trace.state),
        "reward_features": turn_features(TurnView.of(exchange)).tolist(),
    }
    if not isinstance(exchange, Exchange):
        return followed
    return followed | {
        "action": str(trace.action),
        "allowed": list(map(str, exchange.allowed)),
        "probability": exchange.decision.probability,
        "q_mean": exchange.decision.q_mean,
        "q_deviation": exchange.decision.q_deviation,
        "system_turn": asdict(trace.system),
        "policy_features": features_of(exchange).tolist(),
    }
