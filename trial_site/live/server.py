"""The web server, which lets callers finish their turn before it stops."""

import asyncio
import signal
import socket
import sys
import threading
import time
from typing import Any

import uvicorn

from trial_site.live import memory
from trial_site.live.protocol import MAX_FRAME_BYTES
from trial_site.live.socket import CallSocket
from trial_site.operations.health import STOPPING

_DRAIN_SECS = 30


class Server(uvicorn.Server):
    def __init__(self, application: Any) -> None:
        config = uvicorn.Config(
            application,
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            ws_max_size=MAX_FRAME_BYTES,
            ws_ping_interval=5,
            ws_ping_timeout=15,
            ws_per_message_deflate=False,
            timeout_graceful_shutdown=5,
        )
        super().__init__(config)
        self._quiet_since, self._requests_seen = time.monotonic(), -1

    async def on_tick(self, counter: int) -> bool:
        if CallSocket.live:
            self._quiet_since = time.monotonic()
        elif time.monotonic() - self._quiet_since > memory.QUIET_SECS:
            self._quiet_since = time.monotonic()
            if self._requests_seen != (requests := self.server_state.total_requests):
                self._requests_seen = requests
                asyncio.get_running_loop().run_in_executor(None, memory.give_back)
        return await super().on_tick(counter)

    def run(self, sockets: list[socket.socket] | None = None) -> None:
        # Uvicorn raises the signal again once it has stopped. By default that would end the
        # process there and then, before the workers have finished what they are doing.
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        # A turn takes the interpreter's lock back after each query. By default it waits 5 ms.
        sys.setswitchinterval(0.001)
        super().run(sockets)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Each socket closes between two turns, and its page resumes the call elsewhere."""
        STOPPING.set()
        deadline = time.monotonic() + _DRAIN_SECS
        while CallSocket.live and not self.force_exit and time.monotonic() < deadline:
            await asyncio.sleep(0.1)
        await super().shutdown(sockets)
