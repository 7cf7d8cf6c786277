from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from dialogue.errors import InputError
from trial_site.command import CallroomCommand, add_json_option
from trial_site.dashboard.status import COUNTS, study_status
from trial_site.studies.models import Study


class Command(CallroomCommand):
    help = "Count a study's calls, questions and learning, in all and for each learner."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        add_json_option(parser)

    def handle(self, *args: Any, study: str, json: bool, **options: Any) -> None:
        status = study_status(self._find(study))
        if json:
            return self.print_json(status)
        self.stdout.write(f"{'':<20}" + "".join(f"{name:>11}" for name in COUNTS))
        rows = [(f"{each['arm']} {each['number']}", each) for each in status["learners"]]
        for label, counts in (*rows, ("all", status)):
            self.stdout.write(f"{label:<20}" + "".join(f"{counts[name]:>11}" for name in COUNTS))
        for arm, reasons in status["end_reasons"].items():
            ended = ", ".join(f"{count} {reason}" for reason, count in reasons.items())
            self.stdout.write(f"How {arm}'s calls ended: {ended}")
        return None

    def _find(self, slug: str) -> Study:
        from trial_site.home import is_migrated

        if not (settings.SECRET_KEY_FILE.is_file() and is_migrated()):
            raise InputError(
                f"There is no study '{slug}' to read in {settings.CALLROOM_HOME}. Run `serve` once."
            )
        if found := Study.objects.filter(slug=slug).first():
            return found
        known = ", ".join(Study.objects.values_list("slug", flat=True))
        raise InputError(f"There is no study '{slug}'. The studies are: {known}.")
