"""Reading a language's file, and drafting one for a translator."""

import io
import re
from collections.abc import Iterator
from dataclasses import asdict, fields
from functools import lru_cache
from pathlib import Path

from babel import UnknownLocaleError
from babel.messages.catalog import Catalog, Message
from babel.messages.pofile import PoFileError, read_po, write_po

from dialogue.errors import InputError
from dialogue.languages.language import ENGLISH, Language, Phrases, WordLists, locale_of

SHIPPED = Path(__file__).parent
# A test holds this one to every text that a worker can meet.
_COMPLETE = SHIPPED / "de.po"
_VOICE = "The name of a Piper voice, like: en_US-ljspeech-medium"
_PIPER_NAME = re.compile(r"[a-z]{2,3}_[A-Z]{2}-\w+-\w+")
_NONE = "-"
_FIXED = re.compile(r"%(?:\(\w+\)s)?|<[^<>]*>|[<>\"]")


def checked_code(written: str) -> str:
    code = written.strip().lower().replace("_", "-")
    try:
        if re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]{2,4}){0,2}", code) and locale_of(code):
            return code
    except (UnknownLocaleError, ValueError):
        pass
    raise InputError(f"'{written[:20]}' is no language's code. Write one such as de, es or pt-BR.")


def own_texts() -> Iterator[tuple[str, str, str]]:
    """What a `Language` is made from: each context, with its text and a translator's note."""
    yield "setting", _VOICE, f"Do not translate this. Give a name, or {_NONE} if Piper has none."
    for each in fields(WordLists):
        yield "setting", each.metadata["asks"], f"Give a list with commas, or {_NONE} for none."
    for phrase in asdict(Phrases()).values():
        yield "spoken", phrase, ""


def catalogue_in(path: Path) -> Catalog:
    return _read(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=32)
def _read(path: Path, changed_at: int) -> Catalog:
    try:
        text = io.StringIO(path.read_text(encoding="utf-8-sig"))
        catalogue = read_po(text, abort_invalid=True)
    except (PoFileError, ValueError, UnknownLocaleError) as error:
        raise InputError(f"{path} is not a gettext file in UTF-8: {error}") from error
    # One that would break a page is as good as untranslated.
    for message in catalogue:
        if message.id and (message.fuzzy or not _keeps_its_parts(message)):
            message.flags.add("fuzzy")
    return catalogue


def _forms(text: str | tuple[str, ...] | list[str] | None) -> list[str]:
    return [text or ""] if isinstance(text, str | None) else list(text)


def _keeps_its_parts(message: Message) -> bool:
    """Each form has the English one's tags and placeholders. A plural may spell its number out."""
    wanted = set(_FIXED.findall(_forms(message.id)[-1]))
    optional = {"%(count)s"} if message.pluralizable else set()
    return all(
        each.strip() and wanted - optional <= set(_FIXED.findall(each)) <= wanted
        for each in _forms(message.string)
    )


def _translation(catalogue: Catalog, text: str, context: str | None) -> str:
    message = catalogue.get(text, context)
    return _forms(message.string)[0].strip() if message and not message.fuzzy else ""


def untranslated(path: Path) -> list[str]:
    """The English texts that it lacks, marks as fuzzy, or gives with other tags or placeholders."""
    catalogue = catalogue_in(path)
    wanted = ((_forms(each.id)[0], each.context) for each in catalogue_in(_COMPLETE) if each.id)
    return [text for text, context in wanted if not _translation(catalogue, text, context)]


def language_in(path: Path) -> Language:
    catalogue = catalogue_in(path)

    def listed(asks: str) -> tuple[str, ...]:
        entries = map(str.strip, re.split("[,،、，]", _translation(catalogue, asks, "setting")))
        return tuple(each for each in entries if each not in ("", _NONE))

    voice = "".join(listed(_VOICE))
    if voice and not _PIPER_NAME.fullmatch(voice):
        raise InputError(f"{path}: '{voice[:60]}' is not a name such as {ENGLISH.voice}.")
    phrases = asdict(Phrases()).items()
    return Language(
        path.stem,
        Phrases(
            **{name: _translation(catalogue, text, "spoken") or text for name, text in phrases}
        ),
        WordLists(**{each.name: listed(each.metadata["asks"]) for each in fields(WordLists)}),
        voice,
    )


def drafted(code: str, earlier: Path | None, texts: Catalog | None = None) -> bytes:
    """A file with every text, and whatever an earlier one has for each."""
    if earlier:
        catalogue = _read.__wrapped__(earlier, 0)
    else:
        header = f"# Callroom in {locale_of(code).english_name}. See docs/languages.md."
        catalogue = Catalog(locale_of(code), header_comment=header, project="Callroom", fuzzy=False)
    wanted = Catalog()
    for each in texts or catalogue_in(_COMPLETE):
        if each.id:
            wanted.add(each.id, None, each.locations, (), each.auto_comments, context=each.context)
    catalogue.update(wanted, no_fuzzy_matching=True, update_creation_date=False)
    for each in catalogue:
        if not any(_forms(each.string)):
            each.flags.discard("fuzzy")
    write_po(written := io.BytesIO(), catalogue, width=0, include_lineno=False)
    return written.getvalue().rstrip() + b"\n"
