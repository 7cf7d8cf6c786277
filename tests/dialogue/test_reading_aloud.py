"""The voice gets words: no digit, symbol or abbreviation is left for it to guess at."""

import re
import subprocess
import sys
from dataclasses import replace
from random import Random

import pytest

from callroom.parts import catalogue
from dialogue.acts import NAME, Act
from dialogue.domains.wishes import Wish
from dialogue.domains.wording import SlotWording
from dialogue.pipeline.generation import greeting, prompt_after_silence, read_aloud
from dialogue.pipeline.generation.cells import spoken_cells
from dialogue.pipeline.state import State
from dialogue.speech.aloud import CELL_KINDS, cell_aloud
from dialogue.speech.voice import pieces, sentences
from tests.dialogue.talk import talk_to

NOT_A_WORD = re.compile(r"\d|[^\w\s,.?!:;'’“”-]|_")
READINGS = {
    "$1449": "fourteen hundred and forty-nine dollars",
    "£12.50": "twelve pounds fifty",
    "£3.05": "three pounds and five pence",
    "£1": "one pound",
    "$0.99": "ninety-nine cents",
    "81.5 euros": "eighty-one euros fifty",
    "12,50 €": "twelve euros fifty",
    "1,200 USD": "twelve hundred dollars",
    "CAD 20": "twenty Canadian dollars",
    "₹500": "five hundred rupees",
    "$10-$20": "ten to twenty dollars",
    "10€-20€": "ten to twenty euros",
    "$80/night": "eighty dollars per night",
    "$5m": "five million dollars",
    "2.5k": "two point five thousand",
    "2.5 pounds": "two point five pounds",
    "-3.5 °C": "minus three point five degrees Celsius",
    "5-10%": "five to ten per cent",
    "21st": "twenty-first",
    "built in 1905": "built in nineteen oh five",
    "the 1980s": "the nineteen eighties",
    "1½ hrs": "one and a half hours",
    '3/4"': "three quarters of an inch",
    "4.5/5": "four point five out of five",
    "410kg": "four hundred and ten kilograms",
    "5 kg-10 kg": "five kilograms to ten kilograms",
    "1 TB": "one terabyte",
    "2.3GHz": "two point three gigahertz",
    '13.3"': "thirteen point three inches",
    "a 8GB laptop": "an eight gigabyte laptop",
    "3 in the north": "three in the north",
    "45 m²": "forty-five square metres",
    "90 km/h": "ninety kilometres per hour",
    "32 mpg": "thirty-two miles per gallon",
    "1920x1080": "nineteen twenty by ten eighty",
    "Mon-Fri 9:00-17:30": "Monday to Friday, nine to five thirty",
    "Sa,Su 09:00-13:00": "Saturday and Sunday, nine to one",
    "10am–4pm": "ten A M to four P M",
    "18:00-02:00": "six P M to two A M",
    "24/7": "twenty-four seven",
    "Sun Cafe": "Sun Cafe",
    "2024-03-05": "the fifth of March twenty twenty-four",
    "Mar. 5, 2024": "the fifth of March twenty twenty-four",
    "12/25/2024": "the twenty-fifth of December twenty twenty-four",
    "01/02/2024": "one, two, twenty twenty-four",
    "St. Anne Rd": "Saint Anne Road",
    "Dr. Lee of Elm Dr.": "Doctor Lee of Elm Drive.",
    "240 N. Main St. #4": "two forty North Main Street, number four",
    "+44 20 7946 ext. 12": "plus four four, two zero, seven nine four six, extension one two",
    "https://www.example.co.uk/menu?from=1": "example dot co dot U K slash menu",
    "info@example.com": "info at example dot com",
    "Core i5 7200U": "Core I five seventy-two hundred U",
    "tecra-z50-a-11h": "tecra Z fifty A eleven H",
    "HP 250 G6": "H P two fifty G six",
    "B&B, Thai/Indian": "B and B, Thai or Indian",
}


