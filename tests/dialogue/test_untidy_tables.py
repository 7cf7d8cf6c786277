"""Tables as people save them."""

import pytest
from openpyxl import Workbook

from dialogue.domains.building import load_domain
from dialogue.domains.importing import Choices, import_table
from dialogue.domains.table import read_table
from dialogue.errors import InputError
from dialogue.understanding.lexicon_building import build_lexicon
from dialogue.understanding.numbers import spoken_forms
from dialogue.understanding.words import words

CLEAN = "hotel,area,price\nAlma,north,20\nBirch,south,30\nCedar,north,20\n"


@pytest.fixture
def imported(tmp_path):
    def run(text, encoding="utf-8", named=""):
        (tmp_path / "given.csv").write_text(text, encoding=encoding)
        import_table(tmp_path / "given.csv", tmp_path / "made", Choices(["area"], encoding=named))
        return load_domain(tmp_path / "made")

    return run


def with_column(*cells):
    lines = zip(CLEAN.splitlines(), ("extra", *cells), strict=True)
    return "".join(f"{line},{cell}\n" for line, cell in lines)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_currency_sign_survives_each_encoding(imported, encoding):
    assert imported(with_column("€10", "€20", "€10"), encoding).entities[0]["extra"] == "€10"


def test_a_code_page_can_be_named(imported):
    text = with_column("Łódź", "Kraków", "Łódź")
    for wrong in ("utf-8", "latin-99", "hex"):
        with pytest.raises(InputError, match=f"cannot be read as '{wrong}'"):
            imported(text, "cp1250", wrong)
    assert imported(text, "cp1250", "Windows-1250").entities[0]["extra"] == "Łódź"


def test_a_venue_with_only_a_name_is_no_title(imported):
    assert imported(CLEAN.replace("Birch,south,30", "Birch,,")).names == ("Alma", "Birch", "Cedar")


@pytest.mark.parametrize(
    ("text", "value"), [("1.5 kg", "1.5 kg"), ("15kg", "15 kg"), ("15 kilos", "15 kg")]
)
def test_a_decimal_point_tells_two_values_apart(imported, text, value):
    lexicon = build_lexicon(imported(CLEAN.replace("north", "1.5 kg").replace("south", "15 kg")))
    assert [each.sense.value for each in lexicon.mentions(words(text))] == [value]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN + "Source: the council\n",
        CLEAN + "Total,3 hotels,70\nAverage,,23\nLast updated,2024-01-01\n",
        CLEAN + ",,70\n",
        CLEAN.replace("Alma", "Old town,,\nAlma").replace("Cedar", "\nHarbour\nCedar"),
        CLEAN.replace("Cedar", "New this year:,,\nCedar"),
        "Hotel list,March 2024,v2\n" + CLEAN,
        "Name,Hotel survey\n" + CLEAN,
        with_column("Jo", "Kim", "Lou").replace("extra", "owner name"),
        "".join(f"{a},{b}\n" for a, b in zip(["code", *"XYZ"], CLEAN.split(), strict=True)),
        with_column(*[f'"a|b|c|d|e {"long " * 300}"'] * 3),
    ],
    ids=range(10),
)
def test_what_stands_around_the_table_is_no_venue(imported, text):
    assert imported(text).names == ("Alma", "Birch", "Cedar")


@pytest.mark.parametrize(
    ("cells", "read"),
    [
        (("x", "", "x"), ["yes", "no", "yes"]),
        (("yes", "no", "TBC"), ["yes", "no", None]),
        (("★★★", "★", "$$"), ["3 stars", "1 star", "2 dollar signs"]),
        (("A", "A+", "A++"), ["A", "A plus", "A plus plus"]),
        (("None", "garage", "street"), ["None", "garage", "street"]),
        (("NA", "4", "5"), [None, "4", "5"]),
    ],
)
def test_cells_become_values_that_can_be_said(imported, cells, read):
    assert [row.get("extra") for row in imported(with_column(*cells)).entities] == read


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    book = Workbook()
    page = book.active
    page.append(["Name", "Area", "Details"])
    page.append([None, None, "Rating", "Share", "Memory"])
    for area in ("A1:A2", "B1:B2", "C1:E1"):
        page.merge_cells(area)
    for name in ("Alma", "Birch"):
        page.append([name, "north", 13 / 3, 1 / 3, 8])
    for column, form in zip("CDE", ("0.0", "0%", '0" GB"'), strict=True):
        page[f"{column}3"].number_format = form
    book.save(tmp_path / "given.xlsx")
    first = read_table(tmp_path / "given.xlsx").rows[0]
    assert list(first.values()) == ["Alma", "north", "4.3", "33%", "8 GB"]


@pytest.mark.parametrize(
    ("value", "said"),
    [("4.5", "four and a half"), ("3rd floor", "third floor"), ("£12.50", "twelve pounds fifty")],
)
def test_numbers_are_known_as_people_say_them(value, said):
    assert said in spoken_forms(value)
