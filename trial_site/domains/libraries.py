"""What the domain pages import on first use, so that commands can start without it."""

from importlib import import_module

from dialogue.pipeline.generation import read_aloud
from dialogue.pronunciation import english


def import_libraries() -> None:
    """Before serving: of two threads that import one package, one can find it half made."""
    for name in (
        "dialogue.pipeline.understanding.encoder",
        "scipy.special",
        "onnxruntime",
    ):
        import_module(name)
    english()
    read_aloud("2 kg for 1.50 CHF on 2020-01-31")
