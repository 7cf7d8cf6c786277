"""An admin who acts in one tab, and then in another that is out of date."""

import re
import secrets
import tomllib
from collections import Counter
from urllib.parse import urlsplit

from requests import Response

from benchmarks.page_forms import PageForms
from trial_site.rehearsal.phone import Phone


class CarelessAdmin:
    def __init__(self, phone: Phone, study: str, rehearsal: str) -> None:
        self._phone = phone
        self._study, self._rehearsal = (f"/staff/studies/{each}/" for each in (study, rehearsal))
        # For each act from a stale page, whether it changed anything.
        self.took_effect: list[bool] = []

    def act(self) -> None:
        self._edit()
        self._close()
        self._mark_paid()

    def _edit(self) -> None:
        old, code = self._phone.get(f"{self._study}edit/"), secrets.token_hex(4)
        self._press(old, "Save", completion_code=code)
        self._press(old, "Save", title="Stale")
        plan = tomllib.loads(self._phone.get(f"{self._study}settings.toml").text)
        self.took_effect.append(plan["completion_code"] != code or plan["title"] == "Stale")

    def _close(self) -> None:
        old = self._phone.get(f"{self._study}settings/")
        self._press(old, "Pause")
        page = self._press(old, "Close")
        self.took_effect.append(closed := "Resume the study" not in page.text)
        self._press(page, "Open the study" if closed else "Resume")

    def _mark_paid(self) -> None:
        old = self._phone.get(f"{self._rehearsal}payments/")
        if "as paid</button>" in old.text:
            first, second = (_marks(self._press(old, "as paid")) for _ in range(2))
            self.took_effect.append(not first or second != first)

    def _press(self, page: Response, words: str, **typed: str) -> Response:
        """It says yes to any question."""
        action, fields = PageForms(urlsplit(page.url).path, page.text).sent_by(words, 0, **typed)
        answer = self._phone.post(action, None, **fields)
        answer.raise_for_status()
        return self._press(answer, "Confirm") if 'id="question"' in answer.text else answer


def _marks(page: Response) -> Counter[str]:
    """The latest payments, by worker."""
    return Counter(re.findall(r'<td><a href="[^"]*">(p-\w+)</a>', page.text))
