import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import differences
from regress_pipeline.formats.json_extraction import NO_JSON, extract_json
from regress_pipeline.storage.files import path_part

texts = st.text(max_size=8) | st.sampled_from(["```", "</think>", "<think>", "```json\n1\n```", "[S, M, ]"])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('<think>{"p":"low"}</think>{"p":"high"}', {"p": "high"}),
        ('<think>```json\n{"p":"low"}\n```</think>\n```json\n{"p":"high"}\n```', {"p": "high"}),
        ('so it is high</think>{"p":"high"}', {"p": "high"}),
        ('Here you go:\n```JSON\r\n{"p":"high"}\r\n```\nAnything else?', {"p": "high"}),
        ('<think>```json\n{"p":"low"}\n```', NO_JSON),
        ('{"p": "high",}', NO_JSON),
        ("```json\n{broken\n```", NO_JSON),
    ],
)
def test_reasoning_and_fences_are_removed_and_nothing_is_repaired(text, value):
    assert extract_json(text) == value


@given(
    values, st.sampled_from(["{}", "```json\n{}\n```", "<think>hm</think>{}", "<think>hm</think>```\n{}```"])
)
def test_wrapping_never_changes_a_value(value, wrapper):
    assert jsontext.same(extract_json(wrapper.format(json.dumps(value))), value)


@given(values, values)
def test_values_are_the_same_exactly_when_nothing_differs(left, right):
    assert jsontext.same(left, right) == (not list(differences(left, right)))


def test_half_an_emoji_becomes_a_replacement_character():
    assert jsontext.loads('["\\ud83d", "\\ud83d\\ude00"]') == ["\ufffd", "😀"]


@given(st.text(min_size=1), st.text(min_size=1))
def test_a_name_is_one_path_component_of_its_own(first, second):
    assert not path_part(first).startswith(".")
    assert not set(path_part(first)) & set("/\\*?[")
    assert (path_part(first) == path_part(second)) == (first == second)
