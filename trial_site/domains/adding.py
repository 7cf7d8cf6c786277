"""Adding or replacing a domain. Its folder appears whole, or not at all."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from callroom.parts import catalogue
from dialogue.acts import NAME
from dialogue.domains.building import load_domain
from dialogue.domains.domain import Domain
from dialogue.domains.importing import write_domain
from dialogue.domains.proposal import Proposal
from dialogue.errors import InputError
from dialogue.pipeline.understanding.model import Fitted


def is_own(name: str) -> bool:
    return (catalogue.own_folder(name) / "domain.toml").is_file()


def check_name(name: str, replace: bool) -> None:
    if is_own(name) and not replace:
        raise InputError(
            f"There is a domain '{name}' already. "
            "Add --update to keep its corrections, or --replace to start afresh."
        )
    # Another domain of a shipped name takes its place in this home, but the demo needs its own.
    if name == catalogue.DEFAULT_DOMAIN:
        raise InputError(f"'{name}' is a shipped domain. Choose another name.")


def folder_to_update(name: str) -> Path:
    if not is_own(name):
        raise InputError(f"There is no domain '{name}' of this home's own to update.")
    return catalogue.own_folder(name)


def add_domain(name: str, proposal: Proposal, report: Callable[[str], None]) -> Path:
    with replacing(name, report) as folder:
        write_domain(proposal, folder)
        for line in _account(load_domain(folder), proposal):
            report(line)
    return catalogue.own_folder(name)


@contextmanager
def replacing(name: str, report: Callable[[str], None] = lambda line: None) -> Iterator[Path]:
    """Where to make the domain's next folder. It takes its place if the block raises nothing."""
    target = catalogue.own_folder(name)
    catalogue.make_home()
    target.parent.mkdir(exist_ok=True)
    with TemporaryDirectory(dir=target.parent, prefix=".adding-") as scratch:
        yield (folder := Path(scratch, name))
        for path in _worth_keeping(target):
            kept = folder / f"{path.name.partition('.')[0]}.replaced{path.suffix}"
            shutil.copy(path, kept)
            if path.name == catalogue.UNDERSTANDING:
                report(f"The old decoder learned from real calls. It is kept as {kept.name}.")
        if target.exists():
            target.rename(Path(scratch, ".replaced"))
        folder.rename(target)


def _account(domain: Domain, proposal: Proposal) -> Iterator[str]:
    heading = proposal.table.headings.get(NAME)
    named_by = f"the column '{heading}'" if heading else "their first cells"
    yield (
        f"{len(domain.entities)} {domain.plural}, named by {named_by}, such as '{domain.names[0]}'."
    )
    yield from proposal.notes
    for key, column in proposal.columns.items():
        asked = "asked for" if key in domain.requestable else "not used"
        use = "searched" if key in domain.informable else asked
        yield f"  {key}: {column.kind}, {use}, spoken as '{domain.slots[key].label}'"


def _worth_keeping(folder: Path) -> Iterator[Path]:
    """What someone may have written by hand, or trained on calls, in the old domain."""
    yield from folder.glob("understanding.replaced.*")
    yield from filter(Path.is_file, (folder / "domain.toml", folder / "table.csv"))
    try:
        decoder = folder / catalogue.UNDERSTANDING
        if Fitted.from_bytes(decoder.read_bytes()).from_real_turns:
            yield decoder
    except (OSError, InputError):
        return
