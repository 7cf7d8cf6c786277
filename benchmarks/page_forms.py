"""What a browser would send for each button of a page."""

from dataclasses import dataclass
from html.parser import HTMLParser


@dataclass
class _Button:
    action: str
    # Its form's, which are still being read when the button is met.
    fields: dict[str, str]
    own: dict[str, str]
    words: str = ""


class PageForms(HTMLParser):
    def __init__(self, path: str, page: str) -> None:
        super().__init__()
        self._path, self._action, self._select = path, path, ""
        self._buttons: list[_Button] = []
        self._fields: dict[str, str] = {}
        self._inside: tuple[str, dict[str, str]] = ("", {})
        self.feed(page)

    def sent_by(self, words: str, nth: int = 0, **typed: str) -> tuple[str, dict[str, str]]:
        """The address and the fields, for the button that has these words."""
        button = [each for each in self._buttons if words in each.words][nth]
        return button.action, button.fields | typed | button.own

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag == "form":
            self._action, self._fields = given.get("action", self._path), {}
        elif tag == "button":
            own = {given["name"]: given.get("value", "")} if "name" in given else {}
            self._buttons.append(_Button(self._action, self._fields, own))
        elif tag == "select":
            self._select = "" if "disabled" in given else given["name"]
        elif tag == "option" and self._select:
            if "selected" in given or self._select not in self._fields:
                self._fields[self._select] = given["value"]
        elif tag in ("input", "textarea") and "name" in given and "disabled" not in given:
            ticked = given.get("type") in ("checkbox", "radio")
            if not ticked or "checked" in given:
                self._fields[given["name"]] = given.get("value", "on" if ticked else "")
        self._inside = (tag, given)

    def handle_data(self, data: str) -> None:
        tag, given = self._inside
        if tag == "button":
            self._buttons[-1].words += data
        elif tag == "textarea" and given.get("name") in self._fields:
            self._fields[given["name"]] += data.removeprefix("\n").replace("\n", "\r\n")

    def handle_endtag(self, tag: str) -> None:
        self._inside = ("", {})
