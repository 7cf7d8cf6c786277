"""Tables as people save them."""

import pytest

from dialogue.acts import Act
from dialogue.domains.building import load_domain
from dialogue.domains.importing import import_table
from dialogue.domains.proposal import Choices
from dialogue.pipeline.state import State
from tests.dialogue.talk import Talk, system_for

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


@pytest.mark.parametrize(
    ("text", "value"), [("1.5 kg", "1.5 kg"), ("15kg", "15 kg"), ("15 kilos", "15 kg")]
)
def test_a_decimal_point_tells_two_values_apart(imported, text, value):
    talk = Talk(system_for(imported(CLEAN.replace("north", "1.5 kg").replace("south", "15 kg"))))
    talk.state = State(system_acts=(Act("request", "area"),))
    talk.say(text)
    assert talk.goal == {"area": value}


@pytest.mark.parametrize(
    ("cells", "read"),
    [
        (("x", "", "x"), ["yes", "no", "yes"]),
        (("yes", "no", "TBC"), ["yes", "no", None]),
        (("1.200.000", "950.000", "-1"), ["1200000", "950000", None]),
        (("A", "A+", "A++"), ["A", "A plus", "A plus plus"]),
        (("None", "garage", "street"), ["None", "garage", "street"]),
        (("NA", "4", "5"), [None, "4", "5"]),
    ],
)
def test_cells_become_values_that_can_be_said(imported, cells, read):
    assert [row.get("extra") for row in imported(with_column(*cells)).entities] == read


@pytest.mark.parametrize(
    ("value", "said"), [("4.5", "four and a half"), ("3rd floor", "the third floor")]
)
def test_numbers_are_known_as_people_say_them(imported, value, said):
    other = value.replace("4.5", "3").replace("3rd", "5th")
    talk = Talk(system_for(imported(CLEAN.replace("north", value).replace("south", other))))
    talk.state = State(system_acts=(Act("request", "area"),))
    talk.say(said)
    assert talk.goal == {"area": value}
