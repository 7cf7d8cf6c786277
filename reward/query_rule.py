"""When to ask the caller, and when to refit the kernel (Su et al., 2018, section 6.3.2)."""

_FINAL_THRESHOLD = 0.85
_ANNEALING_CALLS = 50


def threshold(calls_seen: int) -> float:
    """λ, which falls from 1 to 0.85 over the first 50 calls."""
    return 1 - (1 - _FINAL_THRESHOLD) * min(1.0, calls_seen / _ANNEALING_CALLS)


def should_ask(probability: float, calls_seen: int) -> bool:
    limit = threshold(calls_seen)
    return 1 - limit <= probability <= limit


def should_fit(calls_seen: int) -> bool:
    return calls_seen <= 40 or calls_seen % 20 == 0
