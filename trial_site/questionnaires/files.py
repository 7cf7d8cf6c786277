"""From a file, as people save it, to a questionnaire's settings: TOML, a table, or a list."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PureWindowsPath
from typing import Any

from dialogue.errors import InputError
from dialogue.tables.csv_tables import read_csv
from dialogue.tables.encodings import decoded
from dialogue.tables.sheets import HEADER_WITHIN, Sheet
from trial_site.questionnaires.definition import MAX_QUESTIONS, first_few
from trial_site.questionnaires.limits import (
    MAX_FILE_BYTES,
    MAX_UNCHECKED_BYTES,
    TOO_MUCH,
    size_of,
)
from trial_site.store.documents import read_json, read_toml

_Rows = list[tuple[int, list[str]]]
_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".pdf", ".doc", ".docx", ".odt", ".rtf", ".qsf")
# Headings, without their case, spaces and signs.
_COLUMNS = {
    "text": "text questiontext itemtext wording itemwording statement question questions items",
    "name": "name id code variable itemid itemno itemnumber questionid no nr num number",
    "subscale": "subscale subscales factor dimension construct category",
    "reversed": "reversed reverse rev r reversecoded reversescored reversekeyed inverted negative",
    "scale": "scale points range",
    "kind": "kind type",
    "choices": "choices options answers",
    "labels": "labels anchors",
    "low": "low left lowlabel leftlabel leftanchor",
    "high": "high right highlabel rightlabel rightanchor",
    "min": "min minimum",
    "max": "max maximum",
    "required": "required mandatory",
    "attention": "attention attentioncheck",
    "eligible": "eligible",
    "eligible_min": "eligiblemin",
    "eligible_max": "eligiblemax",
    "notes": "notes note comment comments remark remarks source reference",
}
_SETTINGS = {word: setting for setting, words in _COLUMNS.items() for word in words.split()}
_YES = {"yes", "y", "true", "1", "x", "r", "(r)", "reversed", "reverse", "✓", "wahr", "vrai"}
_NO = {"no", "n", "false", "0", "-", "falsch", "faux"}
_KINDS = {"likert": "scale", "rating": "scale", "numeric": "number", "open": "text"}
# Around what was copied from a page of Markdown.
_FENCE = re.compile(r"\A```\w*|^```\s*+\Z", re.MULTILINE)
_NUMBERED = re.compile(r"[Qq]?(\d{1,3})[.):]\s+(.+)")
_REVERSED = re.compile(r" ?[(\[](r|rev\.?|reversed?)[)\]](?=\.?$)", re.IGNORECASE)


def read_file(path: str, content: bytes) -> dict[str, Any]:
    source, suffix = PureWindowsPath(path).name, PureWindowsPath(path).suffix.lower()
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{source} is larger than {MAX_FILE_BYTES // 1_000_000} MB.")
    if suffix in _UNREAD:
        raise InputError(f"{source} cannot be read. Save it as XLSX, CSV, text or TOML.")
    if content.startswith(b"PK\3\4"):
        from dialogue.tables.workbooks import read_workbook

        return _from_sheet(read_workbook(source, content, ""))
    try:
        text = decoded(source, content, "")
    except InputError as error:
        raise InputError(f"The encoding of {source} is in doubt. Save it as UTF-8.") from error
    return read_text(source, text)


def read_text(source: str, text: str) -> dict[str, Any]:
    text = _FENCE.sub("", text)
    if source.endswith(".json") or text.lstrip().startswith(("{", "[{")):
        return _settings(source, read_json(source, text))
    if source.endswith(".toml") or re.search(
        r"^[ \t]*+(\[\[\w|questions[ \t]*=)", text, re.MULTILINE
    ):
        return _settings(source, read_toml(source, text))
    # Excel may say so on the first line.
    text = re.sub(r'^"?sep=."?', "", text)
    sheets = []
    for separator in "\t;,":
        with suppress(InputError):
            sheets.append(read_csv(source, text, separator))
    for sheet in sheets:
        rows = list(sheet.rows())
        if (header := _header(rows)) is not None and len(rows[header][1]) > 1:
            return _from_sheet(sheet)
    for sheet in sheets:
        if all(len(cells) > 1 for _, cells in sheet.rows()) and sheet.height > 1:
            return _from_sheet(sheet)
    lines = [(n, [_unquoted(line)]) for n, line in enumerate(text.splitlines(), start=1) if line]
    return _from_sheet(Sheet(source, "line", len(lines), lines))


def _unquoted(line: str) -> str:
    """As a spreadsheet writes one column, perhaps with empty ones after it."""
    quoted = re.fullmatch(r'"((?:[^"]++|"")*+)"', line := line.strip().rstrip(",;"))
    return quoted[1].replace('""', '"') if quoted else line


def _settings(source: str, found: Any) -> dict[str, Any]:
    if isinstance(found, dict) and isinstance(several := found.get("questionnaires"), list):
        if len(several) != 1:
            raise InputError(f"{source} must hold one questionnaire, and has {len(several)}.")
        if others := [name for name in found if name != "questionnaires"]:
            raise InputError(
                f"{source} sets {others[0][:60]} outside its questionnaire. Move it to the study."
            )
        found = several[0]
    return _bounded(_without_nulls(found if isinstance(found, dict) else {"questions": found}))


def _bounded(settings: dict[str, Any]) -> dict[str, Any]:
    if size_of(settings) > MAX_UNCHECKED_BYTES:
        raise InputError(TOO_MUCH)
    return settings


def _without_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nulls(each) for key, each in value.items() if each is not None}
    return (
        [_without_nulls(each) for each in value if each is not None]
        if isinstance(value, list)
        else value
    )


def _word(heading: str) -> str:
    return "no" if heading == "#" else re.sub(r"[\W_]|\(.+\)$", "", heading[:200].lower())


def _header(rows: _Rows) -> int | None:
    """Titles may stand above it."""
    for place, (_, cells) in enumerate(rows[:HEADER_WITHIN]):
        if any(word == "item" or _SETTINGS.get(word) == "text" for word in map(_word, cells)):
            return place
    return None


def _from_sheet(sheet: Sheet) -> dict[str, Any]:
    rows = list(sheet.rows())
    header = _header(rows)
    body = rows if header is None else rows[header + 1 :]
    if not 0 < len(body) <= 2 * MAX_QUESTIONS:
        raise sheet.problem(0, f"it must hold 1 to {MAX_QUESTIONS} questions")
    if header is None or len(rows[header][1]) == 1:
        return _bounded({"questions": list(_listed(sheet, body))})
    columns = _columns(sheet, *rows[header])
    questions, problems = [], []
    for number, cells in body:
        try:
            questions.append(_question(sheet, number, columns, cells))
        except InputError as error:
            problems.append(str(error))
    if problems:
        raise InputError(first_few(problems))
    return _bounded({"questions": questions})


def _listed(sheet: Sheet, rows: _Rows) -> Iterator[dict[str, Any]]:
    """A question to a line. A line that ends in a colon names the subscale of those below it."""
    subscale, lines = "", []
    for number, written in rows:
        cells = list(filter(None, written))
        if len(cells) == 2 and cells[0].rstrip(".").isdecimal():
            cells = [f"{cells[0].rstrip('.')}. {cells[1]}"]
        if len(cells) > 1:
            raise sheet.problem(number, "a table needs a header, with a column called `text`")
        lines.append((number, cells[0], _NUMBERED.fullmatch(cells[0])))
    numbers = any(numbered for _, _, numbered in lines)
    for number, line, numbered in lines:
        if line.endswith(":") and not numbered:
            subscale = line.removesuffix(":")
        elif numbers and not numbered:
            raise sheet.problem(
                number,
                "this has no number, as the others do. "
                "Join it to its question, end it with a colon if it names a subscale, or remove it",
            )
        else:
            text = numbered[2] if numbered else line.lstrip("•*- ")
            yield _marked(
                {"text": text, "kind": "scale"} | ({"subscale": subscale} if subscale else {})
            )


def _columns(sheet: Sheet, number: int, headings: list[str]) -> list[str]:
    """One that is not known is refused: it might say which questions are reversed."""
    words = [_word(heading) for heading in headings]
    # Beside another column of wording, these hold the questions' numbers.
    for vague in ("item", "question"):
        others = any(_SETTINGS.get(word) == "text" for word in words if word != vague)
        words = [("name" if others else "text") if word == vague else word for word in words]
    for heading, word in zip(headings, words, strict=True):
        if heading and word not in _SETTINGS and not heading.startswith("Unnamed: "):
            known = ", ".join(_COLUMNS)
            raise sheet.problem(number, f"rename the column '{heading}' as one of: {known}")
    columns = [_SETTINGS.get(word, "") for word in words]
    if twice := [e for e in columns if e not in ("", "notes", "name") and columns.count(e) > 1]:
        raise sheet.problem(number, f"two columns give the {twice[0]}")
    return columns


def _question(sheet: Sheet, number: int, columns: list[str], cells: list[str]) -> dict[str, Any]:
    if len(cells) > len(columns):
        raise sheet.problem(number, "there are more cells than headings. Is a comma unquoted?")
    found: dict[str, Any] = {
        column: cell
        for column, cell in zip(columns, cells, strict=False)
        if cell and column not in ("", "notes")
    }
    if "text" not in found:
        raise sheet.problem(number, "this has no question")
    for name in found.keys() & {"reversed", "required"}:
        if found[name].lower() not in _YES | _NO:
            raise sheet.problem(number, f"write yes or no for {name}, not '{found[name]}'")
        found[name] = found[name].lower() in _YES
    for name in found.keys() & {"choices", "labels", "attention", "eligible"}:
        separator = "|" if "|" in found[name] else ";"
        found[name] = [each.strip() for each in found[name].split(separator)]
    if "low" in found or "high" in found:
        found["labels"] = [found.pop("low", ""), found.pop("high", "")]
    if found.get("name", "").rstrip(".").isdecimal():
        found["name"] = f"q{found['name'].rstrip('.')}"
    if kind := found.get("kind", "").lower():
        found["kind"] = _KINDS.get(kind, kind)
    elif not found.keys() & {"choices", "min", "max", "eligible_min", "eligible_max"}:
        # Taken for free text, a whole instrument would be asked and never scored.
        found["kind"] = "scale"
    if found.get("kind") == "scale" and found.keys() >= {"min", "max"}:
        found["scale"] = f"{found.pop('min')} to {found.pop('max')}"
    return _marked(found)


def _marked(question: dict[str, Any]) -> dict[str, Any]:
    """A paper marks a reversed question with (R), which workers must not see."""
    text, marks = _REVERSED.subn("", question["text"])
    return question | {"text": text, "reversed": True} if marks else question
