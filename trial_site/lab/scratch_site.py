"""A real `serve` in another process, on any free port."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import trial_site

_CALLROOM = (sys.executable, "-c", "from trial_site.cli import main; main()")


@dataclass(frozen=True)
class ScratchSite:
    url: str
    process: subprocess.Popen[str]


@contextmanager
def scratch_site(
    home: Path,
    environment: Mapping[str, str] | None = None,
    callroom: Sequence[str] = (),
    port: int = 0,
) -> Iterator[ScratchSite]:
    """`callroom` is the command of another installation to run in place of this one."""
    home.mkdir(exist_ok=True)
    variables = {**os.environ, "CALLROOM_HOME": str(home), **(environment or {})}
    variables["DJANGO_SETTINGS_MODULE"] = "trial_site.settings"
    folder = home if callroom else Path(trial_site.__file__).parent.parent
    command = [*(callroom or _CALLROOM), "serve", "--port", str(port)]
    with subprocess.Popen(
        command, cwd=folder, env=variables, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            links = (re.search(r"http://[^/]+", line) for line in process.stdout or ())
            if not (link := next(filter(None, links), None)):
                raise RuntimeError("The site did not start. Its reason is above.")
            yield ScratchSite(link[0], process)
        finally:
            process.terminate()
