"""This release, and the folders that it keeps things in."""

import os
from pathlib import Path


def _folder(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or default).expanduser().resolve()


VERSION = "0.4.0"
HOME = _folder("CALLROOM_HOME", "~/.callroom")
MODELS = _folder("CALLROOM_CACHE", "~/.cache/callroom") / "models"
