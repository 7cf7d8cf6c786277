"""Throw-away servers on loopback that can be frozen, killed and restarted: PostgreSQL and Redis."""

import os
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from dialogue.errors import InputError

_START_SECS = 180


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Service:
    def __init__(
        self,
        command: Sequence[str],
        is_up: Callable[[], object],
        log: Path,
        url: str = "",
        stop_signal: int = signal.SIGTERM,
        **options: Any,
    ) -> None:
        self._command, self._is_up, self._options = command, is_up, options
        self.log, self.url, self._stop_signal = log, url, stop_signal

        self.starts = 0

    def start(self) -> None:
        self.starts += 1
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log, **self._options)

    def wait(self) -> None:
        deadline = time.monotonic() + _START_SECS
        while not self._is_up():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(
                    f"{self._command} did not start:\n{self.log.read_text()[-2000:]}"
                )
            time.sleep(0.1)

    def kill(self) -> None:
        """As a crash would, with all its children."""
        family = self._suspend_parent()
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        self.process.wait()
        psutil.wait_procs(family, timeout=5)

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Its sockets stay open and nothing answers, as on a machine that is swapping."""
        family = self._suspend_parent()
        try:
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.suspend()
            yield
        finally:
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.resume()

    def _suspend_parent(self) -> list[psutil.Process]:
        """Return it with its children, of which it can now start no more."""
        parent = psutil.Process(self.process.pid)
        parent.suspend()
        return [parent, *parent.children(recursive=True)]

    def stop(self) -> None:
        self.process.send_signal(self._stop_signal)
        try:
            self.process.wait(60)
        except subprocess.TimeoutExpired:
            self.kill()


@contextmanager
def running(*services: Service) -> Iterator[None]:
    for service in services:
        service.start()
    try:
        for service in services:
            service.wait()
        yield
    finally:
        for service in services:
            service.stop()


def program(name: str) -> str:
    # Debian keeps PostgreSQL's server programs off the path.
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    if found := shutil.which(name) or (debian and str(debian[-1])):
        return found
    raise InputError(f"This needs {name}. Install PostgreSQL and Redis.")


def _succeeds(*command: str) -> bool:
    return subprocess.run(command, capture_output=True).returncode == 0


@contextmanager
def postgresql() -> Iterator[Service]:
    port, programs = str(free_port()), {name: program(name) for name in ("initdb", "postgres")}
    # It refuses to run as root.
    options: Mapping[str, Any] = {"user": "nobody"} if os.geteuid() == 0 else {}
    with TemporaryDirectory(prefix="callroom-postgresql-") as folder:
        if options:
            shutil.chown(folder, "nobody")
        data = ("-D", f"{folder}/data")
        setup = [programs["initdb"], *data, "-U", "callroom", "-A", "trust", "-E", "UTF8", "-N"]
        subprocess.run(setup, check=True, capture_output=True, cwd=folder, **options)
        service = Service(
            [programs["postgres"], *data, "-p", port, "-h", "127.0.0.1", "-k", folder],
            lambda: _succeeds(program("pg_isready"), "-h", "127.0.0.1", "-p", port),
            Path(folder, "log"),
            f"postgresql://callroom@127.0.0.1:{port}/postgres",
            signal.SIGINT,
            cwd=folder,
            **options,
        )
        with running(service):
            yield service


@contextmanager
def redis(tls: tuple[Path, Path] | None = None) -> Iterator[Service]:
    """With a certificate and its key, it speaks only TLS."""
    port = str(free_port())
    listening, client = ["--port", port], ["-p", port]
    if tls:
        listening = ["--port", "0", "--tls-port", port, "--tls-auth-clients", "no"]
        listening += ["--tls-cert-file", str(tls[0]), "--tls-key-file", str(tls[1])]
        client += ["--tls", "--cacert", str(tls[0])]
    with TemporaryDirectory(prefix="callroom-redis-") as folder:
        service = Service(
            [program("redis-server"), *listening, "--bind", "127.0.0.1", "--save", ""],
            lambda: _succeeds(program("redis-cli"), *client, "ping"),
            Path(folder, "log"),
            f"{'rediss' if tls else 'redis'}://127.0.0.1:{port}/0",
            cwd=folder,
        )
        with running(service):
            yield service
