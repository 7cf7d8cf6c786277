from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from dialogue.errors import InputError
from trial_site.management.command import CallroomCommand, find_study


class Command(CallroomCommand):
    help = "Write a learner's latest policy to a file, for `evaluate` and `add_policy`."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--arm", help="default: the only one with a policy that learns")
        parser.add_argument("--learner", type=int, default=1, help="its number in the arm")
        parser.add_argument("--out", type=Path, required=True)
        parser.add_argument(
            "--mend",
            action="store_true",
            help="teach shared_gp's mended design the learner's calls; the study stays as it is",
        )

    def handle(self, *args: Any, arm: str | None, learner: int, out: Path, **options: Any) -> None:
        from trial_site.learning.mending import mended_policy_of, to_mend
        from trial_site.learning.versions import saved_policy_of

        arms = find_study(options["study"]).arms.filter(learns=True)
        chosen = arms.filter(name=arm) if arm else arms
        if len(chosen) != 1:
            known = ", ".join(each.name for each in arms) or "none"
            raise InputError(f"Name one --arm. Those that learn are: {known}.")
        if not (found := chosen[0].learners.filter(number=learner).first()):
            raise InputError(f"'{chosen[0].name}' has learners 1 to {chosen[0].learners.count()}.")
        if out.exists():
            raise InputError(f"{out} exists already. Choose another name.")
        mend = options["mend"] and found in to_mend(found.arm.study)
        out.write_bytes((mended_policy_of if mend else saved_policy_of)(found).to_bytes())
        self.report(f"Wrote the policy of {found} to {out}")
