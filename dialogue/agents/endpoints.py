"""Endpoints, by name. Only the operator's environment gives an address or a key."""

import ipaddress
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from dialogue.errors import InputError, Outage


@dataclass(frozen=True)
class Endpoint:
    name: str
    url: str = field(repr=False)
    key: str = field(repr=False)

    @staticmethod
    def named(name: object) -> "Endpoint":
        if not (isinstance(name, str) and re.fullmatch(r"\w{1,40}", name, re.ASCII)):
            raise InputError(
                "An endpoint is a name, such as lab. Its address is the operator's to set."
            )
        prefix = f"CALLROOM_MODEL_{name.upper()}"
        url, key = (os.environ.get(f"{prefix}_{each}", "").strip() for each in ("URL", "KEY"))
        if not re.fullmatch(r"(http|ws)s?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/[^\s#]*)?", url):
            raise InputError(
                f"The endpoint '{name}' needs {prefix}_URL in the site's environment, such as "
                "http://localhost:8080/v1."
            )
        if not re.fullmatch(r"[!-~]*", key):
            raise InputError(f"{prefix}_KEY has a character that no key has.")
        return Endpoint(name, url, key)

    @staticmethod
    def for_call(name: str) -> "Endpoint":
        """In a call, one that is not set up is the site's trouble, and no failure of the arm."""
        try:
            return Endpoint.named(name)
        except InputError as error:
            raise Outage(str(error)) from error

    @property
    def socket_url(self) -> str:
        return re.sub("^http", "ws", self.url)

    @property
    def is_outside(self) -> bool:
        """Anywhere but on this machine."""
        host = urlsplit(self.url).hostname or ""
        with suppress(ValueError):
            return not ipaddress.ip_address(host).is_loopback
        return host != "localhost"

    @property
    def secret(self) -> str:
        """A word such as "none" or "ollama" only fills the place of a key, and may be said."""
        is_word = self.key.isalpha() and len(self.key) < 10
        return "" if is_word or len(self.key) < 4 else self.key

    def without_key(self, text: str) -> str:
        """Some servers repeat the key in what they send back, or send what no database takes."""
        text = text.replace("\0", "").encode(errors="ignore").decode()
        return text.replace(self.secret, "[key]") if self.secret else text
