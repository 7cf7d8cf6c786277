"""The options of a command that takes either a domain, or a world and its scenarios."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from callroom.parts.catalogue import DEFAULT_DOMAIN, find_language
from dialogue.errors import InputError
from dialogue.languages.language import Language
from trial_site.management.command import add_part_option


def add_task_options(parser: ArgumentParser) -> None:
    parser.add_argument("--domain", help=f"default: {DEFAULT_DOMAIN}")
    add_part_option(parser, "world")
    parser.add_argument("--scenarios", type=Path, metavar="FILE", help="default: the world's own")
    parser.add_argument("--language", default="en", help="of the scenarios; default: %(default)s")


def chosen_language(options: dict[str, Any]) -> Language:
    return find_language(options["language"])


def chosen_domain(options: dict[str, Any]) -> str | None:
    """None if there are scenarios instead."""
    if not (options["world"] or options["scenarios"]):
        if not chosen_language(options).is_english:
            raise InputError("A domain is only in English. --language needs --scenarios.")
        return options["domain"] or DEFAULT_DOMAIN
    if options["domain"]:
        raise InputError("A world or scenarios take the place of a domain. Leave --domain out.")
    return None
