"""Django's translation, fed from the languages' own files, so that nothing has to be compiled."""

import gettext
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from babel.messages.catalog import Catalog
from babel.messages.mofile import write_mo
from django.utils import translation
from django.utils.translation import trans_real

from callroom.parts.catalogue import language_files_by_code
from dialogue.errors import InputError
from dialogue.languages.files import catalogue_in
from dialogue.languages.language import ENGLISH

_MERGED: dict[str, Catalog] = {}


@contextmanager
def in_language(code: str) -> Iterator[None]:
    """In English if its file has gone or is broken, since a worker must still be able to leave."""
    with translation.override(code if code != ENGLISH.code and _merge(code) else ENGLISH.code):
        yield


def _merge(code: str) -> bool:
    with suppress(KeyError, OSError, InputError):
        if _MERGED.get(code) is not (catalogue := catalogue_in(language_files_by_code()[code])):
            write_mo(compiled := io.BytesIO(), catalogue)
            compiled.seek(0)
            trans_real.translation(code).merge(gettext.GNUTranslations(compiled))
            _MERGED[code] = catalogue
        return True
    return False


def texts_for_scripts() -> dict[str, str]:
    """From English into the active language."""
    catalogue = _MERGED.get(translation.get_language() or ENGLISH.code) or ()
    used = (each for each in catalogue if any(path.endswith(".js") for path, _ in each.locations))
    return {str(each.id): translation.gettext(str(each.id)) for each in used}
