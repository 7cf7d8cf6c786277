import csv
import io
import json

import openpyxl
import pytest
import tomli_w

from dialogue.errors import InputError
from dialogue.worlds.scenario_files import read_scenarios

ACTION = {"name": "move", "arguments": {"to": "Köln, 北京", "count": 2}}
FIRST = {"id": "7", "card": "Zeile 1, «ja».\nसंख्या 4821", "actions": [ACTION]}
ROWS = [
    FIRST | {"answers": {"¿Cuánto?": "12,50 €"}, "script": ["a", "b"]},
    {"id": "b", "card": "c"},
]
CELLS = [
    ["ID", "Card", "Actions", "Answer: ¿Cuánto?", "Script"],
    [7, FIRST["card"], f"move {json.dumps(ACTION['arguments'], indent=1)}", "12,50 €", "a\nb"],
    [],
    ["b", "c"],
]


def as_csv(rows, separator=",", encoding="utf-8"):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    return text.getvalue().encode(encoding)


def as_workbook(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def as_lines(*rows):
    return "\n".join(map(json.dumps, rows)).encode()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.toml", lambda: tomli_w.dumps({"scenarios": ROWS}).encode()),
        ("a.json", lambda: json.dumps(ROWS, indent=1).encode("utf-8-sig")),
        ("a.CSV", lambda: as_csv(CELLS)),
        ("a.csv", lambda: as_csv([["Our cards"], [], *CELLS], ";", "utf-8-sig")),
        ("a.txt", lambda: as_csv(CELLS, "\t", "utf-16")),
        ("a.xlsx", lambda: as_workbook([["Our cards"], *CELLS])),
    ],
)
def test_every_kind_of_file_gives_the_same_scenarios(name, content):
    assert read_scenarios(name, content()) == read_scenarios("a.jsonl", as_lines(*ROWS))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", as_lines(FIRST, {"id": "x"}), "a.jsonl, line 2, card: This is needed"),
        ("a.jsonl", as_lines(FIRST, FIRST), "line 2, id: '7' is already the id of a.jsonl, line 1"),
        ("a.jsonl", as_lines(FIRST | {"anwsers": {}}), "line 1, anwsers: .* mean answers"),
        ("a.jsonl", as_lines(FIRST | {"actions": [{"kwargs": {}}]}), "line 1, actions.1.kwargs"),
        ("a.jsonl", b'\n{"id": ', "line 2, as a whole: This is not JSON"),
        ("a.jsonl", b"[" * 100_000, "nested too deeply"),
        ("a.csv", "id,card,actions\na,b,move {“x”: 1}".encode(), "line 2, actions: .* not JSON"),
        ("a.csv", b"id,card\na,Hello, there", "line 2, its last cell: It has no heading"),
        ("a.csv", b"id,text\na,b", "needs a header with the columns id and card"),
        ("a.toml", b"[[scenarios]]\nid = 1", "a.toml, scenario 1, card"),
        ("a.pdf", b"", "Save it as"),
    ],
    ids=lambda each: "" if isinstance(each, bytes) else each,
)
def test_a_mistake_is_named_by_its_row_and_field(name, content, message):
    with pytest.raises(InputError, match=message):
        read_scenarios(name, content)
