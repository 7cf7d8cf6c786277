from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dialogue.domains.building import load_domain
from dialogue.domains.importing import import_table
from dialogue.errors import InputError
from policy.baselines import HandWritten
from trial_site import catalogue
from trial_site.command import CallroomCommand, add_seed_option


class Command(CallroomCommand):
    help = "Make a domain from a CSV table, and train its decoder."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("table", type=Path)
        parser.add_argument("--search", default="", help="columns to search by, such as a,b,c")
        parser.add_argument("--ontology", type=Path, help="DSTC2's or PyDial's slot lists")
        parser.add_argument("--replace", action="store_true", help="replace a domain of this name")
        add_seed_option(parser)

    def handle(self, *args: Any, name: str, table: Path, search: str, **options: Any) -> None:
        target = catalogue.own_folder(name)
        if (catalogue.SHIPPED_DOMAINS / name / "domain.toml").exists():
            raise InputError(f"'{name}' is a shipped domain. Choose another name.")
        if target.exists() and not options["replace"]:
            raise InputError(f"There is a domain '{name}' already. Add --replace to replace it.")
        catalogue.make_home()
        target.parent.mkdir(exist_ok=True)
        with TemporaryDirectory(dir=target.parent, prefix=".adding-") as scratch:
            folder = Path(scratch, name)
            columns = [column for column in search.split(",") if column.strip()]
            import_table(table, folder, columns, options["ontology"])
            domain = load_domain(folder)
            self.report(f"{len(domain.entities)} rows, searched by {', '.join(domain.informable)}")
            from dialogue.understanding.training import train_understanding

            trained = train_understanding(domain, [], HandWritten(), options["seed"], self.report)
            (folder / catalogue.UNDERSTANDING).write_bytes(trained.to_bytes())
            if target.exists():
                target.rename(Path(scratch, ".replaced"))
            folder.rename(target)
        self.report(f"Saved in {target}. Try it with `chat --domain {name}`.")
