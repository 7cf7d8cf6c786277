"""Simulated callers, who talk in dialogue acts through a noisy channel."""
