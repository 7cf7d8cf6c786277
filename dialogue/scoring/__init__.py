"""Whether a call met its task, by what the caller came away with."""
