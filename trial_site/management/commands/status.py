from argparse import ArgumentParser
from typing import Any

from trial_site.dashboard.status import COUNTS, study_status
from trial_site.management.command import CallroomCommand, add_json_option, find_study


class Command(CallroomCommand):
    help = "Count a study's calls, questions and learning, in all and for each learner."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        add_json_option(parser)

    def handle(self, *args: Any, study: str, json: bool, **options: Any) -> None:
        status = study_status(find_study(study))
        if json:
            return self.print_json(status)
        self.stdout.write(f"{'':<20}" + "".join(f"{name:>11}" for name in COUNTS))
        rows = [(f"{each['arm']} {each['number']}", each) for each in status["learners"]]
        for label, counts in (*rows, ("all", status)):
            self.stdout.write(f"{label:<20}" + "".join(f"{counts[name]:>11}" for name in COUNTS))
        for label, learner in rows:
            if learner["damage"]:
                self.stdout.write(f"{label} takes no calls. {learner['damage']}")
        if status["notice"]:
            self.stdout.write(status["notice"])
        for arm, reasons in status["end_reasons"].items():
            ended = ", ".join(f"{count} {reason}" for reason, count in reasons.items())
            self.stdout.write(f"How {arm}'s calls ended: {ended}")
        for version, calls in status["calls_by_behaviour_version"].items():
            self.stdout.write(f"Calls begun on behaviour version {version}: {calls}")
        if status["hold"]:
            self.stdout.write(f"The study is paused. {status['hold']}")
        if rehearsal := status.get("rehearsal"):
            self.stdout.write(
                f"Bots and previews made {rehearsal['calls']} calls, apart from these."
            )
            self.stdout.write(f"See them with `status {rehearsal['study']}`.")
        return None
