import json

import pytest

from dialogue.domains.building import load_domain
from dialogue.domains.domain import Domain
from dialogue.domains.importing import import_table
from dialogue.domains.proposal import Choices
from dialogue.errors import InputError

CLEAN = 'name,colour,phone\nAda,red,01 23\n"Bo, Jr",blue,\nCy,red,4\nDi,blue,5\n'


def write(tmp_path, text, name="table.csv"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return tmp_path / name


def test_an_ontology_adds_values_and_names_that_no_row_has(tmp_path):
    lists = {
        "informable": {"Colour": ["RED", "green"], "name": ["ada", "Eve"]},
        "requestable": ["phone"],
    }
    ontology = write(tmp_path, json.dumps(lists), "ontology.json")
    import_table(
        write(tmp_path, CLEAN.replace("Cy,red", "Cy,Red.")),
        tmp_path / "made",
        Choices(ontology=ontology),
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


def test_wording_is_proposed_from_the_table(tmp_path):
    saved = (
        "ID;Laptop;HasTouchscreen;Pets allowed?;Weight (kg);RAM\n1;Ada;Y;1;1,2;8 GB\n"
        "2;Bo;no;0;2,25;8 GB\n3;Cy;TRUE;;#N/A;16 GB\n4;Di;no;1.0;3;16 GB\n"
    )
    import_table(write(tmp_path, saved), tmp_path / "made", Choices())
    made = load_domain(tmp_path / "made")
    assert made.informable["hastouchscreen"] == ("no", "Y")
    assert made.describe({"hastouchscreen": "Y", "pets allowed?": "0"}) == (
        "a laptop that has a touchscreen and that does not allow pets"
    )
    assert made.slots["weight (kg)"].say(made.entities[1]["weight (kg)"]) == "2.25 kg"
    assert "id" in made.requestable and made.not_in_tasks == ("id",)
