"""A voice agent on loopback whose timing is known, for rehearsals, tests and benchmarks."""
