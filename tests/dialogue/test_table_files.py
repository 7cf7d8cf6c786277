"""From a file, as people and programs save it, to a table."""

import json
import re
import zipfile
from datetime import datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogue.errors import InputError
from dialogue.tables.table import MAX_ROWS, read_stored_table, read_table, without_section_titles

CLEAN = 'name,colour,phone\nAda,red,01 23\n"Bo, Jr",blue,\nCy,red,4\nDi,blue,5\n'
HOTELS = "hotel,area,price\nAlma,north,20\nBirch,south,30\nCedar,north,20\n"


def write(tmp_path, text, name="table.csv"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return tmp_path / name


@pytest.fixture
def read(tmp_path):
    def run(text, encoding="utf-8", named=""):
        path = write(tmp_path, text.encode(encoding))
        return without_section_titles(read_table(path, encoding=named))

    return run


def names(table):
    return tuple(row["name"] for row in table.rows)


def with_column(*cells):
    lines = zip(HOTELS.splitlines(), ("extra", *cells), strict=True)
    return "".join(f"{line},{cell}\n" for line, cell in lines)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        "Our list,,\n,,\n" + CLEAN + ",,\n\n",
        CLEAN.replace("name,colour,phone", "Name , COLOUR,Phone"),
        CLEAN.replace(",", ";").replace("Bo; Jr", "Bo, Jr"),
        CLEAN.replace(",", "\t").replace("Bo\t Jr", "Bo, Jr"),
        CLEAN.replace("blue,\n", "blue,not available\n"),
        "Exported by,someone\n\n" + CLEAN + "Total,,9\n\nPrices may change\n",
        CLEAN.encode("utf-16"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, saved):
    clean = read_table(write(tmp_path, CLEAN))
    assert clean.rows[1] == {"name": "Bo, Jr", "colour": "blue"}
    assert read_table(write(tmp_path, saved)) == clean


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("id,maker,colour\n1,Ada,red\n2,Bo,blue\n", "--name-column.*maker, colour"),
        ("Ada,red,3\nBo,red,4\n", "line 1: 'red' looks like a value"),
        ('name,colour\nAda,red\n"Bo,blue\nCy,red\n', "line 3: a quotation mark"),
        ("name,colour,Colour\nAda,red,red\n", "two columns are called 'colour'"),
        ("name,colour\nAda,red\nBo, Jr,blue\n", "line 3: 'blue' stands in column 3"),
        ("name,colour\n,red\n", "line 2: the 'name' column is empty"),
        ("name,colour\n", "no rows"),
        (b"PK\3\4 cut short", "not an XLSX workbook"),
        ("name,colour\n" + "Ada,red\n" * (MAX_ROWS + 1), "more than 10,000 rows"),
    ],
    ids=range(9),
)
def test_a_broken_table_gets_a_message_that_names_the_cause(tmp_path, saved, message):
    with pytest.raises(InputError, match=message):
        read_table(write(tmp_path, saved))


@given(text=st.text(alphabet='name,;\t"\n\r\x00 x', max_size=40))
def test_any_text_is_read_or_refused_plainly(tmp_path_factory, text):
    try:
        rows = read_table(write(tmp_path_factory.getbasetemp(), "name,x\n" + text)).rows
    except InputError:
        return
    assert rows and all(row["name"] for row in rows)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("name", ["Café", "Cafés", "Müller’s £5 Crêpes", "Señor Åke"])
def test_accents_survive_each_encoding(tmp_path, encoding, name):
    saved = f"name;colour\n{name};red\nBo;blue\n".encode(encoding)
    assert read_table(write(tmp_path, saved)).rows[0] == {"name": name, "colour": "red"}


