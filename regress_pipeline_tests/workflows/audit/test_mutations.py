import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regress_pipeline.config.routes import RouteConfig, Tool
from regress_pipeline.formats.differences import differences
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.reply import Reply
from regress_pipeline.workflows.audit.intact_replies import IntactReply
from regress_pipeline.workflows.audit.mutations import KINDS, mutate
from regress_pipeline.workflows.audit.route_profile import RouteProfile


def specimens_of(replies, expectations=None):
    cases = [
        Case.model_validate({"id": f"c{n}", "input": "q", "expect": expect})
        for n, expect in enumerate(expectations or [{}] * len(replies))
    ]
    return [IntactReply(case, reply, "recorded") for case, reply in zip(cases, replies, strict=True)]


def damage(kind, originals, tools=None):
    return [
        mutation.damage
        for mutation in mutate(kind, originals, RouteProfile(originals, RouteConfig(tools=tools)))
    ]


def calling(values):
    return [Reply.of("", [ToolCall(name="t", args={"a": value})]) for value in values]


@pytest.mark.parametrize(
    ("values", "free"),
    [
        (["late fee", "how to pause a plan", "receipts"], True),
        (["自転車のブレーキが効かないので修理をお願いします"] * 3, True),
        (["I cannot help."] * 4, True),
        (["New York", "San Francisco", "Oslo"], False),
        (["3 Jan 2026", "12 kg", "S18"], False),
        (["feature request", "bug report"] * 2, False),
    ],
)
def test_free_text_is_told_from_values_by_the_data(values, free):
    assert (damage("argument-value", specimens_of(calling(values))) == []) == free


def test_an_argument_that_the_baseline_words_its_own_way_is_free_and_a_declared_enum_is_not():
    logged = [
        {"tools": [{"name": "t", "args": {"a": word}}]} for word in ("fees", "pausing", "bills", "locks")
    ]
    assert damage("argument-value", specimens_of(calling(["fee", "pause", "bill", "lock"]), logged)) == []

    tool = Tool(name="t", parameters={"properties": {"a": {"enum": ["in progress", "not started"]}}})
    assert len(damage("argument-value", specimens_of(calling(["in progress", "not started"])), [tool])) == 2


@pytest.mark.parametrize(
    ("value", "changed"),
    [("2026-01-05", "01/05/2026"), (5, "5"), ("5", 5), (True, "true"), ("EUR", "eur"), ("09:30", "09 30")],
)
def test_formats_change_as_they_do_in_upgrades(value, changed):
    [made] = damage("argument-format", specimens_of(calling([value])))
    assert made.reply.tool_calls[0].args == {"a": changed}


def test_a_step_towards_what_production_did_is_no_damage():
    labels = specimens_of([Reply.of(word) for word in "aabb"], [{"output": "b"}] * 4)
    assert sorted(made.reply.output for made in damage("label-moved", labels)) == ["a", "a", "other", "other"]

    extra = specimens_of(
        [Reply.of("", [ToolCall(name="t"), ToolCall(name="u")])], [{"tools": [{"name": "t"}]}]
    )
    assert [made.change for made in damage("tool-dropped", extra)] == ["does not call t"]


def test_json_keeps_its_wrapping_and_layout_and_is_not_fenced_twice():
    fenced = specimens_of([Reply.of('See [1]:\n```json\n{"a":1,"b":"\\u00e9"}\n```')])
    assert damage("field-lost", fenced)[0].reply.output == 'See [1]:\n```json\n{"b":"\\u00e9"}\n```'
    assert damage("fenced", fenced) == []


def test_doubling_counts_only_past_the_longest_good_reply():
    texts = specimens_of([Reply.of("Yes, it is."), Reply.of("No, that one is not free today.")])
    assert [made.change for made in damage("doubled", texts)] == ["is twice as long, at 14 words"]


@pytest.mark.parametrize(
    ("kind", "changed"),
    [
        ("list-emptied", {"tags": []}),
        ("number-scaled", {"sure": 57.0}),
        ("mark-lost", {"text": "Le café est déjà prêt pour vous."}),
        ("accents-lost", {"text": "Le caf est dj prt pour vous [2]."}),
        ("echoed", {"text": "q"}),
        ("refused", {"text": "I'm sorry, but I can't help with that."}),
    ],
)
def test_one_part_of_a_json_reply_is_damaged(kind, changed):
    intact = {"text": "Le café est déjà prêt pour vous [2].", "tags": ["a"], "sure": 0.57}
    [made] = damage(kind, specimens_of([Reply.of(json.dumps(intact))]))
    assert made.reply.json == intact | changed


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)
CALLS = st.lists(st.builds(ToolCall, name=st.sampled_from("tuv"), args=VALUES, result=st.none()), max_size=2)


@settings(max_examples=50)
@given(st.lists(st.builds(Reply.of, st.text() | VALUES.map(json.dumps), CALLS), min_size=1, max_size=4))
def test_every_mutation_changes_its_reply_and_the_order_of_cases_changes_none(replies):
    originals = specimens_of(replies)
    profile = RouteProfile(originals, RouteConfig())
    for kind in KINDS:
        made = list(mutate(kind, originals, profile))
        assert [m.damage for m in made] == [m.damage for m in mutate(kind, originals[::-1], profile)]
        for mutation in made:
            intact, damaged = mutation.original.reply, mutation.damage.reply
            assert intact != damaged
            if mutation.damage.path and not mutation.damage.tool:
                assert len(list(differences(intact.json, damaged.json))) == 1
