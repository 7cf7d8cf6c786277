"""Agents that hear and speak for themselves, each at the other end of a WebSocket."""
