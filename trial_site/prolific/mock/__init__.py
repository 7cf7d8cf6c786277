"""A stand-in for Prolific's API on this machine, for rehearsals and tests."""
