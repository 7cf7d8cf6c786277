"""Policies that choose the summary action: GP-SARSA and its baselines."""
