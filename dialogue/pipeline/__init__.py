"""The papers' system: understanding, tracking, actions, generation and simulated callers."""
