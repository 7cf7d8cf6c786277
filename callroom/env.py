"""Importing this lets `gymnasium.make` find Callroom-v0."""

from callroom.lab.gymnasium_env import DialogueEnv

__all__ = ["DialogueEnv"]
