"""What Callroom's commands have in common."""

import json
import shlex
import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError

from callroom.parts.catalogue import DEFAULT_DOMAIN, DEFAULT_EMBEDDING
from dialogue.errors import InputError
from dialogue.pipeline.simulation.environments import DEFAULT_ENVIRONMENT, ENVIRONMENTS
from trial_site.operations.restore_hold import unconfirmed_restore
from trial_site.store.database import OUTAGES
from trial_site.studies.models import Study


class CallroomCommand(BaseCommand):
    """Bad input ends in one message and no traceback. Progress goes to standard error."""

    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except InputError as error:
            raise CommandError(error) from error
        except OUTAGES as error:
            raise CommandError(f"The database cannot be used: {error}") from error
        except OSError as error:
            raise CommandError(f"{error.filename or 'Error'}: {error.strerror}.") from error

    def report(self, message: str) -> None:
        self.stderr.write(message, style_func=str)

    def print_json(self, value: object) -> None:
        self.stdout.write(json.dumps(value))
        self.stdout.flush()


def add_domain_option(parser: ArgumentParser) -> None:
    parser.add_argument("--domain", default=DEFAULT_DOMAIN, help="default: %(default)s")


def add_embedding_option(parser: ArgumentParser) -> None:
    parser.add_argument("--embedding", default=DEFAULT_EMBEDDING, help="from train_embedding")


def add_json_option(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")


def add_seed_option(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=between(int, 0, 2**32 - 1), default=0)


def between(kind: type, low: float, high: float) -> Callable[[str], Any]:
    def number(text: str) -> Any:
        if not low <= (value := kind(text)) <= high:
            raise ArgumentTypeError(f"{text} is not between {low:,} and {high:,}")
        return value

    return number


def find_study(slug: str) -> Study:
    from trial_site.store.database import has_database

    if not has_database():
        raise InputError(
            f"There is no study '{slug}' to read in {settings.CALLROOM_HOME}. Run `serve` once."
        )
    if hold := unconfirmed_restore():
        print(hold, file=sys.stderr)
    if found := Study.objects.filter(slug=slug).first():
        return found
    known = ", ".join(Study.objects.values_list("slug", flat=True))
    raise InputError(f"There is no study '{slug}'. The studies are: {known}.")


def add_part_option(
    parser: ArgumentParser, kind: str, *flags: str, default: str | None = None
) -> None:
    hint = f"an installed {kind}, and any options: 'NAME size=2'"
    hint += "; or a saved policy" * (kind == "policy") + "; default: %(default)s" * bool(default)
    parser.add_argument(f"--{kind}", *flags, type=_written_part, default=default, help=hint)


def _written_part(text: str) -> str | dict[str, Any]:
    name, *options = shlex.split(text) if "=" in text and not Path(text).is_file() else [text]
    pairs = (option.partition("=") for option in options)
    return {"name": name} | {key: _value(each) for key, _, each in pairs} if options else name


def _value(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return text


def add_words_option(parser: ArgumentParser) -> None:
    hint = "callers talk in words to this decoder, such as standard; default: in acts, to none"
    parser.add_argument("--decoder", type=_written_part, help=hint)


def add_environment_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--environment", type=str.lower, choices=ENVIRONMENTS, default=DEFAULT_ENVIRONMENT
    )
