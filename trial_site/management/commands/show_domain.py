from argparse import ArgumentParser
from typing import Any

from callroom.parts.catalogue import find_domain
from trial_site.management.command import CallroomCommand, add_json_option


class Command(CallroomCommand):
    help = "Show a domain's size, what can be searched by, and what can be asked for."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        add_json_option(parser)

    def handle(self, *args: Any, name: str, json: bool, **options: Any) -> None:
        domain = find_domain(name)
        if json:
            lists = {"informable": domain.informable, "requestable": domain.requestable}
            self.print_json({"entities": len(domain.entities)} | lists)
            return
        self.stdout.write(f"{len(domain.entities)} {domain.plural}. {domain.notice}".strip())
        for slot, values in domain.informable.items():
            self.stdout.write(f"Search by {slot}: {', '.join(values)}")
        self.stdout.write(f"Ask for: {', '.join(domain.requestable)}")
