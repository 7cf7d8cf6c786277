from argparse import ArgumentParser
from typing import Any

from trial_site.calls.hold import go_on, hold_of
from trial_site.management.command import CallroomCommand, find_study
from trial_site.studies import costs
from trial_site.studies.models import Study


class Command(CallroomCommand):
    help = "Open, pause, resume (also after an upgrade) or close a study, or start its evaluation."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("action", choices=("open", "pause", "resume", "evaluate", "close"))

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        from trial_site.design.confirmations import cut_short_by_evaluating
        from trial_site.design.forecast import warnings_about
        from trial_site.design.lifecycle import act, possible_actions

        study = find_study(options["study"])
        # One pause at a time: whoever lifts their own may not have heard of the upgrade.
        if action == "resume" and study.state == Study.State.OPEN and (hold := hold_of(study)):
            go_on(study, hold.key)
            self.report(f"{hold.text}\nThe study goes on with version {hold.new}.")
        else:
            if action == "open" and study.state == Study.State.DRAFT:
                for warning in warnings_about(study):
                    self.report(warning)
            cut_short = cut_short_by_evaluating(study) if action == "evaluate" else None
            if cut_short and action in possible_actions(study):
                self.report(" ".join(cut_short))
            act(study, action)
        self.report(f"'{study}' is {study.effective_state}{', in evaluation' * study.evaluating}.")
        if action == "open" and (lines := costs.in_words(study.plan)):
            self.report("\n".join(lines))
        if hold := hold_of(study):
            self.report(hold.text)
            if study.state == Study.State.OPEN:
                self.report(f"To go on with version {hold.new}, run `set_state {study} resume`.")
