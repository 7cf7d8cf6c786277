"""Keeping the memory that calls and pages work in, and giving it back while nobody is calling."""

import ctypes
import gc

QUIET_SECS = 20
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
# Only glibc has these settings, and only it needs them.
_LIBRARY = ctypes.CDLL(None)
_IS_GLIBC = hasattr(_LIBRARY, "malloc_trim")
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8


def keep_for_reuse() -> None:
    """Fresh pages are slow. Call it before threads start, since only the first heap can shrink."""
    if _IS_GLIBC:
        _LIBRARY.mallopt(_ARENA_MAX, 1)
        _LIBRARY.mallopt(_MMAP_THRESHOLD, 32 << 20)
        _LIBRARY.mallopt(_TRIM_THRESHOLD, 256 << 20)


def collect_seldom() -> None:
    """Once all is loaded. A collection stops every call, and a large page would cause thousands."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def give_back() -> None:
    gc.collect()
    if _IS_GLIBC:
        _LIBRARY.malloc_trim(0)
