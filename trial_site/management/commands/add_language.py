from argparse import ArgumentParser
from typing import Any

from callroom.parts.catalogue import language_files_by_code, own_language_file
from dialogue.errors import InputError
from dialogue.languages.files import checked_code, drafted, language_in, untranslated
from dialogue.languages.language import ENGLISH
from trial_site.management.command import CallroomCommand, add_json_option

_MOST_LISTED = 20


class Command(CallroomCommand):
    help = (
        "Write a language's file into the home, for you to translate or correct. "
        "Run it again to add new texts, and to list those that are still untranslated."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("code", help="such as fr or pt-BR")
        add_json_option(parser)

    def handle(self, *args: Any, code: str, **options: Any) -> None:
        if (code := checked_code(code)) == ENGLISH.code:
            raise InputError("English needs no file.")
        path, content = own_language_file(code), drafted(code, language_files_by_code().get(code))
        path.parent.mkdir(parents=True, exist_ok=True)
        (draft := path.with_suffix(".part")).write_bytes(content)
        draft.replace(path)
        lacking, language = untranslated(path), language_in(path)
        if options["json"]:
            self.print_json({"language": code, "file": str(path), "untranslated": lacking})
        for text in lacking[:_MOST_LISTED]:
            self.report(f"  {text[:90]}")
        self.report(
            f"{path} has {len(lacking):,} of its texts still to translate. A translation keeps "
            "its text's tags and placeholders, has no straight double quotes, and is not fuzzy."
            if lacking
            else f'{path} is complete. A study in {language.name} sets language = "{code}".'
        )
