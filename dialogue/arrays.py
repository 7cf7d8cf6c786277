"""Trained models as `.npz` bytes, marked with their kind and format version. No pickle."""

import io
import zipfile
from collections.abc import Mapping

import numpy as np

from dialogue.errors import InputError

Arrays = Mapping[str, np.ndarray]


def pack(kind: str, version: int, arrays: Arrays, compressed: bool = True) -> bytes:
    buffer = io.BytesIO()
    mark = np.array(f"{kind}/{version}")
    save = np.savez_compressed if compressed else np.savez
    save(buffer, allow_pickle=False, format=mark, **arrays)
    return buffer.getvalue()


def unpack(kind: str, version: int, content: bytes) -> dict[str, np.ndarray]:
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            arrays = dict(archive)
        found = str(arrays.pop("format"))
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError) as error:
        raise InputError(f"The {kind} file is damaged: {error}") from error
    if found != f"{kind}/{version}":
        raise InputError(f"This release reads format {kind}/{version}, but the file is {found}.")
    return arrays


def nest(prefix: str, arrays: Arrays) -> dict[str, np.ndarray]:
    """Prefix the names, so that several parts can share one file."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def part(prefix: str, arrays: Arrays) -> dict[str, np.ndarray]:
    """The arrays that `nest` put under a prefix."""
    start = f"{prefix}."
    return {name[len(start) :]: array for name, array in arrays.items() if name.startswith(start)}
