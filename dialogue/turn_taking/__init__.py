"""Callroom's own listener and voice, around anything that answers text."""
