from regress_pipeline.checks.check import SqlCheck
from regress_pipeline.model.case import Case


class Answered(SqlCheck):
    """Where no tool is expected, the reply has text."""

    type_name = "answered"
    reads_final_text = False  # Calling a tool instead of answering is just what it is there to catch.

    sql = r"""
        select
            subject,
            tool_names,
            regexp_matches(text, '[^\s\pZ\p{Cf}]') as passed,
            case
                when len(tool_names) > 0 then 'no text, called ' || array_to_string(tool_names, ', ')
                else 'the reply is empty'
            end as reason
        from subjects
    """
    finding = """
        case
            when len(tool_names) > 0 then to_json({kind: 'tool-for-answer', expected: [], actual: tool_names})
            else to_json({kind: 'empty'})
        end
    """

    def applies(self, case: Case) -> bool:
        return case.expect.tools == []
