"""The rows of a CSV file."""

import csv
import io
import re
from itertools import islice

from dialogue.errors import InputError
from dialogue.tables.sheets import HEADER_WITHIN, MAX_COLUMNS, MAX_ROWS, Sheet, too_long, too_wide

_SEPARATORS = ",;\t|"
_SAMPLE_CHARACTERS = 20_000
# The library takes time by the square of a word's length.
_LONG_WORD = re.compile(r"""([^\s,;|"']{100})[^\s,;|"']+""")


def read_csv(source: str, text: str, separator: str = "") -> Sheet:
    text = text.replace("\0", "")
    lines = io.StringIO(text, newline=None)
    reader = csv.reader(
        lines, delimiter=separator or _separator(source, text), strict=True, skipinitialspace=True
    )
    rows, start = [], 1
    try:
        for raw in reader:
            if "".join(raw).strip():
                rows.append((start, raw[:MAX_COLUMNS]))
                if "".join(raw[MAX_COLUMNS:]).strip():
                    raise too_wide(source, "line", start)
                if len(rows) > MAX_ROWS + HEADER_WITHIN:
                    raise too_long(source)
            start = reader.line_num + 1
    except csv.Error as error:
        cause = f"a quotation mark is out of place ({error})"
        raise InputError(f"{source}, line {start}: {cause}.") from error
    return Sheet(source, "line", len(rows), rows)


def _separator(source: str, text: str) -> str:
    # It is slow to load, and a domain's own table has no need of it.
    import clevercsv

    lines = filter(str.strip, io.StringIO(text[:_SAMPLE_CHARACTERS], newline=None))
    sample = _LONG_WORD.sub(r"\1", "".join(islice(lines, 2 * HEADER_WITHIN)))
    dialect = clevercsv.Sniffer().sniff(sample, _SEPARATORS)
    if not (dialect and dialect.delimiter):
        raise InputError(
            f"{source} needs a header with a 'name' column and one more, "
            "with the same comma, semicolon, tab or bar between the cells of every line."
        )
    return str(dialect.delimiter)
