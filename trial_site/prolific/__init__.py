"""Running and paying a study through Prolific's API."""
