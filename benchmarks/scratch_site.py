"""A whole site in other processes, in either mode, with a home that is thrown away."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import requests
import tomli_w
from django.conf import settings

import trial_site
from benchmarks import services
from benchmarks.services import Service
from trial_site.rehearsal.phone import Phone

_CALLROOM = (sys.executable, "-c", "from trial_site.cli import main; main()")
_NOT_INHERITED = ("DATABASE_URL", "REDIS_URL", "CALLROOM_URL", "DJANGO_ALLOW_ASYNC_UNSAFE")


@dataclass
class ScratchSite:
    home: Path
    # For the logs, which must be writable while the home is full.
    logs: Path
    environment: dict[str, str] = field(default_factory=dict)
    # The command of another installation, to run in place of this one.
    callroom: Sequence[str] = ()
    webs: list[Service] = field(default_factory=list)
    others: dict[str, Service] = field(default_factory=dict)

    @property
    def url(self) -> str:
        return self.webs[0].url

    @property
    def options(self) -> dict[str, Any]:
        inherited = {name: each for name, each in os.environ.items() if name not in _NOT_INHERITED}
        own = {"CALLROOM_HOME": str(self.home), "DJANGO_SETTINGS_MODULE": "trial_site.settings"}
        folder = self.logs if self.callroom else Path(trial_site.__file__).parent.parent
        return {"env": inherited | own | self.environment, "cwd": folder}

    def command(self, *arguments: object) -> list[str]:
        return [*(self.callroom or _CALLROOM), *map(str, arguments)]

    def run(self, *arguments: object) -> str:
        done = subprocess.run(
            self.command(*arguments), capture_output=True, text=True, **self.options
        )
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    def create_study(self, **plan: object) -> None:
        (self.logs / "study.toml").write_text(tomli_w.dumps(plan), encoding="utf-8")
        self.run("create_study", self.logs / "study.toml", "--open")

    def settled(self, study: str, secs: float = 200) -> dict[str, Any]:
        """Its status, once every call has been learned or time has run out."""
        deadline = time.monotonic() + secs
        while True:
            status = json.loads(self.run("status", study, "--json"))
            if (
                not any(status[k] for k in ("open", "pending", "waiting"))
                or time.monotonic() > deadline
            ):
                return status
            time.sleep(1)

    def exported(self, study: str) -> list[dict[str, Any]]:
        with TemporaryDirectory() as folder:
            flags = ("--format=jsonl", "--include-bots", "--include-uncounted")
            self.run("export", study, *flags, "--out", folder)
            with Path(folder, "calls.jsonl").open(encoding="utf-8") as file:
                return list(map(json.loads, file))

    def admin(self) -> Phone:
        phone = Phone(self.url, "")
        phone.get(urlsplit(self.run("admin_link").strip()).path)
        return phone

    def web(self) -> Service:
        port = services.free_port()
        url, log = f"http://localhost:{port}", self.logs / f"web-{port}.log"

        def is_up() -> bool:
            try:
                return Phone(url, "").get("/healthz").ok
            except (requests.ConnectionError, requests.Timeout):
                return False

        return Service(self.command("serve", "--port", port), is_up, log, url, **self.options)

    def worker(self, name: str) -> Service:
        log = self.logs / f"{name}.log"

        def is_up() -> bool:
            return log.read_text(encoding="utf-8").count("Working on") >= service.starts

        service = Service(self.command("worker"), is_up, log, **self.options)
        return service


@contextmanager
def scratch_site(
    home: Path | None = None,
    environment: Mapping[str, str] | None = None,
    callroom: Sequence[str] = (),
    webs: int = 1,
    workers: int = 0,
) -> Iterator[ScratchSite]:
    """With `workers`, it is the production mode, on a PostgreSQL and a Redis of its own."""
    with ExitStack() as stack:
        logs = Path(stack.enter_context(TemporaryDirectory(prefix="callroom-site-")))
        site = ScratchSite(home or logs / "home", logs, dict(environment or {}), callroom)
        if workers:
            site.others["postgresql"] = stack.enter_context(services.postgresql())
            site.others["redis"] = stack.enter_context(services.redis())
            site.environment["DATABASE_URL"] = site.others["postgresql"].url
            site.environment["REDIS_URL"] = site.others["redis"].url
        site.webs = [site.web() for _ in range(webs)]
        own = {f"worker {n + 1}": site.worker(f"worker-{n + 1}") for n in range(workers)}
        site.others |= own
        stack.enter_context(services.running(*site.webs, *own.values()))
        yield site


def with_our_key() -> dict[str, str]:
    """Settings under which a site admits bots that run in this process."""
    return {"CALLROOM_SECRET_KEY": settings.SECRET_KEY}