def workbook(tmp_path, change=lambda book: None):
    book = openpyxl.Workbook()
    for row in (
        ["Our hotels"],
        ["Hotel", "Area", "Zip", "Price", "Pool", "Opened"],
        ["Ada", "north", 501, 89.5, True, datetime(2020, 1, 31)],
        ["Bo", None, 10001, 120, False, None],
    ):
        book.active.append(row)
    book.active.merge_cells("B3:B4")
    for row in (3, 4):
        book.active[f"C{row}"].number_format = "00000"
        book.active[f"D{row}"].number_format = "[$£-809]#,##0.00"
    change(book)
    book.save(tmp_path / "table.xlsx")
    return tmp_path / "table.xlsx"


def test_a_workbook_reads_as_it_is_shown(tmp_path):
    first, second = read_table(workbook(tmp_path)).rows
    assert list(first.values()) == ["Ada", "north", "00501", "£89.50", "yes", "2020-01-31"]
    assert second == {"name": "Bo", "area": "north", "zip": "10001", "price": "£120", "pool": "no"}


def test_a_workbook_in_doubt_gets_a_message(tmp_path):
    with pytest.raises(InputError, match="row 4: column D is a formula"):
        read_table(workbook(tmp_path, lambda book: book.active.cell(4, 4, "=D3*2")))
    two = workbook(tmp_path, lambda book: book.copy_worksheet(book.active))
    with pytest.raises(InputError, match=r"--sheet.*'Sheet', 'Sheet Copy'"):
        read_table(two)
    assert len(read_table(two, sheet_name="sheet copy").rows) == 2


