"""Bots that go through a study as workers do, and the mocks that they call."""
