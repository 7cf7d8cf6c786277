from argparse import ArgumentParser
from dataclasses import replace
from typing import Any

from django.db.models import Q

from dialogue.errors import InputError
from trial_site.management.command import CallroomCommand, add_json_option, find_study
from trial_site.studies.models import Learner


class Command(CallroomCommand):
    help = "Rebuild the learners from the log, and replace damaged versions. The site may run."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument(
            "--mend",
            action="store_true",
            help="give learners of shared_gp's earlier design the mended one, from the same calls",
        )
        add_json_option(parser)

    def handle(self, *args: Any, study: str, mend: bool, json: bool, **options: Any) -> None:
        from trial_site.learning import mending
        from trial_site.upkeep.repairing import repair

        found, repairs, problems = find_study(study), [], []
        for learner in Learner.objects.filter(Q(arm__study=found) | Q(arm__study__original=found)):
            try:
                done = repair(learner)
                if mended := mend and learner in mending.to_mend(learner.arm.study):
                    mending.mend(learner)
                    done = replace(repair(learner), replaced=done.replaced, changed=True)
            except InputError as error:
                problems.append(str(error))
                continue
            arm = learner.arm
            named = {"study": arm.study.slug, "arm": arm.name, "number": learner.number}
            repairs.append(named | vars(done) | {"mended": mended})
            for number in done.replaced:
                self.report(f"{learner}: replaced the file of version {number}.")
            outcome = "has been rebuilt" if done.changed else "equals its log"
            self.report(f"{learner} {outcome}{' with the mended design' * mended}.")
        if json:
            self.print_json({"ok": not problems, "learners": repairs, "problems": problems})
        if problems:
            raise InputError("\n".join([f"'{study}' could not be wholly rebuilt:", *problems]))
