"""Each benchmark is a module whose `run(seed)` returns its figures beside their baselines."""

BENCHMARKS = (
    "policy",
    "reward",
    "simulator",
    "understanding",
    "tracking",
    "recognition",
    "latency",
)
