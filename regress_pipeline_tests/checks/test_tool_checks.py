from regress_pipeline_tests.checks.running import NOT_APPLICABLE, PASSED, call, failed, judge

TOOL_SET, ANSWERED, TOOL_ARGS = ({"type": name} for name in ("tool-set", "answered", "tool-args"))
FORMAT = {"type": "arg-format", "rules": {"get.date": {"pattern": r"^\d{4}$"}}}


def tools(*calls):
    return {"tools": list(calls)}


def test_tool_set_ignores_order_and_repeats():
    assert (
        judge(TOOL_SET, calls=[call("b"), call("a"), call("a")], expect=tools(call("a"), call("b"))) == PASSED
    )
    assert judge(TOOL_SET, calls=[call("c")], expect=tools(call("a"))) == failed(
        "extra tool c; missing tool a"
    )


def test_no_tool_expected_differs_from_no_expectation():
    assert judge(TOOL_SET, calls=[call("a")], expect=tools()) == failed("expected no tool, called a")
    assert judge(TOOL_SET, "no", expect=tools()) == PASSED
    assert judge(TOOL_SET, calls=[call("a")]) == NOT_APPLICABLE


def test_answered_needs_visible_text():
    assert judge(ANSWERED, "0", expect=tools()) == PASSED
    assert judge(ANSWERED, " \n\u200b", expect=tools()) == failed("the reply is empty")
    assert judge(ANSWERED, expect=tools(call("a"))) == NOT_APPLICABLE


def test_each_expected_call_needs_a_partner_of_its_own():
    expect = tools(call("get", n=1), call("get", n=2))
    assert judge(TOOL_ARGS, calls=[call("get", n=2.0), call("get", n=1)], expect=expect) == PASSED
    assert judge(TOOL_ARGS, calls=[call("get", n=2), call("get", n=3)], expect=expect) == failed(
        "get.n: 1 -> 3"
    )
    twice = tools(call("get"), call("get"))
    assert judge(TOOL_ARGS, calls=[call("get")], expect=twice) == failed("missing call to get")


def test_only_free_text_arguments_may_differ():
    check = TOOL_ARGS | {"free_text": ["find.query"]}
    expect = tools(call("find", query="a", limit=1))
    assert judge(check, calls=[call("find", query="b", limit=1)], expect=expect) == PASSED
    extra = call("find", query="b", limit=1, all=True)
    assert judge(check, calls=[extra], expect=expect) == failed("find.all: absent -> true")


def test_arguments_that_are_not_json_are_the_models_failure():
    broken = [{"name": "get", "args": '{"date": '}]
    reason = "get: arguments are not a JSON object: '{\"date\": '"
    assert judge(TOOL_ARGS, calls=broken, expect=tools(call("get"))) == failed(reason)
    assert judge(FORMAT, calls=broken) == failed(reason)


def test_arguments_under_a_vendors_name_are_still_compared():
    calls = [{"name": "get", "arguments": '{"n": 2}'}]
    expect = tools({"name": "get", "arguments": {"n": 1}})
    assert judge(TOOL_ARGS, calls=calls, expect=expect) == failed("get.n: 1 -> 2")


def test_arg_format_looks_at_every_call_of_the_named_tool():
    calls = [call("get", date="2026"), call("other", date="x")]
    assert judge(FORMAT, calls=calls) == PASSED
    assert judge(FORMAT, calls=[*calls, call("get", date="now")]) == failed(
        r"get.date: 'now' does not match ^\d{4}$"
    )
    assert judge(FORMAT, calls=calls, expect=tools()) == NOT_APPLICABLE
