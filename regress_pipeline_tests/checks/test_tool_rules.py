from regress_pipeline.checks.catalog import parse_check
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.reply import Reply
from regress_pipeline_tests.checks.running import assert_outcomes, call, reply_of


def calling(*names):
    return Reply.of("", [ToolCall.model_validate(call(name)) for name in names])


def test_tool_rules():
    required = {"type": "tool-required", "value": ["find", "pay"]}
    forbidden = {"type": "tool-forbidden", "value": "pay, wipe"}
    order = {"type": "tool-order", "value": ["find", "pay", "find"]}
    count = {"type": "tool-count", "value": {"min": 1, "max": 2}}
    assert_outcomes(
        [
            (required, calling("pay", "ask", "find"), True),
            (required, calling(), "did not call find, pay"),
            (required, Reply(error="down"), ("errored", "down")),
            (forbidden, calling(), True),
            (forbidden, calling("find", "wipe"), "called wipe, which is forbidden"),
            (forbidden, reply_of(calls=[ToolCall(name="pay", args="{broken")], stopped="no result"), False),
            (order, calling("pay", "find", "ask", "pay", "find"), True),
            (order, calling("find", "pay"), "did not call find after pay; called find, pay"),
            (count, calling("a", "a"), True),
            (count, calling(), "0 calls, at least 1 needed"),
            (count | {"tool": "a", "value": 0}, calling("a", "b"), "1 call to a, at most 0 allowed"),
        ]
    )


def test_a_misspelt_tool_is_noted_also_inside_a_set():
    cases = [Case.model_validate({"input": "q", "expect": {"tools": [call("refund")]}})]
    check = parse_check({"type": "assert-set", "assert": [{"type": "tool-forbidden", "value": "refnud"}]})
    assert list(check.warnings(cases)) == [
        "tool-forbidden: no case has the tool 'refnud'. Did you mean 'refund'?"
    ]
