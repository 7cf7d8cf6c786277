"""Each benchmark is a module whose `run(seed)` returns its figures beside their baselines."""

BENCHMARKS = (
    "policy",
    "reward",
    "ratings",
    "transfer",
    "simulator",
    "understanding",
    "tracking",
    "notes",
    "recognition",
    "latency",
    "intervals",
)
# These take many minutes each, and run only when named.
LONG_BENCHMARKS = (
    "realism",
    "learning",
    "unseen",
    "pydial",
    "off_line",
    "reward_arms",
    "agents",
    "runaway",
    "tables",
    "worlds",
    "load",
    "beside_pipecat",
    "relay",
    "streamed_page",
    "faults",
    "growth",
    "power",
    "listeners",
    "preferences",
    "two_channels",
)
