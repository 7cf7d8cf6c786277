import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.contrib.auth.models import User

from dialogue.errors import InputError
from trial_site.management.command import CallroomCommand
from trial_site.questionnaires.sources import files_in
from trial_site.studies import costs
from trial_site.studies.models import DEMO, Study
from trial_site.studies.plan import MAX_FILE_BYTES, Mistakes, read_plan
from trial_site.studies.plan_settings import StudyPlan


class Command(CallroomCommand):
    help = "Create a study from a TOML file. It starts as a draft."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--open", action="store_true", help="let workers in at once")
        parser.add_argument("--researcher", action="append", default=[], help="a staff user's name")
        parser.add_argument(
            "--yes", action="store_true", help="do not ask whether the pay is right"
        )

    def handle(self, *args: Any, file: Path, researcher: list[str], **options: Any) -> None:
        from trial_site.design.creation import create_study, new_plan
        from trial_site.design.forecast import warnings_about
        from trial_site.upkeep.home import prepare_database

        try:
            with file.open("rb") as stream:
                content = stream.read(MAX_FILE_BYTES + 1)
            prepare_database(self.report)
            plan = new_plan(lambda: read_plan(content, files_in(file.parent)))
            if plan.name == DEMO:
                raise Mistakes({"name": "That is the demo's."})
            users = list(User.objects.filter(username__in=researcher, is_staff=True))
            if unknown := set(researcher) - {user.username for user in users}:
                raise InputError(f"There is no staff user '{unknown.pop()}'.")
            for warning in warnings_about(plan):
                self.report(warning)
            self._confirm_pay(plan, ask=not options["yes"])
            self.report(f"Making '{plan.name}' and its learners")
            study = create_study(plan, Study.State.OPEN if options["open"] else Study.State.DRAFT)
        except InputError as error:
            raise InputError(f"{file}: no study was created.\n{error}") from error
        study.researchers.set(users)
        self.report(f"Created '{study}' ({study.state}). See /staff/studies/{study}/settings/")

    def _confirm_pay(self, plan: StudyPlan, ask: bool) -> None:
        """A program has nobody to ask, so there the figures are only printed."""
        if not (lines := costs.in_words(plan)):
            return
        self.report("\n".join(lines))
        if ask and sys.stdin.isatty() and self.stderr.isatty():
            self.report("Is this pay right? [y/N]")
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise InputError("The pay was not confirmed.")
