"""A participant without a browser, who goes through the real pages and socket."""

import html
import json
import os
import re
import time
from typing import Any

import numpy as np
import requests
from websockets.sync.client import ClientConnection, connect
from websockets.typing import Origin

from dialogue.speech.audio import SAMPLE_RATE, to_pcm

_FRAME = SAMPLE_RATE // 25
_TIMEOUT_SECS = 60


class Phone:
    socket: ClientConnection

    def __init__(self, site: str, study: str) -> None:
        self.site, self.study, self.call_path = site, study, ""
        self.session = requests.Session()
        self.session.trust_env = False
        # Where the site's certificate is not a public one.
        self.session.verify = os.environ.get("SSL_CERT_FILE") or True

    @property
    def cookies(self) -> str:
        return "; ".join(f"{name}={value}" for name, value in self.session.cookies.items())

    def get(self, path: str) -> requests.Response:
        return self.session.get(self.site + path, timeout=_TIMEOUT_SECS)

    def post(self, path: str, files: Any = None, **fields: str) -> requests.Response:
        fields["csrfmiddlewaretoken"] = self.session.cookies.get("callroom_csrf") or ""
        return self.session.post(
            self.site + path,
            fields,
            files=files,
            headers={"Origin": self.site},
            timeout=_TIMEOUT_SECS,
        )

    def consent(self) -> None:
        page = self.get(f"/s/{self.study}/").text
        hidden = re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', page, re.DOTALL)
        fields = {name: html.unescape(value) for name, value in hidden}
        self.post(f"/s/{self.study}/consent/", None, agree="yes", **fields).raise_for_status()

    def dial(self, spoken: bool = False) -> list[Any]:
        """Start a call, or resume the open one, and hear the system out."""
        self.ask_for_call()
        return self.pick_up(spoken)

    def ask_for_call(self) -> None:
        page = self.get(f"/s/{self.study}/")
        page.raise_for_status()
        task, *_ = re.findall(r'data-task="(\d+)"', page.text)
        self.call_path = self.post(f"/s/{self.study}/calls/", task=task).json()["call"]

    def pick_up(self, spoken: bool) -> list[Any]:
        self.connect()
        self.send(type="start", sample_rate=SAMPLE_RATE if spoken else None)
        return self.until("spoken", "ended", "elsewhere")

    def connect(self, origin: str = "", path: str = "") -> None:
        opening = connect(
            self.site.replace("http", "ws", 1) + (path or f"{self.call_path}socket/"),
            origin=Origin(origin or self.site),
            additional_headers={"Cookie": self.cookies},
            max_size=None,
            max_queue=None,
            proxy=None,
            ping_interval=None,
            compression=None,
        )
        # The socket outlives this method. `hang_up`, or the end of the site, closes it.
        self.socket = opening.__enter__()

    def send(self, **message: object) -> None:
        self.socket.send(json.dumps(message))

    def receive(self, timeout: float = _TIMEOUT_SECS) -> Any:
        message = self.socket.recv(timeout)
        return (
            json.loads(message) if isinstance(message, str) else {"type": "audio", "wav": message}
        )

    def until(self, *kinds: str) -> list[Any]:
        deadline, messages = time.monotonic() + _TIMEOUT_SECS, [self.receive()]
        while messages[-1]["type"] not in kinds:
            messages.append(self.receive(max(0, deadline - time.monotonic())))
        return messages

    def type(self, text: str) -> str:
        """Type one turn, and return the reply."""
        self.send(type="text", text=text)
        return [each["system"] for each in self.until("spoken") if each["type"] == "turn"][-1]

    def stream(self, samples: np.ndarray, real_time: bool = False, frames: int = 1) -> None:
        """So many `frames` go in each message."""
        start, size = time.perf_counter(), frames * _FRAME
        for end in range(size, len(samples) + size, size):
            if real_time:
                time.sleep(
                    max(0, start + min(end, len(samples)) / SAMPLE_RATE - time.perf_counter())
                )
            self.socket.send(to_pcm(samples[end - size : end]))

    def hang_up(self) -> None:
        self.send(type="hang_up")
        self.until("ended")
        self.socket.close()