@pytest.mark.parametrize(("written", "said"), READINGS.items())
def test_text_is_read_as_a_person_would(written, said):
    assert read_aloud(written) == said


@pytest.mark.parametrize(
    ("kind", "cell", "said"),
    [
        ("hours", "9-17", "nine to five"),
        ("hours", "M-F 0930-1800, Sun off", "Monday to Friday, nine thirty to six, Sunday closed"),
        ("phone", "4155550107", "four one five, five five five, zero one zero seven"),
        ("address", "50 8th st", "fifty, eighth Street"),
        ("address", "st. anne's rd, nw16xe", "Saint anne's Road, N W one, six X E"),
        ("address", "Elm Dr., Troy, NY 12180", "Elm Drive, Troy, New York, one two one eight zero"),
        ("date", "2024-03", "March twenty twenty-four"),
        ("year", "2015", "twenty fifteen"),
        ("name", "Inspiron 3567", "Inspiron thirty-five sixty-seven"),
    ],
)
def test_a_kind_settles_what_the_text_leaves_open(kind, cell, said):
    assert cell_aloud(cell, kind) == said


def test_only_a_sentence_ends_at_a_full_stop():
    text = "Mr. J. K. Lee is at St. Anne Rd. until 5 p.m. Friday. Try Elm Dr. It's approx. 2 mi."
    assert sentences(read_aloud(text)) == [
        "Mister J K Lee is at Saint Anne Road until five P M Friday.",
        "Try Elm Drive.",
        "It's approximately two miles.",
    ]


def test_a_reply_pauses_before_a_code_and_not_before_a_time():
    assert pieces(read_aloud("It is 9am-5pm, and its postcode is ZQ5 8JP.")) == [
        "It is nine A M to five P M,",
        "and its postcode is,",
        "Z Q five, eight J P.",
    ]


def test_any_jumble_becomes_words():
    rng = Random(0)
    parts = [*READINGS, *"0123456789" * 6, *" -/.,:$£%#+x'\"()" * 3, "9" * 40, "٣", "May", "am"]
    for _ in range(300):
        text = "".join(rng.choices(parts, k=rng.randint(1, 8)))
        for said in (read_aloud(text), cell_aloud(text, rng.choice(sorted(CELL_KINDS)))):
            assert not NOT_A_WORD.search(said), text


def test_cells_and_bounds_are_read_by_their_column():
    laptops = catalogue.find_domain("laptops")
    more = {"open": SlotWording("times", kind="hours"), "year": SlotWording("year", kind="amount")}
    domain = replace(laptops, slots=laptops.slots | more)
    acts = (
        Act("offer", NAME, "Acme 250 Inc."),
        Act("inform", "open", "9-17"),
        Act("went_by", "year", Wish(over=2015).text()),
    )
    text = "Acme 250 Inc. is open 9-17. Its year is over 2015, for $2015."
    assert read_aloud(text, spoken_cells(domain, acts)) == (
        "Acme two fifty Incorporated is open nine to five. "
        "Its year is over twenty fifteen, for two thousand and fifteen dollars."
    )


def test_loading_the_generator_loads_no_number_library():
    code = "import sys, dialogue.pipeline.generation\n"
    code += "print({'num2words', 'babel'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_reply_is_shown_as_written_and_spoken_in_words():
    talk = talk_to("laptops")
    assert "$1449" in talk.say("tell me about the Kestrel Air 35", "how much is it")
    assert "Kestrel Air thirty-five" in talk.answer.reply.speech
    assert "fourteen hundred and forty-nine dollars" in talk.answer.reply.speech


def test_the_greeting_and_the_prompt_after_silence_are_spoken_in_words():
    laptops = catalogue.find_domain("laptops")
    domain = replace(laptops, replies=laptops.replies | {"welcome": ("B&B",), "silence": ("#1?",)})
    assert greeting(domain).speech == "B and B"
    state = replace(State(), system_acts=(Act("welcomemsg"),))
    assert prompt_after_silence(domain, state).speech.startswith("number one?")
