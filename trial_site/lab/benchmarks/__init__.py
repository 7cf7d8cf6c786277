"""Each benchmark is a module whose `run(seed)` returns its figures beside their baselines."""

BENCHMARKS = ("understanding", "tracking", "recognition", "latency")
