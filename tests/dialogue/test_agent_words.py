import pytest

from callroom.parts import catalogue
from dialogue.agents.speakable import Sentences
from dialogue.worlds.search_tool import SearchTool
from dialogue.worlds.tools import ToolLog, Tools


def test_a_first_sentence_over_the_limit_is_not_cut_within_a_number():
    (said,) = sentences = Sentences(["word " * 117 + "call 01632 960 395 now."])
    assert said.endswith("word call.") and sentences.is_capped


@pytest.mark.parametrize("size", [1, 3, 1000])
def test_markdown_becomes_the_same_sentences_however_it_is_streamed(size):
    text = (
        "<think>Hmm. No.</think>## Options\n1. **The Ivy** at 3 St. Ann Rd, from £4.50 🙂\n"
        "- See [the menu](http://a.example) or www.ivy.example today. Which one?"
    )
    assert list(Sentences(text[at : at + size] for at in range(0, len(text), size))) == [
        "Options.",
        "The Ivy at 3 St. Ann Rd, from £4.50.",
        "See the menu or www.ivy.example today.",
        "Which one?",
    ]


def test_the_search_tool_takes_our_wishes_and_explains_a_mistake():
    laptops = catalogue.find_domain("laptops")
    tool, rows = (
        SearchTool(laptops),
        laptops.matching({"family": "kestrel", "price": '{"under": 900}'}),
    )

    def run(arguments):
        return Tools(tool, ToolLog()).run("search", arguments)

    assert run('{"family": "Kestrel", "price": {"under": 900}}') == tool.result(rows) and rows
    assert run('{"weightrange": "lightweight", "family": {"any_of": ["any"]}}') == tool.result(
        laptops.matching({"weightrange": "light weight"})
    )
    assert run('{"isforbusinesscomputing": false}') == tool.result(
        laptops.matching({"isforbusinesscomputing": "no"})
    )
    for wrong in (
        '{"family": "dell"}',
        '{"colour": "red"}',
        '{"price": {"under": "x"}}',
        '{"price": "{under"}',
        '{"family": {"over": 1}}',
    ):
        assert "error" in run(wrong)