def test_json_and_json_lines_give_the_same_table_as_csv(tmp_path):
    rows = [
        {"name": "Aster", "price": {"double": 60.5}, "pool": True, "views": ["sea", "hills"]},
        {"name": "Briar", "price": {"double": 80}, "pool": False, "views": None},
    ]
    plain = 'name,price.double,pool,views\nAster,60.5,yes,"sea, hills"\nBriar,80,no,\n'
    expected = read_table(write(tmp_path, plain))
    for name, text in {
        "list.json": json.dumps(rows),
        "wrapped.json": json.dumps({"version": 2, "inns": rows}),
        "lines.jsonl": "\r\n\r\n".join(map(json.dumps, rows)),
    }.items():
        assert read_table(write(tmp_path, text, name)) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[{"name": "Aster",', "is not JSON"),
        ("[1, 2]", "one list of objects"),
        ('[{"name": "Aster", "a": {"b": {"c": {"d": {"e": {"f": 1}}}}}}]', "nested more than 5"),
        ("[" * 100_000, "nested more than 5"),
    ],
    ids=["cut short", "no objects", "deep", "very deep"],
)
def test_bad_json_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_table(write(tmp_path, text, "table.json"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_currency_sign_survives_each_encoding(read, encoding):
    assert read(with_column("€10", "€20", "€10"), encoding).rows[0]["extra"] == "€10"


def test_a_code_page_can_be_named(read):
    text = with_column("Łódź", "Kraków", "Łódź")
    for wrong in ("utf-8", "latin-99", "hex"):
        with pytest.raises(InputError, match=f"cannot be read as '{wrong}'"):
            read(text, "cp1250", wrong)
    assert read(text, "cp1250", "Windows-1250").rows[0]["extra"] == "Łódź"


def test_a_venue_with_only_a_name_is_no_title(read):
    assert names(read(HOTELS.replace("Birch,south,30", "Birch,,"))) == ("Alma", "Birch", "Cedar")


@pytest.mark.parametrize(
    "text",
    [
        HOTELS + "Source: the council\n",
        HOTELS + "Total,3 hotels,70\nAverage,,23\nLast updated,2024-01-01\n",
        HOTELS + ",,70\n",
        HOTELS.replace("Alma", "Old town,,\nAlma").replace("Cedar", "\nHarbour\nCedar"),
        HOTELS.replace("Cedar", "New this year:,,\nCedar"),
        "Hotel list,March 2024,v2\n" + HOTELS,
        "Name,Hotel survey\n" + HOTELS,
        with_column("Jo", "Kim", "Lou").replace("extra", "owner name"),
        "".join(f"{a},{b}\n" for a, b in zip(["code", *"XYZ"], HOTELS.split(), strict=True)),
        with_column(*[f'"a|b|c|d|e {"long " * 300}"'] * 3),
    ],
    ids=range(10),
)
def test_what_stands_around_the_table_is_no_venue(read, text):
    assert names(read(text)) == ("Alma", "Birch", "Cedar")


def test_a_workbook_keeps_its_rounding_units_and_two_row_header(tmp_path):
    book = openpyxl.Workbook()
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


def read_json(tmp_path, value, **options):
    return read_table(write(tmp_path, json.dumps(value), "table.json"), **options)


def test_all_that_is_left_out_is_listed_with_its_place_and_cause(read):
    table = read(
        "Our hotels\n\n,Hotel,Area,Weight,Spare\n,,,kg,\n,Old town:,,,\n1,Alma,north,20,\n"
        ",Hotel,Area,Weight,Spare\n2,Birch,south,30,\n3,,south,5,\n4,Cedar,north,20,\n"
        ",Total,,75,\nSource: the council\n"
    )
    assert names(table) == ("Alma", "Birch", "Cedar")
    assert table.headings["weight"] == "Weight (kg)" and table.headings["name"] == "Hotel"
    assert table.left_out == (
        "Column 1 (“1, 2, 4”) only numbers the rows.",
        "Column 5 (“Spare”) is empty.",
        "Line 1 (“Our hotels”) stands above the header.",
        "Line 4 (“kg”) holds units, which are now in the headings.",
        "Line 7 (“Hotel, Area, Weight, Spare”) repeats the header.",
        "Line 9 (“3, south, 5”) has no name.",
        "Line 11 (“Total, 75”) is a total or a summary.",
        "Line 12 (“Source: the council”) is a note.",
        "Line 5 (“Old town:”) is the title of a section.",
    )


@pytest.mark.parametrize(
    ("last", "is_row"),
    [
        ("Count,4", True),
        ("Total,9", True),
        ("Mean,7", True),
        ("Source,2", True),
        ("Count,3", False),
        ("Total,4", False),
        ("Average,1.3", False),
        ("\nCount,4", False),
    ],
)
def test_a_row_is_a_total_only_on_evidence(read, last, is_row):
    table = read(f"name,stars\nDuke,1\nEarl,2\nBaron,1\n{last}\n")
    assert (len(table.rows), len(table.left_out)) == ((4, 0) if is_row else (3, 1))


@pytest.mark.parametrize(
    "word",
    ["Łódź", "Toruń", "Plzeň", "Győr", "Dvořák", "Krčma", "Piešťany", "Bacău", "Ł. Nowak", "5 zł"],
)
def test_central_european_text_is_never_garbled(read, word):
    with pytest.raises(InputError, match=r"in windows-1250.*--encoding") as refusal:
        read(with_column("Café", word, "€5"), "cp1250")
    assert any(f"'{part}'" in str(refusal.value) for part in re.findall(r"\w+", word))


def test_one_word_in_doubt_is_found_in_a_long_file_and_shown_both_ways(read):
    text = HOTELS + "The Old Inn,north,20\n" * 777 + "Gdańsk,x,1\n" + "Oak,east,3\n" * 3000
    with pytest.raises(InputError, match="'Gdańsk' in windows-1250 and 'Gdañsk' in windows-1252"):
        read(text, "cp1250")


def test_cyrillic_is_not_taken_for_western(read):
    with pytest.raises(InputError, match="--encoding"):
        read(with_column("Москва", "Тула", "Уфа"), "cp1251")


@pytest.mark.parametrize(
    "word", ["£", "£££", "“Zoë’s” – €5", "Crème brûlée", "São João", "Città", "½ pint", "Genève"]
)
def test_western_text_needs_no_flag(read, word):
    assert read(with_column(word, "Café", "Müller"), "cp1252").rows[0]["extra"] == word


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("laptop_ID,Company,Product,TypeName\n1,Ax,Air,Slim\n2,Ax,Air,Big\n3,Bo,Pro,Flip", "Air"),
        ("Make,Model,Year\nAx,Rapide,2001\nAx,Rapide,2002\nBo,900,2001", "Rapide"),
        ("mpg,origin,car name\n18,usa,ax rapide\n15,japan,bo city", "ax rapide"),
        ('"","mpg","cyl"\n"Ax RX4",21,6\n"Bo 710",22.8,4', "Ax RX4"),
        ("Restaurant ID,Restaurant Name,City\n7,Aster,Ely\n9,Briar,Rye", "Aster"),
        ("show_id,type,title,director\ns1,Movie,Dawn,Jo Li\ns2,Show,Dusk,Al Wu", "Dawn"),
        ("Code,Country,2019,2020\nFRA,France,1,2\nPER,Peru,3,4\nFJI,Fiji,5,6", "France"),
        ("Rank,Peak,Range\n1,Ben Mor,West\n2,Carn Dearg,East\n3,Sgurr,North", "Ben Mor"),
        ("Title,Full name\nMr,Al Wu\nMs,Jo Li", "Al Wu"),
        ("Place,Kind,Beds\nAlma,Hotel,4\nBirch,Inn,5\nCedar,Hotel,9", "Alma"),
    ],
)
def test_the_likeliest_column_gives_the_names(read, text, first):
    assert names(read(text))[0] == first


