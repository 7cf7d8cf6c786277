"""Unpacking a tar file. Debian 12's Python lacks the `filter` that makes `extractall` safe."""

import tarfile
from pathlib import Path


def unpack_tar(file: Path, folder: Path) -> None:
    with tarfile.open(file) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            if not (path := (folder / member.name).resolve()).is_relative_to(folder.resolve()):
                raise tarfile.TarError(f"it holds '{member.name}'")
            path.parent.mkdir(parents=True, exist_ok=True)
            archive.makefile(member, path)
        # tarfile takes a cut between two members for the end. A true end has two empty blocks.
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("it is cut off")
