import re
from argparse import ArgumentParser
from typing import Any

from django.db import connection
from tqdm import tqdm

from callroom.parts.catalogue import speech_models
from dialogue.agents.chat_model import ChatModel
from dialogue.agents.endpoints import Endpoint
from dialogue.errors import InputError
from dialogue.pipeline.simulation.raters import parse_population
from trial_site.management.command import (
    CallroomCommand,
    add_json_option,
    add_seed_option,
    between,
    find_study,
)
from trial_site.studies.models import Study


class Command(CallroomCommand):
    help = "Take simulated participants through a study's real pages and socket, on its rehearsal."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("study")
        parser.add_argument("--url", action="append", required=True, help="of the running site")
        parser.add_argument("--calls", type=between(int, 1, 1_000_000), required=True)
        parser.add_argument("--parallel", type=between(int, 1, 1000), default=1)
        parser.add_argument("--speak", action="store_true", help="with a synthetic voice")
        parser.add_argument("--pace", type=between(float, 0, 60), default=0, help="seconds a turn")
        parser.add_argument(
            "--leave", type=between(float, 0, 1), default=0, help="the share that leave halfway"
        )
        parser.add_argument("--rater", default="honest", help="as in simulate")
        parser.add_argument("--endpoint", help="in scenarios, a language model there is the caller")
        parser.add_argument("--model", default="", help="default: the endpoint's only one")
        add_seed_option(parser)
        add_json_option(parser)

    def handle(self, *args: Any, url: list[str], calls: int, **options: Any) -> None:
        import requests

        from trial_site.design.rehearsal import rehearsal_of
        from trial_site.participants.bot_links import bot_token
        from trial_site.rehearsal.bots.board import Board, Brief
        from trial_site.rehearsal.bots.crowd import run_crowd
        from trial_site.rehearsal.bots.speech import Mouth
        from trial_site.rehearsal.phone import Phone
        from trial_site.studies.pinned import Pinned

        raters, study, sites = parse_population(options["rater"]), find_study(options["study"]), []
        for given in url:
            if not (site := re.match(r"https?://[^/?#]+", given)):
                raise InputError(f"--url must look like http://localhost:8000, not '{given}'.")
            try:
                Phone(site[0], "").get("/healthz").raise_for_status()
            except requests.RequestException as error:
                raise InputError(
                    f"No Callroom answers at {site[0]}. Is `serve` running?"
                ) from error
            sites.append(site[0])
        model = _callers_model(study, options["endpoint"], options["model"])
        copy = rehearsal_of(study)
        language = Pinned(copy).language()
        speaks = options["speak"] or copy.plan.streams
        mouth = Mouth.speaking(speech_models(language)) if speaks else None
        brief = Brief(
            sites,
            copy.slug,
            bot_token(copy.slug),
            Pinned(copy).table(),
            raters,
            options["seed"],
            mouth,
            options["pace"],
            options["leave"],
            questionnaires=copy.plan.questionnaires,
            scenarios=Pinned(copy).scenarios() if copy.plan.has_scenarios else {},
            greeting=Pinned(copy).greeting(),
            model=model,
            language=language,
        )
        connection.close()
        with tqdm(total=calls, unit="call", disable=None) as bar:
            journal = run_crowd(Board(brief, calls, bar.update), options["parallel"])
        counts = {
            "calls": len(journal.counted),
            "not_counted": len(journal.uncounted),
            "turns": len(journal.turns),
            "ratings": len(journal.ratings),
            "finished": len(journal.codes),
            "left": len(journal.left),
        }
        if options["json"]:
            self.print_json({"study": copy.slug} | counts)
        self.report(
            f"In '{copy}': "
            + ", ".join(f"{n} {name.replace('_', ' ')}" for name, n in counts.items())
        )


def _callers_model(study: Study, endpoint: str | None, name: str) -> ChatModel | None:
    if not endpoint:
        if name:
            raise InputError("--model needs --endpoint.")
        return None
    if not study.plan.has_scenarios:
        raise InputError(f"A language model calls only in scenarios, and '{study}' has none.")
    Endpoint.named(endpoint)
    (model := ChatModel(endpoint, name)).settle_model()
    return model
