"""Judging and learning from finished calls, in Celery tasks."""
