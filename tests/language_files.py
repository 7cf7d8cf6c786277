"""The texts that a worker can meet. `python -m tests.language_files` adds new ones to each file."""

import io
import os
from pathlib import Path

import django
from babel.messages.catalog import Catalog
from babel.messages.extract import extract
from django.utils.translation import templatize

from dialogue.languages.files import SHIPPED, drafted, own_texts

ROOT = Path(__file__).parents[1]
_KEYWORDS = {"_": None, "gettext": None, "gettext_noop": None, "ngettext": (1, 2)}
_SOURCES = ("templates/**/*.html", "static/**/*.js", "trial_site/**/*.py")


def texts():
    from trial_site.studies.consent import USUAL_CONSENT

    found = Catalog()
    for context, text, note in own_texts():
        found.add(text, context=context, auto_comments=[note] * bool(note))
    for paragraph in USUAL_CONSENT.split("\n\n"):
        found.add(paragraph, locations=[("trial_site/studies/consent.txt", None)])
    for path in (path for pattern in _SOURCES for path in sorted(ROOT.glob(pattern))):
        for text in _texts_in(path):
            found.add(text, locations=[(str(path.relative_to(ROOT)), None)])
    return found


def _texts_in(path):
    source = path.read_text(encoding="utf-8")
    if path.suffix == ".html":
        source = "\n".join(map(str.strip, templatize(source).splitlines()))
    if "gettext" not in source:
        return []
    kind = "javascript" if path.suffix == ".js" else "python"
    return [text for _, text, _, _ in extract(kind, io.BytesIO(source.encode()), _KEYWORDS)]


if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tests.settings")
    django.setup()
    wanted = texts()
    for file in SHIPPED.glob("*.po"):
        file.write_bytes(drafted(file.stem, file, wanted))
