"""The Django site that runs trials, and the commands."""

VERSION = "0.2.0"
