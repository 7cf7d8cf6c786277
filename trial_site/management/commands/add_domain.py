from argparse import ArgumentParser
from pathlib import Path
from typing import Any, cast, get_args

from dialogue.domains.wording import Kind
from dialogue.errors import InputError
from trial_site.management.command import CallroomCommand, add_seed_option


class Command(CallroomCommand):
    help = "Make a domain from a CSV, XLSX or JSON table."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("table", type=Path)
        parser.add_argument("--search", default="", help="columns to search by, such as a,b,c")
        parser.add_argument("--ask", default="", help="columns to ask for; default: all")
        parser.add_argument("--ontology", type=Path, help="DSTC2's or PyDial's slot lists")
        parser.add_argument("--noun", default="", help="what a row is, such as hotel")
        parser.add_argument("--name-column", default="", help="default: name, or the likeliest")
        parser.add_argument("--sheet", default="", help="of a workbook that has several tables")
        parser.add_argument("--encoding", default="", help="of a CSV file, such as windows-1250")
        parser.add_argument(
            "--kind",
            action="append",
            default=[],
            metavar="COLUMN=KIND",
            help=f"one of {', '.join(get_args(Kind))}; or a scale, as low<middle<high",
        )
        parser.add_argument(
            "--endpoint", default="", help="a language model's, to draft the table's description"
        )
        parser.add_argument("--model", default="", help="of that endpoint, if it has several")
        again = parser.add_mutually_exclusive_group()
        again.add_argument(
            "--update", action="store_true", help="of this name, keeping its corrections"
        )
        again.add_argument(
            "--replace", action="store_true", help="a domain of this name, starting afresh"
        )
        add_seed_option(parser)

    def handle(self, *args: Any, name: str, table: Path, **options: Any) -> None:
        from dialogue.domains.proposal import Choices
        from trial_site.domains.adding import add_domain, check_name, folder_to_update
        from trial_site.domains.proposing import READING_TABLE, Source

        search, ask = (
            list(filter(str.strip, options[key].split(","))) for key in ("search", "ask")
        )
        given = {
            key: options[key] for key in ("ontology", "noun", "name_column", "sheet", "encoding")
        }
        kinds, orders = _kinds(options["kind"])
        choices = Choices(search, ask, kinds=kinds, orders=orders, **given)
        check_name(name, options["replace"] or options["update"])
        source = Source(name, table, choices, folder_to_update(name) if options["update"] else None)
        proposal = READING_TABLE.run(table.name, source.proposal)
        if options["endpoint"]:
            from trial_site.domains.drafting import drafted

            source = drafted(source, proposal, options["endpoint"], options["model"], self.report)
            proposal = READING_TABLE.run(table.name, source.proposal)
        folder = add_domain(name, proposal, self.report)
        self.report(f"Saved in {folder}. Try it with `chat --domain {name}`.")


def _kinds(given: list[str]) -> tuple[dict[str, Kind], dict[str, list[str]]]:
    kinds, orders = {}, {}
    for text in given:
        column, _, kind = (part.strip() for part in text.rpartition("="))
        if "<" in kind:
            orders[column], kind = [value.strip() for value in kind.split("<")], "scale"
        if not column or kind not in get_args(Kind):
            raise InputError(
                f"'{text}' is not COLUMN=KIND. The kinds are: {', '.join(get_args(Kind))}."
            )
        kinds[column] = cast(Kind, kind)
    return kinds, orders
