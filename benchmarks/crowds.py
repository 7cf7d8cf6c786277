"""A paid study on a scratch site, and bots for it, for the benchmarks of the whole service."""

from typing import Any

import numpy as np

from benchmarks.scratch_site import ScratchSite
from callroom.parts import catalogue
from dialogue.pipeline.simulation.raters import parse_population
from trial_site.participants.bot_links import bot_token
from trial_site.rehearsal.bots.board import Brief


def rehearse(site: ScratchSite, name: str, seed: int, **plan: Any) -> Brief:
    """One call by the `bots` command makes the rehearsal."""
    terms = {"platform": "prolific", "contact": "nobody", "pay": 4, "max_wait_minutes": 60}
    learning = {"arms": ["active_gp", "subjective"], "quota": 0, "spot_check_rate": 0.1}
    site.create_study(name=name, **terms | {"learners": 3} | learning | plan)
    for web in site.webs:
        site.run("bots", name, "--url", web.url, "--calls", 1)
    copy, domain = f"{name}--rehearsal", catalogue.find_domain(catalogue.DEFAULT_DOMAIN)
    urls = [web.url for web in site.webs]
    return Brief(urls, copy, bot_token(copy), domain, parse_population("honest:3,noisy"), seed)


def percentiles_ms(secs: list[float]) -> dict[str, int]:
    median, slow = np.percentile(secs, [50, 95])
    return {"median_ms": round(1000 * median), "p95_ms": round(1000 * slow), "of": len(secs)}
