import time
from argparse import ArgumentParser
from dataclasses import asdict
from json import loads
from typing import Any

from dialogue.errors import InputError
from trial_site.listening.models import Round
from trial_site.management.command import CallroomCommand, add_json_option, find_study
from trial_site.management.commands.admin_link import site_address
from trial_site.studies.models import Study

_OF_A_ROUND = ("questions", "sample", "twice", "model", "parameters", "price_in", "price_out")


class Command(CallroomCommand):
    help = "Start or close a round of listening, invite or remove a listener, or show the rounds."

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = ("status", "start", "draw", "close", "invite", "remove")
        parser.add_argument("study")
        parser.add_argument("action", nargs="?", choices=actions, default="status")
        parser.add_argument("name", nargs="?", default="", help="a listener's")
        hint = "answered yes or no; give it again for another; default: the two shipped ones"
        parser.add_argument("--question", action="append", dest="questions", help=hint)
        parser.add_argument("--sample", type=int, help="calls of each arm for people; default: 100")
        parser.add_argument("--twice", type=float, help="the share labelled twice; default: 0.2")
        parser.add_argument("--phase", choices=("training", "evaluation"), help="default: latest")
        parser.add_argument("--model", help="at the labeller_endpoint; default: its only one")
        parser.add_argument("--parameters", type=loads, help="for each request, in JSON")
        parser.add_argument("--price-in", type=float, help="of a million tokens")
        parser.add_argument("--price-out", type=float, help="of a million tokens")
        parser.add_argument("--no-model", action="store_true", help="let only people label")
        add_json_option(parser)

    def handle(self, *args: Any, action: str, name: str, json: bool, **options: Any) -> None:
        from trial_site.listening import invitations, rounds

        study = find_study(options["study"])
        if action == "invite":
            link = site_address() + invitations.invite(study, name)[1]
            return self.print_json({"link": link}) if json else self.stdout.write(link)
        if action == "remove":
            if not (listener := invitations.named(study, name)):
                raise InputError(f"'{study}' has no listener called '{name}'.")
            invitations.end_access(listener)
        elif action == "start":
            given = {each: options[each] for each in _OF_A_ROUND if options[each] is not None}
            given |= {"evaluation": options["phase"] == "evaluation"} if options["phase"] else {}
            plan = rounds.RoundPlan.of(given | {"use_model": not options["no_model"]})
            self._wait_for_model(rounds.start_round(study, plan))
        elif action != "status":
            if not (current := rounds.open_round(study)):
                raise InputError(f"'{study}' has no open round.")
            (rounds.draw_sample if action == "draw" else rounds.close_round)(current)
        return self._show(study, json)

    def _wait_for_model(self, started: Round) -> None:
        """The site's workers, if it is running, take turns with this process."""
        from trial_site.listening.labeller import predict_some

        if started.labeller:
            self.report(
                f"{started.labeller['model']} is labelling {started.calls.count():,} calls."
            )
        while started.state == Round.State.PREDICTING and not started.trouble:
            if not predict_some(started.pk):
                time.sleep(1)
            started.refresh_from_db()
        if started.trouble:
            raise InputError(
                f"{started.trouble} The site goes on trying. To go on without the model's other "
                f"labels, run `listeners {started.study} draw`."
            )

    def _show(self, study: Study, json: bool) -> None:
        from trial_site.listening.standing import standing_of

        fields = ("number", "state", "questions", "tokens", "cost", "trouble")
        rounds = [
            {name: getattr(each, name) for name in fields} | asdict(standing_of(each))
            for each in study.rounds.all()
        ]
        names = list(study.listeners.exclude(key_hash="").values_list("name", flat=True))
        if json:
            return self.print_json({"rounds": rounds, "listeners": names})
        for each in rounds:
            self.stdout.write(
                f"Round {each['number']}, of {each['calls']:,} calls. "
                f"{Round.State(each['state']).label}. People have given {each['labels_given']:,} "
                f"of {each['labels_wanted']:,} labels. {each['trouble']}".strip()
            )
        return self.stdout.write(f"Listeners with a link: {', '.join(names) or 'none'}.")
