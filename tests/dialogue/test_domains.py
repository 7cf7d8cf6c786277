import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialogue.domains.building import load_domain
from dialogue.domains.domain import Domain
from dialogue.domains.importing import import_table
from dialogue.domains.table import MAX_ROWS, read_table
from dialogue.errors import InputError

CLEAN = 'name,colour,phone\nAda,red,01 23\n"Bo, Jr",blue,\nCy,red,4\nDi,blue,5\n'


def write(tmp_path, text, name="table.csv"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return tmp_path / name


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
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, saved):
    clean = read_table(write(tmp_path, CLEAN))
    assert clean[1][1] == {"name": "Bo, Jr", "colour": "blue"}
    assert read_table(write(tmp_path, saved)) == clean


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        ("title,colour\nAda,red\n", "'name' column"),
        ("name,colour,Colour\nAda,red,red\n", "two columns are called 'colour'"),
        ("name,colour\nAda,red\nBo, Jr,blue\n", "line 3: 'blue' stands in column 3"),
        ("name,colour\n,red\n", "line 2: the 'name' column is empty"),
        ("name,colour\n", "no rows"),
        ("name,colour\nCafé,red\n".encode("cp1252"), "not UTF-8"),
        ("name,colour\n" + "Ada,red\n" * (MAX_ROWS + 1), "more than 10,000 rows"),
    ],
    ids=range(7),
)
def test_a_broken_table_gets_a_message_that_names_the_cause(tmp_path, saved, message):
    with pytest.raises(InputError, match=message):
        read_table(write(tmp_path, saved))


@given(text=st.text(alphabet='name,;\t"\n\r\x00 x', max_size=40))
def test_any_text_is_read_or_refused_plainly(tmp_path_factory, text):
    try:
        _, rows = read_table(write(tmp_path_factory.getbasetemp(), "name,x\n" + text))
    except InputError:
        return
    assert rows and all(row["name"] for row in rows)


def test_an_ontology_adds_values_and_names_that_no_row_has(tmp_path):
    lists = {
        "informable": {"Colour": ["RED", "green"], "name": ["ada", "Eve"]},
        "requestable": ["phone"],
    }
    ontology = write(tmp_path, json.dumps(lists), "ontology.json")
    import_table(
        write(tmp_path, CLEAN.replace("Cy,red", "Cy,Red.")), tmp_path / "made", ontology=ontology
    )
    domain = load_domain(tmp_path / "made")
    assert domain.informable == {"colour": ("blue", "green", "red")}
    assert (domain.requestable, domain.other_names) == (("phone",), ("Eve",))
    assert domain.matching({"colour": "red"}) == {0, 2}


def test_a_mistake_in_the_domain_file_is_named(tmp_path):
    write(tmp_path, CLEAN)
    for text, message in [
        ('search = ["size"]', "no column 'size'"),
        ('search = ["colour"]\n[slots.colour]\nlable = "x"', "lable"),
        ('search = ["colour"]\n[slots.colour]\nfact = "{it} is {color}"', "color"),
        ('search = ["colour"]\n[replies]\nbye = ["So long, {caller}"]', "caller"),
        ('search = ["colour"]\n[slots.colour]\nsaid_alone = ["({value}|x"]', "said_alone"),
    ]:
        write(tmp_path, text, "domain.toml")
        with pytest.raises(InputError, match=message):
            load_domain(tmp_path)


def test_a_stored_domain_is_the_same_domain(domain):
    assert len(domain.entities) == 150
    assert Domain.from_bytes(domain.to_bytes()) == domain
