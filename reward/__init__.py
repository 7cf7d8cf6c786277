"""Ways to tell whether a call succeeded, and when to ask the caller."""