INNS = [{"name": "Aster", "area": "north"}, {"name": "Briar", "area": "south"}]


@pytest.mark.parametrize(
    "value",
    [
        {"meta": {"page": 1}, "result": {"tags": ["a"], "data": {"inns": INNS}}},
        {"links": [{"next": "none"}], "inns": INNS},
        {"Aster": {"area": "north"}, "Briar": {"area": "south"}},
        {"inns": {"a17": INNS[0], "a18": INNS[1]}},
        {"name": {"0": "Aster", "1": "Briar"}, "area": {"0": "north", "1": "south"}},
        {"features": [{"type": "Feature", "properties": each, "geometry": None} for each in INNS]},
    ],
    ids=["wrapped", "beside a list", "by name", "by id", "by column", "GeoJSON"],
)
def test_records_are_found_however_json_holds_them(tmp_path, value):
    assert read_json(tmp_path, value).rows == INNS


def test_one_of_two_lists_can_be_chosen(tmp_path):
    both = {"inns": INNS, "pubs": INNS[::-1]}
    with pytest.raises(InputError, match=r"--sheet.*'inns', 'pubs'"):
        read_json(tmp_path, both)
    table = read_json(tmp_path, both, sheet_name="pubs")
    assert names(table) == ("Briar", "Aster") and "inns" in table.left_out[0]


def test_arrays_become_lists_that_can_be_split_again(tmp_path):
    rooms = [{"id": 1, "view": "sea", "name": "Suite"}, {"id": 2, "name": "Twin"}]
    table = read_json(
        tmp_path,
        [
            {"name": "Aster", "Near": ["Ely", "Rye"], "rooms": rooms},
            {"name": "Briar", "Near": ["Bath, Avon"], "rooms": []},
        ],
    )
    assert table.rows[0] == {"name": "Aster", "near": "Ely; Rye", "rooms": "Suite, Twin"}
    assert table.arrays == {"near", "rooms"}
    assert table.left_out == ("The key “rooms” holds objects, of which only “name” is kept.",)


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        (INNS * 5001, "more than 10,000 rows"),
        ([*INNS, {"a": dict.fromkeys(range(99), 1)}], "record 3: there are more than 100 columns"),
    ],
    ids=["rows", "columns"],
)
def test_json_has_the_limits_of_a_table(tmp_path, records, cause):
    with pytest.raises(InputError, match=cause):
        read_json(tmp_path, records)


