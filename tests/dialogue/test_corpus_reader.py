import json

from hypothesis import given
from hypothesis import strategies as st

from dialogue.corpora.dstc2 import read_labelled
from dialogue.errors import InputError

ANYTHING = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=4,
)


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@given(data=st.data())
def test_a_call_with_any_part_damaged_is_read_or_refused_plainly(tmp_path_factory, data):
    acts = [{"act": "inform", "slots": [["food", "thai"]]}]
    live = {
        "asr-hyps": [{"asr-hyp": "thai", "score": -1}],
        "slu-hyps": [{"slu-hyp": acts, "score": 1}],
    }
    files = {
        "log": {"session-id": "1", "turns": [{"output": {}, "input": {"live": live}}]},
        "label": {"turns": [{"goal-labels": {"food": "thai"}, "semantics": {"json": acts}}]},
    }
    parent, key = data.draw(st.sampled_from(list(places(files))))
    parent[key], folder = data.draw(ANYTHING), tmp_path_factory.getbasetemp()
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    try:
        call = read_labelled(folder)
    except InputError as error:
        assert ".json" in str(error)
    else:
        assert len(call.labels) == len(call.log.turns)
        assert all(0 <= each.probability <= 1 for turn in call.log.turns for each in turn.heard)
