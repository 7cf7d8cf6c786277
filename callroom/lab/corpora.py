"""The real corpora that `CALLROOM_CORPORA` names, unpacked into the cache when first needed."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from callroom.archives import unpack_tar
from callroom.parts import catalogue
from dialogue.domains.building import load_domain
from dialogue.domains.domain import Domain
from dialogue.domains.importing import import_table
from dialogue.domains.proposal import Choices
from dialogue.errors import InputError


def corpus_file(name: str) -> Path:
    folder = os.environ.get("CALLROOM_CORPORA", "")
    path = Path(folder, name)
    if not (folder and path.is_file()):
        raise InputError(f"Set CALLROOM_CORPORA to the folder that holds {name}.")
    return path


def unpacked(corpus: str, split: str) -> Path:
    archive = corpus_file(f"{corpus}/{split}.tar.xz")
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()[:12]
    folder = catalogue.MODELS.with_name("corpora") / f"{corpus}-{split}-{digest}"
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            unpack_tar(archive, Path(scratch, "calls"))
            Path(scratch, "calls").rename(folder)
    return folder


def cambridge() -> Domain:
    """The domain of DSTC2 and WOZ 2.0."""
    return real_domain("CamRestaurants", "dstc2/ontology_dstc2.json")


def real_domain(name: str, ontology: str = "") -> Domain:
    """One of PyDial's tables, by default with its own slot lists."""
    table = corpus_file(f"domains/{name}.csv")
    lists = corpus_file(ontology or f"domains/{name}-rules.json")
    return _imported(name, table, Choices(ontology=lists))


def multiwoz_hotels() -> Domain:
    """As `add_domain` makes it, searched by the slots that the corpus labels."""
    search = ("area", "pricerange", "stars", "parking", "internet")
    return _imported("hotels", corpus_file("multiwoz/hotel_db.json"), Choices(search))


def schema_guided() -> Iterator[tuple[Domain, Path]]:
    """Each Schema-Guided table as `add_domain --search` makes it, with the folder of its calls."""
    for table in sorted(unpacked("sgd", "dev").rglob("table.csv")):
        search = table.with_name("search.txt").read_text(encoding="utf-8").strip().split(",")
        yield _imported(table.parent.name, table, Choices(search)), table.parent


def _imported(name: str, table: Path, choices: Choices) -> Domain:
    with TemporaryDirectory() as scratch:
        import_table(table, Path(scratch, name), choices)
        return load_domain(Path(scratch, name))