def rewritten(path, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts["xl/worksheets/sheet1.xml"]
    with zipfile.ZipFile(path, "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, part.replace(old, new))
    return path


def test_whole_columns_may_be_merged(tmp_path):
    expected = read_table(workbook(tmp_path))
    merges = b'"B3:B1048576"/><mergeCell ref="H1:XFD1048576"'
    assert read_table(rewritten(workbook(tmp_path), b'"B3:B4"', merges)) == expected


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (b"<row><c><v>1</v></c></row>" * (MAX_ROWS - 1), "more than 10,000 rows"),
        (b'<row r="9"><c r="XFD9"><v>1</v></c></row>', "row 9: there are more than 100 columns"),
        (b"<row><c><v>1</v></x></row>", "not an XLSX workbook"),
    ],
    ids=["rows", "columns", "damaged"],
)
def test_a_workbook_has_the_limits_of_a_table(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_table(rewritten(workbook(tmp_path), b"</sheetData>", rows + b"</sheetData>"))


def test_a_stored_table_keeps_every_row_and_column(tmp_path):
    table = read_stored_table(write(tmp_path, "name,a;b;c,spare\r\nM,1,\r\nBo,2,\r\nTotal,3,\r\n"))
    assert (table.columns, names(table)) == (["name", "a;b;c", "spare"], ("M", "Bo", "Total"))


def test_a_stored_table_may_be_saved_again_in_another_way(tmp_path):
    table = read_stored_table(write(tmp_path, "Name;Area;Spare\nCafé;north;\n".encode("cp1252")))
    assert (table.columns, names(table)) == (["name", "area", "spare"], ("Café",))


def test_a_workbook_is_read_as_excel_writes_it(tmp_path):
    row = (
        b'<row r="5"><c r="A5" t="s"><v>1</v></c><c r="B5" t="s"><v>0</v></c>'
        b'<c r="C5" t="str"><f>""</f><v></v></c><c r="D5"><f>2*4</f><v>8</v></c></row>'
    )
    path = rewritten(workbook(tmp_path), b"</sheetData>", row + b"</sheetData>")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(
            "xl/sharedStrings.xml",
            f'<sst xmlns="{openpyxl.xml.constants.SHEET_MAIN_NS}"><si><t>far_x000D_east</t></si>'
            "<si><r><t>C</t></r><r><t>y</t></r><rPh><t>sai</t></rPh></si></sst>",
        )
    assert read_table(path).rows[2] == {"name": "Cy", "area": "far east", "price": "8"}


def test_json_is_read_whichever_ending_it_has(tmp_path):
    lines = "\n".join(map(json.dumps, INNS))
    assert read_table(write(tmp_path, lines, "table.json")).rows == INNS
    assert read_table(write(tmp_path, json.dumps(INNS, indent=1), "table.jsonl")).rows == INNS


def test_what_cannot_be_seen_or_stored_is_taken_out_of_a_cell(tmp_path):
    table = read_json(tmp_path, [{"name": "\x1b[32mAs\u200bter\ud83d", "area": "north"}])
    assert names(table) == ("Aster",)


@pytest.mark.parametrize("cell", ["1" * 20_000, "a " * 20_000], ids=["word", "cell"])
def test_a_cell_too_long_to_say_is_left_out_and_listed(read, cell):
    table = read(f"name,area,note\nA,north,{cell}\nB,south,fine\n")
    assert table.rows[0] == {"name": "A", "area": "north"}
    assert "too long to say" in table.left_out[0]


def test_a_very_long_heading_is_refused(read):
    with pytest.raises(InputError, match="a heading has over 1,000 characters"):
        read(f"name,{'(' * 5000}\nA,north\nB,south\n")
