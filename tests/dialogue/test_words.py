"""Finding a value in a text, however it is spaced."""

import pytest

from dialogue.words import end_of, loose


@pytest.mark.parametrize(
    ("value", "told", "rest"),
    [
        ("The Lime Leaf", "Try LIME-LEAF", ", in the north."),
        ("01632 960395", "Call 01632-960-395", " now."),
        ("Café Rouge & Co", "It is cafe rouge and co", ""),
    ],
)
def test_a_value_is_found_however_it_is_spaced(value, told, rest):
    assert end_of(value, told + rest) == len(told)


def test_half_a_value_is_not_found():
    assert end_of("01632 960395", "Call 01632 960") is None


def test_values_that_differ_only_by_a_sign_stay_apart():
    assert len({loose("C"), loose("C++"), loose("C#")}) == 3
