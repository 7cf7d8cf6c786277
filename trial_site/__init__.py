"""The Django site that runs trials, and the commands."""
