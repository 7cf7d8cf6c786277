"""Readers of published dialogue corpora."""
