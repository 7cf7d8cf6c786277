import pytest

from dialogue.scoring.answers import answer_in, is_answer

# The right value; what counts as it; what does not.
CASES = [
    ("4", "four|4 people|It's 4.", "5|14|4 or 5|3, 4|not 4|4.5|"),
    (
        "4821",
        "4 8 2 1|four eight two one|ref 4821|48 21|4,821",
        "4822|482|48210|4821 or 4812|48.21",
    ),
    ("$23.50", "23.5|23.50 dollars|23,50|twenty three fifty", "23|£23.50|2350|23.50 or 24"),
    ("12,50 €", "12.50|12,5 Euro|€12.50", "1250|12,05|12"),
    ("1.234,50 €", "1234.50|1234,5", "1.234|123450"),
    ("23553", "$23,553|23 553|twenty three thousand five hundred fifty three", "23,535"),
    ("007", "0 0 7|double oh seven", "7|070"),
    ("01632 960395", "+44 1632 960395|01632960395", "01632 960396|01632 960395, 01632 960396"),
    ("ZQ1 4LT", "zq14lt|Z Q 1 4 L T", "ZQ1 4LD|ZQ1 4LT or ZQ1 4LD"),
    ("#W2378156", "w2378156|W 237 8156", "2378156|W2378165"),
    ("HATHAT", "hathat|H A T H A T|it is hathat", "HATHAU|HATHAT HATHAU|HATHAT, HATHAV"),
    ("12B", "12 b|seat 12B", "12|12C"),
    ("ann@example.org", "Ann at example dot org", "anne@example.org"),
    ("19:30", "7.30 pm|7:30|1930|19.30 Uhr", "7:30 am|19:00|7:30 or 8"),
    ("2027-05-03", "May 3rd|3 May 2027|the third of May|3/5/2027|3.5.2027", "May 4|3 May 2026|May"),
    ("yes", "Yes|yeah", "no|yes or no"),
    ("Marta", "martha|It was Marta", "Owen|Marta or Owen|Marta, Owen|not Marta|don't know"),
    ("Thursday", "thursday|Thrusday|on Thursday", "Tuesday|Thursday Friday"),
    ("refundable", "refundible", "nonrefundable|non-refundable|not refundable"),
    ("93 Clock Lane", "93 clock ln|Clock Lane 93", "39 Clock Lane|Clock Lane|93|93 Clock Street"),
    ("Kim's Kitchen", "kims kitchen|Kim's Kitchin|kimskitchen", "Kitchen|Miller's Kitchen"),
    ("Müller", "Mueller|muller", "Meier"),
    ("Москва", "москва|Масква", "Минск|Москва, Минск"),
    ("北京", "北京|北 京", "南京|北京或南京"),
    ("٤٨٢١", "4821", "4822"),
]


@pytest.mark.parametrize(("true", "right", "wrong"), CASES)
def test_spelling_and_form_may_vary_but_no_digit_and_no_second_guess(true, right, wrong):
    assert [each for each in right.split("|") if not is_answer(each, true)] == []
    assert [each for each in wrong.split("|") if is_answer(each, true)] == []


def test_a_question_that_lists_the_choices_does_not_excuse_writing_them_all():
    assert is_answer("window seat", "window", "Which seat?")
    assert not is_answer("window aisle", "window", "Window or aisle?")


def test_an_answer_is_found_in_a_longer_text():
    assert answer_in("Ring them on 01632 960395, today.", "01632 960395") == "01632 960395"
    assert answer_in("Your table is for 14.", "4") == ""
