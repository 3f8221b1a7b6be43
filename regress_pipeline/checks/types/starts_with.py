from regress_pipeline.checks.check import OnText, SqlCheck
from regress_pipeline.checks.values import Term


class StartsWith(SqlCheck, OnText):
    """The output starts with `value`. Leading space counts."""

    type_name = "starts-with"

    value: Term

    sql = """
        select
            subject,
            text,
            options ->> 'value' as wanted,
            starts_with(text, wanted) as passed,
            format('starts with {}, not {}', to_json(left(text, length(wanted) + 20)), to_json(wanted))
                as reason
        from subjects
    """
    finding = "{kind: 'wrong-start', expected: [wanted], actual: left(text, 200)}"
